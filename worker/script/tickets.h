/* This worker's stock of numbered tickets, each of which the cluster hands out once: the rows of
 * a `once` file, or a group's iterations. It is refilled from the master ahead of need. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/message.h"
#include "worker/loop/loop.h"

typedef struct tickets tickets_t;
typedef struct ticket_waiter ticket_waiter_t;

#define TICKET_NONE_LEFT (-1)
#define TICKET_PENDING (-2)

struct ticket_waiter {
    /* Gets a ticket or TICKET_NONE_LEFT. */
    void (*served)(ticket_waiter_t *waiter, int64_t ticket);
    GList link; /* the stock's; zero it to begin with */
};

/* A ticket (from 0), TICKET_NONE_LEFT, or TICKET_PENDING, when `waiter` is served later. */
int64_t tickets_take(tickets_t *self, ticket_waiter_t *waiter);

/* Whether a take is known to find none left. */
bool tickets_are_used_up(const tickets_t *self);

/* Withdraws a waiter, if it is waiting. */
void tickets_cancel(tickets_t *self, ticket_waiter_t *waiter);

/* A stock that holds all `count` tickets, and has no master. */
tickets_t *tickets_new_local(int64_t count);

/* A stock of the master's pool with that number. It is empty until tickets_refill or a take. */
tickets_t *tickets_new(loop_t *loop, int64_t pool, message_sink_t master);
void tickets_destroy(tickets_t **self);

/* Asks the master for more if the stock is low. */
void tickets_refill(tickets_t *self);

/* Takes in the master's answer, and serves the waiters. */
void tickets_receive(tickets_t *self, const message_lease_t *lease);

/* Hands the whole stock back, as a worker does when it leaves the run. */
void tickets_surrender(tickets_t *self);
