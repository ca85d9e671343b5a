/* What a worker has measured since its last report. Groups, classes and steps are the plan's
 * indexes. Names and messages may hold any bytes. */
#pragma once

#include <glib.h>

#include "common/stats/sample.h"

typedef struct stats stats_t;
typedef struct stats_row stats_row_t;

/* Past `max_names` names, or as many error texts, the rest share one row. With `keep_samples`,
 * deltas also carry what stats_log_sample is given. */
stats_t *stats_new(size_t max_names, bool keep_samples);
void stats_destroy(stats_t **self);

/* The row for a request's name. It lasts as long as the table, so callers may keep it. */
stats_row_t *stats_row(stats_t *self, uint32_t group, view_t method, view_t name);

void stats_record(stats_t *self, stats_row_t *row, const sample_t *sample);

/* A check failed for a request that an earlier delta reported as a success. */
void stats_record_late_failure(stats_t *self, stats_row_t *row, const sample_t *sample);

/* A request was cut off unanswered by the end of the run. */
void stats_record_interrupted(stats_t *self, stats_row_t *row);

/* Whether the sample is among the few failed or slowest that are kept as examples. It is cheap;
 * only when it is true does the caller gather the details, with credentials already masked. */
bool stats_wants_example(const stats_t *self, const sample_t *sample);
void stats_add_example(stats_t *self, stats_row_t *row, const sample_t *sample, view_t url,
                       view_t reply_excerpt);

bool stats_keeps_samples(const stats_t *self);
void stats_log_sample(stats_t *self, stats_row_t *row, const sample_t *sample, view_t url,
                      view_t user_name);

typedef enum { ITERATION_COMPLETED, ITERATION_INTERRUPTED, ITERATION_DROPPED } iteration_end_t;
typedef enum { STEP_PASSED, STEP_FAILED, STEP_SKIPPED } step_end_t;

void stats_count_iterations(stats_t *self, uint32_t group, iteration_end_t end, uint64_t count);

/* The group's completed and interrupted iterations since stats_new, whatever deltas were taken. */
uint64_t stats_iteration_total(const stats_t *self, uint32_t group);

void stats_record_lateness(stats_t *self, uint32_t group, usec_t lateness); /* of an arrival */
void stats_record_step(stats_t *self, uint32_t class_index, uint32_t step, step_end_t end,
                       usec_t duration);
void stats_record_transaction(stats_t *self, view_t name, usec_t duration, bool failed);
void stats_add_counter(stats_t *self, view_t name, double amount);
void stats_record_timer(stats_t *self, view_t name, usec_t duration);

/* u:fail: a failure that belongs to no request. `name` is the task or step. */
void stats_record_user_failure(stats_t *self, view_t name, view_t message);
void stats_record_script_error(stats_t *self, view_t message, view_t traceback);

/* Encodes everything since the last call as one msgpack value, and starts afresh. Times in it are
 * counted from `run_start`. It stays under 8 MB; stats_is_full says when to take one early. */
GBytes *stats_take_delta(stats_t *self, usec_t run_start);
bool stats_is_full(const stats_t *self);
