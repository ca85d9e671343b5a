/* The part of the planned load that is missing because failures ended users, or held them up. */
#pragma once

#include "common/plan/plan.h"
#include "common/stats/delta.h"

typedef struct {
    int64_t users, lost; /* planned, and ended by failures */
    double share;
    double user_time;     /* what the share is of; 0 if the load is planned in other terms */
    usec_t planned_until; /* or NEVER */

    /* `share` leaves out the user-seconds for which requests held users up. They are a share of
     * those planned so far, and cost no more than the share of its loops or iterations that is not
     * done. */
    double held_time, time_so_far, work_left;
} shortfall_t;

/* Adds what the record's `held` waits, which ended at `end`, took within
 * the group's plan and between `from` and `until`. Returns whether that was any time. */
bool shortfall_hold(shortfall_t *self, const delta_request_t *request, usec_t end, usec_t from,
                    usec_t until);

/* Groups that are planned in user-time are taken together. Each of the others stands alone, since
 * loops and arrivals cannot be weighed against that, as does any whose users were held up, and the
 * worst share counts. `groups` has one for each group of the plan, or is NULL. */
shortfall_t shortfall_of(const plan_t *plan, const shortfall_t *groups, const filter_t *filter);
