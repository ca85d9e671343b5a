/* The methods of `u` that send requests. */
#pragma once

#include "worker/script/api/http_request.h"
#include "worker/script/users/fiber.h"

typedef struct {
    fiber_t *fiber;
    http_call_t *in_flight; /* NULL once it is answered */
    recorder_row_t *row;
    int lent; /* keeps the strings alive that its body is written from */
    expectation_t expect;
} call_t;

/* Sets them in the table on top of the stack. */
void calls_set_methods(runtime_t *runtime);

/* Sends the request that has just been read, for the user at index 1. */
void call_send(call_t *call, fiber_t *fiber, lua_State *lua, http_done_fn *done, void *context);

/* Call it when it is answered. */
void call_end(call_t *call, runtime_t *runtime);

/* Abandons it, and counts it as cut off. */
void call_cancel(call_t *call);
