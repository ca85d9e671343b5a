#include "worker/loop/loop.h"

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "worker/loop/timers.h"

enum { EVENT_BATCH = 512 };

/* Events, timers and tasks each get this long in a turn, so none starves the others. */
#define TIME_SLICE (5 * MILLISECOND)

/* A wait that is over sooner found its events ready. */
#define MIN_SLEEP (MILLISECOND / 10)

struct loop {
    int epoll, alarm;
    usec_t alarm_at;
    timers_t timers;
    usec_t fired_until;
    loop_task_t tasks; /* the head of a ring */
    struct epoll_event events[EVENT_BATCH];
    int next_event, event_count;
    usec_t woke_at, unseen_since;
    usec_t drained_at; /* when epoll last gave all that it had */
    _Atomic usec_t busy_since, lag;
};

loop_t *loop_new(void)
{
    loop_t *self = g_new0(loop_t, 1);
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    self->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    /* Edge-triggered, so the alarm never has to be read. */
    if (self->epoll < 0 || self->alarm < 0 ||
        loop_watch(self, NULL, self->alarm, EPOLLIN | EPOLLET))
        g_error("cannot make an event loop: %s", g_strerror(errno));
    self->busy_since = NEVER;
    self->tasks.next = self->tasks.previous = &self->tasks;
    return self;
}

void loop_destroy(loop_t **self)
{
    if (!*self)
        return;
    close((*self)->alarm);
    close((*self)->epoll);
    timers_clear(&(*self)->timers);
    g_clear_pointer(self, g_free);
}

static int control(loop_t *self, int operation, loop_watch_t *watch, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};
    return epoll_ctl(self->epoll, operation, fd, &event) == 0 ? 0 : errno;
}

int loop_watch(loop_t *self, loop_watch_t *watch, int fd, uint32_t events)
{
    return control(self, EPOLL_CTL_ADD, watch, fd, events);
}

int loop_rewatch(loop_t *self, loop_watch_t *watch, int fd, uint32_t events)
{
    return control(self, EPOLL_CTL_MOD, watch, fd, events);
}

void loop_unwatch(loop_t *self, loop_watch_t *watch, int fd)
{
    if (fd >= 0)
        control(self, EPOLL_CTL_DEL, watch, fd, 0);
    for (int i = self->next_event; i < self->event_count; i++) {
        if (self->events[i].data.ptr == watch)
            self->events[i].data.ptr = NULL;
    }
}

void loop_timer_start(loop_t *self, loop_timer_t *timer, usec_t at)
{
    if (at <= self->fired_until)
        at = clock_now() + 1;
    timers_set(&self->timers, timer, at);
}

void loop_timer_stop(loop_t *self, loop_timer_t *timer)
{
    timers_remove(&self->timers, timer);
}

void loop_defer(loop_t *self, loop_task_t *task)
{
    task->next = &self->tasks;
    task->previous = self->tasks.previous;
    task->previous->next = task->next->previous = task;
}

void loop_task_cancel(loop_task_t *task)
{
    if (!task->next)
        return;
    task->next->previous = task->previous;
    task->previous->next = task->next;
    task->next = task->previous = NULL;
}

static bool has_tasks(const loop_t *self)
{
    return self->tasks.next != &self->tasks;
}

usec_t loop_now(const loop_t *self)
{
    (void)self;
    return clock_now();
}

static void note_lag(loop_t *self, usec_t lag)
{
    if (lag > atomic_load_explicit(&self->lag, memory_order_relaxed))
        atomic_store_explicit(&self->lag, lag, memory_order_relaxed);
}

/* An alarm that is set too early only costs a spare turn, so it is left alone. */
static void set_alarm(loop_t *self, usec_t at, usec_t now)
{
    if (at >= NEVER || (self->alarm_at > now && self->alarm_at <= at))
        return;
    struct itimerspec alarm = {.it_value = {at / SECOND, at % SECOND * 1000}};
    timerfd_settime(self->alarm, TFD_TIMER_ABSTIME, &alarm, NULL);
    self->alarm_at = at;
}

void loop_wait(loop_t *self, bool may_block)
{
    if (self->next_event < self->event_count)
        return;
    usec_t now = clock_now();
    usec_t first = timers_first(&self->timers);
    may_block = may_block && first > now && !has_tasks(self);
    if (may_block)
        set_alarm(self, first, now);
    int count = epoll_wait(self->epoll, self->events, EVENT_BATCH, may_block ? -1 : 0);
    self->next_event = 0;
    self->event_count = MAX(count, 0);
    self->woke_at = clock_now();
    bool slept = may_block && self->woke_at - now > MIN_SLEEP && count < EVENT_BATCH;
    self->unseen_since = slept ? self->woke_at : self->drained_at;
    if (count < EVENT_BATCH)
        self->drained_at = self->woke_at;
}

usec_t loop_unseen_since(const loop_t *self)
{
    return self->unseen_since;
}

usec_t loop_seen_until(const loop_t *self)
{
    return self->next_event < self->event_count ? self->unseen_since : self->drained_at;
}

/* Several times cheaper than the true clock, and good to a few milliseconds. */
static usec_t rough_now(void)
{
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

static void handle_events(loop_t *self)
{
    usec_t until = rough_now() + TIME_SLICE;
    while (self->next_event < self->event_count && rough_now() < until) {
        struct epoll_event event = self->events[self->next_event++];
        loop_watch_t *watch = event.data.ptr;
        if (watch)
            watch->ready(watch, event.events);
    }
}

static void fire_timers(loop_t *self)
{
    self->fired_until = clock_now();
    note_lag(self, self->fired_until - timers_first(&self->timers));
    usec_t until = rough_now() + TIME_SLICE;
    while (timers_first(&self->timers) <= self->fired_until && rough_now() < until) {
        loop_timer_t *timer = timers_pop(&self->timers);
        timer->fire(timer);
    }
}

static void run_tasks(loop_t *self)
{
    usec_t until = rough_now() + TIME_SLICE;
    while (has_tasks(self) && rough_now() < until) {
        loop_task_t *task = self->tasks.next;
        loop_task_cancel(task);
        task->run(task);
    }
}

void loop_dispatch(loop_t *self)
{
    atomic_store_explicit(&self->busy_since, clock_now(), memory_order_relaxed);
    handle_events(self);
    fire_timers(self);
    run_tasks(self);
    note_lag(self, clock_now() - self->woke_at);
    atomic_store_explicit(&self->busy_since, NEVER, memory_order_relaxed);
}

void loop_turn(loop_t *self)
{
    loop_wait(self, true);
    loop_dispatch(self);
}

usec_t loop_busy_time(const loop_t *self)
{
    usec_t busy = clock_now() - atomic_load(&self->busy_since);
    return MAX(busy, 0);
}

usec_t loop_take_lag(loop_t *self)
{
    usec_t lag = atomic_exchange(&self->lag, 0);
    usec_t busy = loop_busy_time(self);
    return MAX(lag, busy);
}
