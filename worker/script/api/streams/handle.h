/* A stream as its user holds it. It stays alive while it has a connection, whether or not the
 * script keeps it, and is closed when its user ends. */
#pragma once

#include "common/protobuf/schema.h"
#include "worker/script/api/http/calls.h"
#include "worker/script/users/binding.h"
#include "worker/streams/message_stream.h"

typedef struct handle {
    closable_t closable;
    message_stream_t *stream;
    runtime_t *runtime;
    user_t *user;            /* only to compare with, once it has ended */
    LIST_ENTRY(handle) link; /* among those that are anchored */
    int anchor, lent;        /* references */
    fiber_t *opener;         /* whose wait state is a call_t */
    LIST_HEAD(, handle_wait) waits;
    recorder_row_t *opening_row;
    const protobuf_method_t *method; /* of gRPC */
    size_t counted_bytes;            /* of its inbox, towards the script's memory */
    uint8_t sends_in_a_row;
    bool is_closed_by_script, is_closed_for_user, has_told_failure;
} handle_t;

static inline usec_t handle_now(const handle_t *self)
{
    return loop_now(self->runtime->config.loop);
}

void handles_register(runtime_t *runtime, lua_State *lua);
void handles_destroy(runtime_t *runtime);

/* Pushes one that has no stream yet. Raises an error if the user has too many. */
handle_t *handle_push(lua_State *lua, user_t *user);
stream_setup_t handle_setup(handle_t *self, const stream_limits_t *limits);

/* For the handle on top of the stack, whose stream is opening by the call in the fiber's wait
 * state. Waits, and then gives the handle, its name, and its reply unless that has yet to come. */
int handle_await_opening(handle_t *self, fiber_t *fiber, lua_State *lua, view_t name);

/* The running user's handle at index 1. */
handle_t *handle_check(lua_State *lua, fiber_t **fiber);

/* Waits until the stream changes or `deadline`, and then gives false and `resume`. */
typedef struct {
    usec_t deadline;
    double resume;
    usec_t begun_at;     /* of the script's call, which may wait many times */
    recorder_row_t *row; /* of a `call` */
    bool is_untimed;     /* for a message, and the script has not said how long that may take */
} handle_wait_spec_t;

int handle_wait(handle_t *self, fiber_t *fiber, lua_State *lua, const handle_wait_spec_t *spec);

/* The stream has failed while the fiber, which began at `begun_at`, was waiting on it. */
void handle_record_held(handle_t *self, fiber_t *fiber, usec_t begun_at);

void handle_close(handle_t *self, int status, view_t reason);
