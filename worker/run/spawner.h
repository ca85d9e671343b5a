/* One group on one worker. It fills and empties the seats it was lent as the group's level passes
 * their numbers, so the whole cluster keeps one schedule without a message for each user. Times
 * are counted from the start of the run. */
#pragma once

#include "worker/run/reporter.h"

typedef struct spawner spawner_t;

typedef struct {
    loop_t *loop;
    const plan_t *plan;
    uint32_t group, worker_index;
    const settings_t *settings;
    runtime_t *runtime;
    recorder_t *stats;
    reporter_t *reporter;
    tickets_t *iterations; /* NULL unless the group has a total */
} spawner_config_t;

spawner_t *spawner_new(const spawner_config_t *config);

/* Call it only once the runtime, and so every user, is gone. */
void spawner_destroy(spawner_t **self);

/* The master's orders. A seat is reported as released, and the group as stopped, when the users
 * concerned have ended. */
void spawner_follow(spawner_t *self, const message_hatch_t *order);
void spawner_seat(spawner_t *self, const GArray *rows);
void spawner_unseat(spawner_t *self, const GArray *numbers);
void spawner_stop(spawner_t *self, usec_t deadline);

/* Stops the users ahead of the master's order, from the loop's next turn. */
void spawner_end_soon(spawner_t *self, usec_t grace);

/* Stops the users and gives their seats back, as a worker does that leaves. */
void spawner_vacate(spawner_t *self);
void spawner_abort(spawner_t *self);

/* Whether no user is running and none will start. */
bool spawner_is_done(const spawner_t *self);

/* The runtime's hooks, for the users that any spawner starts. */
user_next_t spawner_on_next(void *owner);
void spawner_on_ended(void *owner, int64_t iterations, user_end_t how);
