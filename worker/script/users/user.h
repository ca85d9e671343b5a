/* A user's life: on_start, iterations and the waits between them, on_stop. */
#pragma once

#include "worker/script/users/job.h"
#include "worker/script/users/state.h"
#include "worker/stats/pending_samples.h"

typedef enum {
    USER_NEW,
    USER_STARTING,
    USER_IDLE,
    USER_ITERATING,
    USER_WAITING,
    USER_STOPPING,
    USER_ENDED,
} user_state_t;

/* Something of a user's, such as a stream, that is closed with its connections. */
typedef struct closable {
    void (*close)(struct closable *self); /* also removes it from the list */
    LIST_ENTRY(closable) link;
} closable_t;

static inline bool closable_is_listed(const closable_t *self)
{
    return self->link.le_prev != NULL;
}

static inline void closable_remove(closable_t *self)
{
    if (closable_is_listed(self))
        LIST_REMOVE(self, link);
    self->link.le_prev = NULL;
}

/* It is the userdata that scripts know as `u`, so one that a script keeps never dangles. */
struct user {
    runtime_t *runtime;
    user_spec_t spec; /* whose `iterations` goes on counting */
    const plan_class_t *class;
    const plan_group_t *group;
    LIST_ENTRY(user) link;
    LIST_HEAD(, fiber) fibers;
    LIST_HEAD(, closable) closables;
    struct steps *steps; /* of the iteration under way */
    http_session_t *session;
    loop_timer_t timer; /* its first turn, the end of a wait, or the deadline of a stop */
    usec_t told_to_stop_at, deadline;
    usec_t back_off;
    usec_t on_start_time; /* until its first iteration: when it began, and then how long it took */
    pending_list_t lines; /* of --samples, that a check may yet change */
    size_t largest_reply;
    int reference;
    uint32_t unanswered; /* requests */
    usec_t held_until;   /* the end of its latest wait that came to nothing */
    user_state_t state;
    bool stopping;     /* it was told to */
    bool retiring;     /* by its own doing */
    bool lost;         /* a failure is why */
    bool used_up_rows; /* of a `once` file */
    bool has_fields;   /* its environment is a table of its own */
    bool had_failure;  /* so values that its script expects may be missing */

    struct {
        usec_t started_at; /* if paced */
        usec_t lateness;   /* -1 unless it was scheduled */
        char *own_failure; /* the first that belongs to no request, with its place */
        bool yielded, sent, raised, out_of_rows, request_failed;
        enum { SKIP_NO_STEPS, SKIP_ORDINARY_STEPS, SKIP_ALL_STEPS } skip;
    } iteration;
};

typedef struct {
    char text[128];
} user_name_t;

user_name_t user_name(const user_t *self);

http_session_t *user_session(user_t *self);

/* Raises the sandbox's limit so that the target's large replies never count as a leak. */
void user_allow_reply(user_t *self, size_t size);

/* The iteration has failed in a way that belongs to no request. */
void user_note_own_failure(user_t *self, const char *message);

/* The user moves on, and may be gone when these return. */
void user_job_done(user_t *self, const outcome_t *outcome);
void user_iteration_done(user_t *self);

/* Ends it without on_stop or any hook. */
void user_discard(user_t *self);
