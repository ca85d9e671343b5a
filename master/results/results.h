/* Everything that is known about one run, merged from its workers' deltas, and the one summary
 * from which every output is drawn. Times are counted from the start of the run. */
#pragma once

#include <jansson.h>

#include "common/plan/plan.h"
#include "common/plan/settings.h"
#include "common/stats/delta.h"
#include "common/stats/health.h"

typedef struct results results_t;

/* Where single requests go; `take` may be NULL. `users` is how many are running. */
typedef struct {
    void (*take)(void *context, const delta_t *delta, usec_t started_utc, int64_t users);
    void *context;
} results_sample_sink_t;

typedef struct {
    const plan_t *plan;         /* must outlive the results */
    const settings_t *settings; /* likewise */
    const char *scenario_name, *scenario_hash;
    int64_t run_id;
    usec_t started_utc; /* on the master's wall clock */
    results_sample_sink_t samples;
    bool row_history; /* --csv-full-history: keep a series for each request name */
} results_config_t;

results_t *results_new(const results_config_t *config);
void results_destroy(results_t **self);

typedef struct {
    const char *worker;
    int64_t second; /* the second of the run that it covers; a worker may send several for one */
    bool measured;  /* false: from the warm-up or before a reset, so only script errors and the
                       generator's own failures count */
    view_t delta;   /* from recorder_take_delta */
} results_delta_t;

/* Applies all of a delta, or none of it if it is malformed. It may come long after its second
 * was settled, or after results_end. */
bool results_merge(results_t *self, const results_delta_t *delta, GError **error);

typedef struct {
    int64_t users;          /* running at the end of the second */
    int64_t intended_users; /* of the groups that are driven by users */
    double intended_rate;   /* arrivals due in the second; negative with no open group running */
    int64_t workers;
} results_load_t;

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
