/* A run's measurements by request, stream, group, check, step and metric. */
#pragma once

#include "master/results/inputs.h"
#include "master/results/tables/row.h"

typedef struct tables tables_t;

/* The plan and the store must outlive the tables. */
tables_t *tables_new(const plan_t *plan, series_store_t *store, size_t max_names, bool row_history);
void tables_destroy(tables_t **self);

/* Whether the delta's groups and steps are all in the plan. */
bool tables_check(const tables_t *self, const delta_t *delta, GError **error);

/* Removes from the delta the late failures of requests that were never measured. */
void tables_add(tables_t *self, delta_t *delta, const results_delta_t *origin);

/* That leaves requests out of their groups and the total. This adds them, as group_sums.h has them.
 */
void tables_add_sum(tables_t *self, const delta_request_t *sum, int64_t second);

/* The latency of the slowest success under that record's name. */
usec_t tables_slowest_success(tables_t *self, const delta_request_t *request);

/* A wait, with any in a queue, within which nearly all successes under that name came. */
usec_t tables_usual_wait(tables_t *self, const delta_request_t *request);

/* That percentile of a stream's times to the first message, or of its gaps if that is longer. */
usec_t tables_message_wait(tables_t *self, view_t protocol, view_t name, double percentile);

/* The record's `cut_off` has only the requests that hung. */
void tables_add_hung(tables_t *self, const delta_request_t *request);

/* How many requests were unanswered at the end of a recent second. */
uint64_t tables_waiting(const tables_t *self, int64_t second);

/* Sets total, iterations, and a list for each table. */
void tables_describe(const tables_t *self, json_t *summary, const summary_range_t *range);

json_t *tables_gauges_json(const tables_t *self, const summary_range_t *range);

/* One of `requests`, or NULL. */
json_t *tables_request_json(const tables_t *self, const char *method, const char *name,
                            const summary_range_t *range);

bool tables_overflowed(const tables_t *self);

/* Whether thresholds cover more names of requests or streams than can each have a row. */
bool tables_have_excess(const tables_t *self);
