/* This worker's share of an open group's arrivals. Every worker works out the same schedule for
 * the whole cluster and keeps its own lane of it. */
#pragma once

#include "proto/message.h"

typedef struct arrivals arrivals_t;

arrivals_t *arrivals_new(bool poisson, uint64_t seed);
void arrivals_destroy(arrivals_t **self);

/* The order's rate and lane replace the earlier ones from its `from` on. */
void arrivals_follow(arrivals_t *self, const message_hatch_t *order);

/* When the next arrival is due, or NEVER. */
usec_t arrivals_next(const arrivals_t *self);
void arrivals_advance(arrivals_t *self);

/* Passes over all that are due before `until`, and returns how many they are. The time that it
 * takes does not grow with their number. */
int64_t arrivals_pass(arrivals_t *self, usec_t until);
