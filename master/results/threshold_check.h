/* Follows one threshold through a run: over the whole of it, or in each of its windows. */
#pragma once

#include "master/results/timeline.h"

typedef struct watch watch_t;

/* Measures from `from`. The threshold and the plan must outlive the watch. */
watch_t *watch_new(const threshold_t *threshold, const plan_t *plan, usec_t from);
void watch_destroy(watch_t **self);

/* Takes what concerns it from a delta that fits the plan. */
void watch_add(watch_t *self, const delta_t *delta, int64_t second);

/* `load_end` is when the load winds down, or NEVER. */
void watch_settle(watch_t *self, const moment_t *moment, usec_t load_end);
void watch_end(watch_t *self, usec_t at);

/* Why the run should end now, or NULL. */
const char *watch_abort_reason(const watch_t *self);

json_t *watch_json(const watch_t *self, usec_t duration);
