/* A group's seats and who holds each. A seat passes from one worker to another only after the
 * first has released it or is gone, so no user id is ever held twice. */
#pragma once

#include "common/plan/plan.h"
#include "master/workers/members.h"

typedef struct seats seats_t;

/* User ids come from `ids`, lowest first, and return there in seats_destroy. */
seats_t *seats_new(const plan_t *plan, uint32_t group, const members_t *members, ranges_t *ids);
void seats_destroy(seats_t **self);

/* Adds seats up to `count`, or as many as fixed counts allow. Returns how many there are. */
int64_t seats_extend(seats_t *self, int64_t count);

/* Takes back the seats of members that are gone, and splits all again over the working ones (see
 * split_rebalance). Those from `running` on change hands at once, the others as seats_move
 * allows. */
void seats_rebalance(seats_t *self, int64_t running, int64_t target);

/* Starts to move the running users whose turn has come, at `rate` a second. */
void seats_move(seats_t *self, double rate, usec_t now);

/* Whether every seat is where it belongs. */
bool seats_is_settled(const seats_t *self);

/* Sends the orders that the calls above and below have gathered. */
void seats_flush(seats_t *self);

bool seats_holds(const seats_t *self, uint32_t member, int64_t seat);

/* What a worker reports. They fail if it does not hold the seat. */
bool seats_retire(seats_t *self, uint32_t member, int64_t seat);
bool seats_release(seats_t *self, uint32_t member, int64_t seat, int64_t iterations);

/* How many of the first `count` seats have retired. */
int64_t seats_retired(const seats_t *self, int64_t count);

/* For each member, how many of the first `count` seats belong to it. The caller frees it. */
int64_t *seats_shares(const seats_t *self, int64_t count);
