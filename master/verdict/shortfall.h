/* The part of the planned load that is missing because failures ended users. */
#pragma once

#include "common/plan/plan.h"

typedef struct {
    int64_t users, lost; /* planned, and ended by failures */
    double share;
    double user_time;     /* what the share is of; 0 if the load is planned in other terms */
    usec_t planned_until; /* or NEVER */
} shortfall_t;

/* Groups that are planned in user-time are taken together. Each of the others stands alone, since
 * loops and arrivals cannot be weighed against that, and the worst share counts. `groups` has one
 * for each group of the plan, or is NULL. */
shortfall_t shortfall_of(const plan_t *plan, const shortfall_t *groups, const filter_t *filter);
