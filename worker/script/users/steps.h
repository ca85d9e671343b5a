/* Runs an iteration of a class that has steps, in dependency order. */
#pragma once

#include "worker/script/users/user.h"

typedef struct steps steps_t;

/* Both start the steps that are ready, and call user_iteration_done after the last. */
void steps_begin(user_t *user);
void steps_done(user_t *user, const outcome_t *outcome);

/* Counts a step's result and starts nothing. */
void steps_record(user_t *user, const outcome_t *outcome);

void steps_destroy(steps_t **self);
