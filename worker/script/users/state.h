/* What the parts of a runtime have in common. */
#pragma once

#include <sys/queue.h>

#include "common/base/rng.h"
#include "worker/script/users/owner.h"

typedef struct {
    http_client_t *client;
    double *weight_sums; /* of the tasks up to and including each */
} class_state_t;

typedef struct {
    int reference;       /* to the metatable */
    const void *address; /* of the same, to recognise it by */
} object_type_t;

struct runtime {
    runtime_config_t config;
    const plan_t *plan;
    sandbox_t *sandbox;
    lua_State *lua;
    rng_t rng;

    http_context_t *http;
    class_state_t *classes;
    size_t *next_rows; /* of each `cycle` file */
    struct pending_samples *pending_samples;
    struct checks *checks;
    struct regexes *regexes;
    struct request_args *request; /* the one being put together */
    struct shared *shared;
    struct bodies *bodies;
    LIST_HEAD(, handle) streams; /* that hold a connection */
    object_type_t user_type, stream_type;
    object_type_t reply_types[2]; /* without a buffer, and with one */

    LIST_HEAD(, user) users;
    LIST_HEAD(, fiber) idle_fibers;
    size_t idle_fiber_count;
    struct fiber *running;
    bool halted; /* out of memory: no script runs again */

    struct {
        loop_timer_t timer;
        char *reason; /* NULL unless the hook has yet to be called */
        stop_request_t request;
    } stop;
};

/* Has the stop_test hook called on the next turn, where the owner is free to stop any user. */
void runtime_request_stop(runtime_t *self, stop_request_t request, const char *reason);

/* The same, for an error. */
void runtime_ask_stop(runtime_t *self, bool at_once, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Calls the hook now if a stop has been asked for. */
void runtime_deliver_stop(runtime_t *self);

/* Cuts every user off and stops the test. */
void runtime_halt(runtime_t *self);

void runtime_note(runtime_t *self, note_kind_t kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
