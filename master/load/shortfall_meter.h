/* Adds up how much of one group's planned load is missing because failures ended its users. Times
 * are counted from the start of the run. Zero it to begin with. */
#pragma once

#include "master/verdict/shortfall.h"

typedef struct {
    double planned, missing; /* in user-seconds or, under a rate, in arrivals */
} load_span_t;

typedef struct {
    GArray *lost;  /* the seats, and when; NULL before the first */
    int64_t users; /* the most that were planned; the owner keeps it */
    double loops_left;
    usec_t measured_from;
    load_span_t counted;
    load_span_t rest; /* from when its last user ended, if that was before the planned end */
    bool rest_is_endless;
} shortfall_meter_t;

void shortfall_meter_clear(shortfall_meter_t *self);

/* The user had begun that many iterations. */
void shortfall_meter_lose(shortfall_meter_t *self, const plan_group_t *group, int64_t seat,
                          int64_t iterations, usec_t at);

/* Counts a span of the group's curve, after those before it. Only what follows `measured_from` is
 * kept. */
void shortfall_meter_count(shortfall_meter_t *self, const plan_group_t *group, const curve_t *curve,
                           usec_t measured_from, usec_t from, usec_t until);

/* No user was left from `from` on. `until` is the planned end, or NEVER. */
void shortfall_meter_count_rest(shortfall_meter_t *self, const plan_group_t *group,
                                const curve_t *curve, usec_t from, usec_t until);

/* Sets the users, the share and what that is of. `iterations` is how many the group has done. */
void shortfall_meter_read(const shortfall_meter_t *self, const plan_group_t *group,
                          int64_t iterations, shortfall_t *result);
