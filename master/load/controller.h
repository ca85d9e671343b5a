/* What steers a group whose load is not drawn beforehand: its shape, or a search. */
#pragma once

#include "common/scenario/scenario.h"

typedef struct {
    enum { ORDER_KEEP, ORDER_MOVE, ORDER_END } kind;
    int64_t users;     /* under a rate, the most at once */
    double rate;       /* of an open group */
    double spawn_rate; /* of the move; if it is 0, the move takes `over` */
    usec_t over;
    bool replaces_ended; /* users that have ended for good are not among `users` */
} controller_order_t;

/* It is asked four times a second, a little ahead of `at`, from when the group begins. */
typedef struct {
    bool (*ask)(void *context, const plan_group_t *group, usec_t group_start, usec_t at,
                controller_order_t *order, GError **error);
    void *context;
} controller_t;

/* Calls the shape function of the group that asks. */
controller_t controller_of_shapes(scenario_t *scenario);
