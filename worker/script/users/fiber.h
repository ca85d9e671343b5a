/* A coroutine that runs one job of a user. Fibers are pooled, so a user between jobs holds none. */
#pragma once

#include "worker/script/users/user.h"
#include "worker/stats/pending_samples.h"

typedef struct fiber fiber_t;

/* A kind of thing that a fiber can wait for. */
typedef struct {
    void (*cancel)(fiber_t *fiber);
    bool sends; /* it has requests in flight, which a stop lets finish */
} fiber_wait_t;

enum { FIBER_WAIT_STATE_BYTES = 160 };

/* A fiber waits for one thing at a time, so all kinds keep their state in one place. */
#define FIBER_WAIT_STATE(fiber, type)                                                              \
    (G_STATIC_ASSERT_EXPR(sizeof(type) <= FIBER_WAIT_STATE_BYTES), (type *)(fiber)->wait_state)
#define FIBER_OF_WAIT_STATE(state) LOOP_OWNER(state, fiber_t, wait_state)

struct fiber {
    user_t *user;
    lua_State *lua;
    int reference;
    LIST_ENTRY(fiber) link;
    job_t job;
    usec_t started_at; /* of a step */
    uint64_t failures;
    job_end_t end; /* other than JOB_RETURNED once it must run no further */
    bool was_held; /* by a request that may have hung, when it was cut off */
    pending_list_t pending;
    struct transactions *transactions;

    const fiber_wait_t *wait; /* NULL while it runs */
    _Alignas(max_align_t) char wait_state[FIBER_WAIT_STATE_BYTES];
};

/* Runs the job until it first waits. user_job_done follows, perhaps before this returns. */
void fiber_start(user_t *user, const job_t *job);

/* Carries on, with the values pushed on its stack as the results of the call that waited. */
void fiber_wake(fiber_t *self, int value_count);

/* Ends the job of a waiting fiber without running any more of it. */
void fiber_abandon(fiber_t *self, job_end_t end);

/* The same, but the user is not told, and requests in flight count as interrupted. */
void fiber_cancel(fiber_t *self);

/* A wait came to nothing. Returns the part of it that no other such wait of the user has covered.
 */
usec_t fiber_hold(fiber_t *self, usec_t from, usec_t until);

/* The request that it waited for failed. Short of a timeout, a brief wait does not count. */
void fiber_record_held(fiber_t *self, recorder_row_t *row, usec_t from, usec_t until,
                       bool timed_out);

/* For a wait that is cancelled: its request, made at `made_at`, was cut off after waiting that long
 * for the server. */
void fiber_record_interrupted(fiber_t *self, recorder_row_t *row, usec_t made_at, usec_t waited);

/* Whether on_error ends the job after a failure. */
bool fiber_ends_on_failure(const fiber_t *self);

void fiber_free_idle(runtime_t *runtime);

/* The rest are for functions that scripts call. These three raise an error unless a job is
 * running; unless the first argument is its user; and unless `what` could wait from here. */
fiber_t *fiber_running(lua_State *lua);
fiber_t *fiber_of_user(lua_State *lua);
void fiber_check_can_wait(const fiber_t *self, lua_State *lua, const char *what);

/* Return what these return. fiber_end leaves the script for good, whatever pcall it is in. */
int fiber_wait(fiber_t *self, const fiber_wait_t *wait);
int fiber_end(fiber_t *self, lua_State *lua, job_end_t end);
