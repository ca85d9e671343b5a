/* Everything that is known about one run, merged from its workers' deltas, and the one summary
 * from which every output is drawn. Times are counted from the start of the run. */
#pragma once

#include <jansson.h>

#include "common/stats/health.h"
#include "master/results/inputs.h"

typedef struct results results_t;

results_t *results_new(const results_config_t *config);
void results_destroy(results_t **self);

/* Applies all of a delta, or none of it if it is malformed. It may come long after its second
 * was settled, or after results_end. */
bool results_merge(results_t *self, const results_delta_t *delta, GError **error);

/* Every live worker has reported this second. Called for each second in turn, the last, partial
 * one included, before results_end. Extends the time series and tests the thresholds that have a
 * window or abort. */
void results_settle(results_t *self, int64_t second, const results_load_t *load);

/* Why a threshold with `abort` ends the run, or NULL. */
const char *results_abort_reason(const results_t *self);

/* Drops what was measured, and counts the duration from `at`, which may be NEVER for now: the end
 * of the warm-up, or a reset. */
void results_measure_from(results_t *self, usec_t at);

/* The load began to wind down at `at`, so later windows are not held to a least rate or count. */
void results_set_stopping(results_t *self, usec_t at);

/* The last user ended at `at`: the summary is complete. */
void results_end(results_t *self, usec_t at);

/* `classes` has a count for each of the plan's classes. */
void results_set_peak(results_t *self, const int64_t *classes);

void results_set_worker_state(results_t *self, const char *worker, const char *state);

/* One reading, about every second of the run. */
void results_add_health(results_t *self, const char *worker, const health_t *health);

/* Something that happened to the cluster. `kind` is one word, and `worker` may be NULL. */
void results_add_event(results_t *self, usec_t at, const char *kind, const char *worker,
                       const char *message);

/* Makes the verdict `invalid`. */
void results_invalidate(results_t *self, const char *reason);

/* A brief summary leaves out the histograms and examples, and all but the end of the series. */
json_t *results_summary(const results_t *self, usec_t now, bool brief);
