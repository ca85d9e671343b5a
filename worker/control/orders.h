/* The load thread's side of a worker: takes orders, and serves one run after another. */
#pragma once

#include "proto/message.h"
#include "worker/loop/loop.h"
#include "worker/run/master_lease.h"

typedef struct orders orders_t;

orders_t *orders_new(loop_t *loop, const char *worker_id, const master_lease_t *lease,
                     message_sink_t reports);
void orders_destroy(orders_t **self);

/* Takes over the message. */
void orders_receive(orders_t *self, message_t *order);

/* Cuts the load off if the lease has run out. Call it each time the loop wakes. */
void orders_check_lease(orders_t *self);

/* Drains the users, reports and quits. A second call cuts them off. */
void orders_leave(orders_t *self);

bool orders_has_quit(const orders_t *self);
