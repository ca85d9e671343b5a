/* What passes between a runtime's users and its owner, who decides when they start and stop. */
#pragma once

#include "common/scenario/scenario.h"
#include "worker/http/client.h"
#include "worker/loop/loop.h"
#include "worker/script/tickets.h"
#include "worker/stats/recorder.h"

typedef struct runtime runtime_t;
typedef struct user user_t;

typedef enum {
    NEXT_ITERATE, /* begin an iteration now */
    NEXT_HOLD,    /* do nothing until user_iterate or user_stop */
    NEXT_END,     /* run on_stop and end */
} user_next_t;

typedef enum {
    USER_STOPPED,     /* it was told to */
    USER_RETIRED,     /* its loops, u:stop(), no row for its id, or it stopped the test */
    USER_FAILED,      /* in on_start, or by on_error = "stop_user" */
    USER_OUT_OF_ROWS, /* a `once` file ran out */
} user_end_t;

/* Why a user stops the test. Each outranks those before it. */
typedef enum { STOP_FOR_ROWS, STOP_FOR_ERROR, STOP_FOR_ERROR_AT_ONCE } stop_request_t;

typedef enum { NOTE_HEADING, NOTE_DETAIL, NOTE_FAILURE, NOTE_SCRIPT_ERROR } note_kind_t;

/* No hook is called from inside user_start, user_stop or user_abort. */
typedef struct {
    /* A user is ready for an iteration: after on_start, and after each wait. The wait is left out
     * in the open model, and after the last of a group's `loops`, when the user ends unasked. */
    user_next_t (*next)(void *owner);

    /* The user has ended and is freed. `iterations` counts those it began, and those it was
     * started with. */
    void (*ended)(void *owner, int64_t iterations, user_end_t how);

    /* on_error or when_empty asks the whole cluster to stop. */
    void (*stop_test)(void *context, stop_request_t request, const char *reason);

    /* The tickets that number the rows of the `once` file plan.data[index]. */
    tickets_t *(*rows)(void *context, size_t index);

    /* These may be NULL. They follow what users do, for `throng debug`, and only watch. */
    void (*note)(void *context, note_kind_t kind, const char *text);
    http_trace_fn *trace;

    void *context;
} runtime_hooks_t;

typedef struct {
    loop_t *loop;
    scenario_t *scenario;
    const settings_t *settings;
    recorder_t *stats;
    const char *worker_id;
    uint32_t worker_index; /* from 0, its own within the run; late joiners pass worker_count */
    uint32_t worker_count; /* when the run began */
    runtime_hooks_t hooks;
} runtime_config_t;

typedef struct {
    uint32_t group, class_index;
    uint32_t id;        /* u.id */
    uint32_t number;    /* from 1 within the group: the N of "GROUP G-N" */
    int64_t iterations; /* already begun, by a user that moved here */
    void *owner;        /* passed to the hooks */
} user_spec_t;

/* The user begins, with on_start, on the loop's next turn. */
user_t *user_start(runtime_t *runtime, const user_spec_t *spec);

/* Begins an iteration of an idle user, at once: hooks may be called before it returns. `due` is
 * when the open model scheduled it, or NEVER; its lateness is recorded here. */
void user_iterate(user_t *self, usec_t due);

/* Ends a user between iterations at once, and lets one inside an iteration or on_start finish
 * until `deadline`, when it is cut off and counted as interrupted. on_stop then runs, with a time
 * limit of its own. A later call can bring the deadline forward. */
void user_stop(user_t *self, usec_t deadline);

/* Cuts the user off now, without on_stop: it sends nothing more. */
void user_abort(user_t *self);
