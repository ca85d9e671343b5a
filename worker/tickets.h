/* This worker's stock of numbered tickets, each of which the cluster hands out once: the rows of
 * a `once` file, or a group's iterations. It is refilled from the master ahead of need. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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

/* Withdraws a waiter, if it is waiting. */
void tickets_cancel(tickets_t *self, ticket_waiter_t *waiter);
