/* The methods of `u` that send requests, and the requests that a fiber is waiting for. */
#pragma once

#include "worker/script/api/http_request.h"
#include "worker/script/users/state.h"

typedef struct {
    struct fiber *fiber;
    http_call_t *in_flight; /* NULL once it is answered */
    recorder_row_t *row;
    expectation_t expect;
} call_t;

typedef struct {
    call_t single;
    struct batch *batch;
} calls_t;

/* Sets them in the table on top of the stack. */
void calls_set_methods(runtime_t *runtime);

/* Abandons what is in flight, and counts it as interrupted. */
void calls_cancel(struct fiber *fiber);
