/* An open group's idle users and vacant seats, and the choice of one for each arrival. */
#pragma once

#include "worker/run/seat.h"

typedef struct standby standby_t;

/* Each worker enters the order of classes at a place of its own, so that the weights hold over the
 * cluster from the first arrivals on. */
standby_t *standby_new(const plan_t *plan, const plan_group_t *group, uint32_t worker_index);
void standby_destroy(standby_t **self);

/* seat_leave_queue takes it out again. */
void standby_add(standby_t *self, seat_t *seat);

/* The seat for the next arrival, whose class follows the weights: an idle user of that class, else
 * a vacant seat, else any idle user. With none, *dropped says whether the arrival was wanted. */
seat_t *standby_pick(standby_t *self, bool *dropped);

/* The class has run out of rows, so its arrivals lapse. Returns whether all classes have. */
bool standby_retire_class(standby_t *self, uint32_t class_index);
