/* Everything that is known about one run, merged from its workers' deltas, and the one summary
 * from which every output is drawn. Times are counted from the start of the run. */
#pragma once

#include <jansson.h>

#include "common/stats/health.h"
#include "master/monitor/scrape.h"
#include "master/results/query.h"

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

/* Follows what a filter takes from now on, with the latest `seconds_kept` one by one. The results
 * own the query, and start it afresh with each measurement. The filter must outlive them. */
const query_t *results_query(results_t *self, const filter_t *filter, size_t seconds_kept);

/* Something that follows the results, and has a part in the summary. `reset` may be NULL. */
typedef struct {
    void (*add)(void *context, const delta_t *delta, int64_t second); /* if it is measured */
    void (*settle)(void *context, const settled_second_t *settled);   /* after the queries */
    void (*reset)(void *context, usec_t measured_from);
    void (*describe)(void *context, json_t *summary); /* before the verdict is decided */
    void *context;
} results_observer_t;

void results_observe(results_t *self, results_observer_t observer);

/* Why a threshold with `abort` ends the run, or NULL. */
const char *results_abort_reason(const results_t *self);

/* Drops what was measured, and counts the duration from `at`, which may be NEVER for now: the end
 * of the warm-up, or a reset. */
void results_measure_from(results_t *self, usec_t at);

/* The load began to wind down at `at`, so later windows are not held to a least rate or count. */
void results_set_stopping(results_t *self, usec_t at);

/* The run is now to take this long. */
void results_set_planned_duration(results_t *self, usec_t duration);

/* Whether the run was ever given an end. */
bool results_has_planned_end(const results_t *self);

/* Something ended the run before it would have ended by itself. Only the first counts. */
void results_add_stop(results_t *self, const stop_t *stop, usec_t at);

/* on_error asked to stop the test, whether or not that cut it short. */
void results_add_error_stop(results_t *self, const char *reason);

/* The main phase did not last until its time was up, but until it had no user left. */
void results_set_out_of_users(results_t *self);

/* The last user ended at `at`: the summary is complete. */
void results_end(results_t *self, usec_t at);

/* `classes` has a count for each of the plan's classes. */
void results_set_peak(results_t *self, const int64_t *classes);

/* The users that are planned just now. The summary has the most. */
void results_add_planned_users(results_t *self, int64_t users);

void results_set_worker_state(results_t *self, const char *worker, const char *state);

/* One reading, about every second of the run. */
void results_add_health(results_t *self, const char *worker, const health_t *health);

void results_add_scrape(results_t *self, const scrape_t *scrape);

/* Each monitor's name, source, unit, mean and max over that span. */
json_t *results_monitors_between(const results_t *self, usec_t from, usec_t until);

/* Something that happened to the cluster. `kind` is one word, and `worker` may be NULL. */
void results_add_event(results_t *self, usec_t at, const char *kind, const char *worker,
                       const char *message);

/* Makes the verdict `invalid`. */
void results_invalidate(results_t *self, const char *reason);

/* A brief summary leaves out the histograms and examples, and all but the end of the series. */
json_t *results_summary(const results_t *self, usec_t now, bool brief);

/* A brief summary with the whole of its own series, its gauges' and its monitors'. */
json_t *results_outline(const results_t *self, usec_t now);

/* The full summary in two steps. The second takes most of the time, needs nothing of the results,
 * and may be on any thread. Its histograms are text already: see dump_buckets. */
typedef struct results_draft results_draft_t;
results_draft_t *results_draft(const results_t *self, usec_t now);
json_t *results_draft_finish(results_draft_t **draft);

/* `{row, examples: {failed, slowest}}` of one of the summary's requests, in full; or NULL. */
json_t *results_request(const results_t *self, const char *method, const char *name, usec_t now);

/* The summary's "hosts" alone. */
json_t *results_hosts(const results_t *self);

/* As from buckets_json. They are in no summary. */
json_t *results_buckets(const results_t *self);
