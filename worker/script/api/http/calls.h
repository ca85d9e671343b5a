/* The methods of `u` that send requests. */
#pragma once

#include "worker/script/api/http/request.h"
#include "worker/script/users/fiber.h"
#include "worker/stats/unanswered.h"

typedef struct {
    fiber_t *fiber;
    http_call_t *in_flight; /* NULL once it is answered */
    recorder_row_t *row;
    unanswered_t unanswered;
    int lent; /* keeps the strings alive that its body is written from */
    expectation_t expect;
    void *owner; /* for whoever sends it */
} call_t;

/* Sets them in the table on top of the stack. */
void calls_set_methods(runtime_t *runtime);

/* Sends the request that has just been read, for the user at index 1. */
void call_send(call_t *call, fiber_t *fiber, lua_State *lua, http_done_fn *done, void *context);

/* Sends a request that no script wrote. The call needs its fiber and its expectation first. */
bool call_start(call_t *call, const http_request_t *request, view_t method, view_t name,
                http_done_fn *done, void *context, GError **error);

/* Ends the call, records the reply and pushes it. False if the request failed. */
bool call_receive(call_t *call, lua_State *lua, const http_reply_t *answer);

/* Call it when it is answered. */
void call_end(call_t *call, const http_reply_t *answer);

/* Abandons it, and counts it as cut off. */
void call_cancel(call_t *call);
