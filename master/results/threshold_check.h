/* Follows one threshold through a run: over the whole of it, or in each of its windows. */
#pragma once

#include "master/results/timeline.h"

typedef struct threshold_check threshold_check_t;

/* Measures from `from`. The threshold and the plan must outlive the check. */
threshold_check_t *threshold_check_new(const threshold_t *threshold, const plan_t *plan,
                                       usec_t from);
void threshold_check_destroy(threshold_check_t **self);

/* Takes what concerns it from a delta that fits the plan. */
void threshold_check_add(threshold_check_t *self, const delta_t *delta, int64_t second);

/* `load_end` is when the load winds down, or NEVER. */
void threshold_check_settle(threshold_check_t *self, const settled_second_t *settled,
                            usec_t load_end);
void threshold_check_end(threshold_check_t *self, usec_t at);

/* Why the run should end now, or NULL. */
const char *threshold_check_abort_reason(const threshold_check_t *self);

json_t *threshold_check_json(const threshold_check_t *self, usec_t duration);
