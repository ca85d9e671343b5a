/* The load thread's event loop: epoll, and timers to the microsecond. Watches, timers and tasks
 * live inside their owners' structs, zeroed to begin with, so the loop allocates nothing for them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/epoll.h>

#include "common/base/clock.h"

typedef struct loop loop_t;
typedef struct loop_watch loop_watch_t;
typedef struct loop_timer loop_timer_t;
typedef struct loop_task loop_task_t;

/* The struct that holds a watch or timer as `member`. */
#define LOOP_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct loop_watch {
    void (*ready)(loop_watch_t *watch, uint32_t events);
};

struct loop_timer {
    void (*fire)(loop_timer_t *timer);
    uint32_t slot; /* the loop's; 0 while the timer is stopped */
};

struct loop_task {
    void (*run)(loop_task_t *task);
    loop_task_t *next, *previous; /* the loop's; NULL unless the task is waiting */
};

loop_t *loop_new(void);
void loop_destroy(loop_t **self);

/* Start and change watching, with epoll's event bits. They return 0 or an errno value. */
int loop_watch(loop_t *self, loop_watch_t *watch, int fd, uint32_t events);
int loop_rewatch(loop_t *self, loop_watch_t *watch, int fd, uint32_t events);

/* No event reaches the watch afterwards, so it may be freed at once. Pass -1 for a descriptor
 * that is being closed, which saves a system call. */
void loop_unwatch(loop_t *self, loop_watch_t *watch, int fd);

/* Fires once, at that time of the monotonic clock. Starting a running timer moves it. One that is
 * already due waits for the next turn, so a timer that restarts itself cannot starve the rest. */
void loop_timer_start(loop_t *self, loop_timer_t *timer, usec_t at);
void loop_timer_stop(loop_t *self, loop_timer_t *timer);

/* Runs the task once, after this turn's events and timers and the tasks deferred before it. */
void loop_defer(loop_t *self, loop_task_t *task);
void loop_task_cancel(loop_task_t *task);

/* The monotonic clock, read now. */
usec_t loop_now(const loop_t *self);

/* The events of this turn may have been ready from this time on. */
usec_t loop_unseen_since(const loop_t *self);

/* Every event that was ready by this time has been handled. */
usec_t loop_seen_until(const loop_t *self);

/* How long a timeout waits for an overloaded loop to see whether what it awaits came in time. */
#define LOOP_MAX_TIMEOUT_DELAY SECOND

/* Whether a deadline that has passed may now count as missed. */
static inline bool loop_confirms_timeout(const loop_t *self, usec_t deadline, usec_t now)
{
    return loop_seen_until(self) >= deadline || now >= deadline + LOOP_MAX_TIMEOUT_DELAY;
}

/* Waits for events or the first timer, and handles what is ready. */
void loop_turn(loop_t *self);

/* The two halves of a turn, for a caller that has something to check between them. */
void loop_wait(loop_t *self, bool may_block);
void loop_dispatch(loop_t *self);

/* How long the present turn has been handling things. Any thread may ask. */
usec_t loop_busy_time(const loop_t *self);

/* The longest that a timer or event has waited since the last call. Any thread may ask, and a
 * turn that is still going on counts. */
usec_t loop_take_lag(loop_t *self);
