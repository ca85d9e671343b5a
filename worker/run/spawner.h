/* One group on one worker. It fills and empties the seats it was lent as the group's level passes
 * their numbers, so the whole cluster keeps one schedule without a message for each user. Times
 * are counted from the start of the run. */
#pragma once

#include "worker/run/reporter.h"

typedef struct hatchery hatchery_t;

typedef struct {
    loop_t *loop;
    const plan_t *plan;
    uint32_t group, worker_index;
    const settings_t *settings;
    runtime_t *runtime;
    stats_t *stats;
    reporter_t *reporter;
    tickets_t *iterations; /* NULL unless the group has a total */
} hatchery_config_t;

hatchery_t *hatchery_new(const hatchery_config_t *config);

/* Call it only once the runtime, and so every user, is gone. */
void hatchery_destroy(hatchery_t **self);

/* The master's orders. A seat is reported as released, and the group as stopped, when the users
 * concerned have ended. */
void hatchery_follow(hatchery_t *self, const message_hatch_t *order);
void hatchery_seat(hatchery_t *self, const GArray *rows);
void hatchery_unseat(hatchery_t *self, const GArray *numbers);
void hatchery_stop(hatchery_t *self, usec_t deadline);

/* Stops the users ahead of the master's order, from the loop's next turn. */
void hatchery_end_soon(hatchery_t *self, usec_t grace);

/* Stops the users and gives their seats back, as a worker does that leaves. */
void hatchery_vacate(hatchery_t *self);
void hatchery_abort(hatchery_t *self);

/* Whether no user is running and none will start. */
bool hatchery_is_done(const hatchery_t *self);

/* The runtime's hooks, for the users that any hatchery starts. */
user_next_t hatchery_on_next(void *owner);
void hatchery_on_ended(void *owner, int64_t iterations, user_end_t how);
