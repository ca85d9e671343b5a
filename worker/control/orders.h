/* The load thread's side of a worker: takes orders, and serves one run after another. */
#pragma once

#include "worker/control/threads.h"

typedef struct runner runner_t;

runner_t *runner_new(loop_t *loop, const char *worker_id, const contact_t *contact,
                     message_sink_t reports);
void runner_destroy(runner_t **self);

/* Takes over the message. */
void runner_obey(runner_t *self, message_t *order);

/* Cuts the load off if the lease has run out. Call it each time the loop wakes. */
void runner_check_lease(runner_t *self);

/* Drains the users, reports and quits. A second call cuts them off. */
void runner_leave(runner_t *self);

bool runner_has_quit(const runner_t *self);
