/* An open group's idle users and vacant seats, and the choice of one for each arrival. */
#pragma once

#include "worker/run/seat.h"

typedef struct idle_users idle_users_t;

/* Each worker enters the order of classes at a place of its own, so that the weights hold over the
 * cluster from the first arrivals on. */
idle_users_t *idle_users_new(const plan_t *plan, const plan_group_t *group, uint32_t worker_index);
void idle_users_destroy(idle_users_t **self);

/* seat_leave_queue takes it out again. */
void idle_users_add(idle_users_t *self, seat_t *seat);

/* The seat for the next arrival, whose class follows the weights: an idle user of that class, else
 * a vacant seat, else any idle user. With none, *dropped says whether the arrival was wanted. */
seat_t *idle_users_pick(idle_users_t *self, bool *dropped);

/* The class has run out of rows, so its arrivals lapse. */
void idle_users_retire_class(idle_users_t *self, uint32_t class_index);
bool idle_users_all_retired(const idle_users_t *self);
