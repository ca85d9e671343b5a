/* What a worker has measured since its last report. Groups, classes and steps are the plan's
 * indexes. Names and messages may hold any bytes, and lose their secrets as they become labels. */
#pragma once

#include <glib.h>

#include "common/plan/plan.h"
#include "common/stats/delta.h"

typedef struct recorder recorder_t;
typedef struct recorder_row recorder_row_t;
typedef struct recorder_entry recorder_check_t;

/* Past `max_names` names, or as many error texts, the rest share one row. With `keep_samples`,
 * deltas also carry what recorder_log_sample is given. */
recorder_t *recorder_new(size_t max_names, bool keep_samples);
void recorder_destroy(recorder_t **self);

/* Gives each name that one of the plan's thresholds covers a row of its own. */
void recorder_spare_names(recorder_t *self, const plan_t *plan);

/* The row for a request's name. It lasts as long as the table, so callers may keep it. */
recorder_row_t *recorder_row(recorder_t *self, uint32_t group, view_t method, view_t name);

void recorder_record(recorder_t *self, recorder_row_t *row, const sample_t *sample);

/* A check failed for a request that an earlier delta reported as a success. */
void recorder_record_late_failure(recorder_t *self, recorder_row_t *row, const sample_t *sample);

/* A request was cut off unanswered, when it had waited that long for the server. */
void recorder_record_interrupted(recorder_t *self, recorder_row_t *row, usec_t waited);

/* A user waited that long for a request that then failed, or was cut off. */
void recorder_record_held(recorder_row_t *row, usec_t duration, bool was_cut_off);

/* For each request as it ends, since it is recorded only once its checks have had their turn. */
void recorder_note_outcome(recorder_row_t *row, bool failed);

/* Whether a failure that took this long cost much more than the one request that failure_rate sees.
 */
bool recorder_is_slow_failure(const recorder_row_t *row, usec_t duration);

/* The counts of a check's label. They last as long as the recorder, so callers may keep them. */
recorder_check_t *recorder_check(recorder_t *self, view_t label);
void recorder_pass_check(recorder_check_t *check);

/* `row` is that of the request that was checked, or NULL. With `fails_request`, the caller goes on
 * to record that request as failed. */
void recorder_fail_check(recorder_t *self, recorder_check_t *check, uint32_t group,
                         recorder_row_t *row, bool fails_request);

/* Any kind but a check's. `name` is the task, step or hook, or the place of a data file. */
void recorder_record_incident(recorder_t *self, incident_kind_t kind, uint32_t group, view_t name,
                              view_t text);

/* Whether the sample is among the few failed or slowest that are kept as examples. It is cheap;
 * only when it is true does the caller gather the details, with credentials already redacted. */
bool recorder_wants_example(const recorder_t *self, const recorder_row_t *row,
                            const sample_t *sample);
void recorder_add_example(recorder_t *self, recorder_row_t *row, const sample_t *sample, view_t url,
                          view_t reply_excerpt);

bool recorder_keeps_samples(const recorder_t *self);
void recorder_log_sample(recorder_t *self, recorder_row_t *row, const sample_t *sample, view_t url,
                         view_t user_name);

/* A request has failed since it was logged as a success. */
void recorder_count_stale_sample(recorder_t *self);

typedef enum {
    ITERATION_COMPLETED,
    ITERATION_INTERRUPTED,
    ITERATION_DROPPED,
    ITERATION_FAILED, /* is also counted as completed or interrupted */
} iteration_end_t;

/* STEP_HELD: it was cut off in a request that may have hung. */
typedef enum { STEP_PASSED, STEP_FAILED, STEP_SKIPPED, STEP_HELD } step_end_t;

void recorder_count_iterations(recorder_t *self, uint32_t group, iteration_end_t end,
                               uint64_t count);

/* The group's completed and interrupted iterations so far, whatever deltas were taken. */
uint64_t recorder_iteration_total(const recorder_t *self, uint32_t group);

void recorder_record_lateness(recorder_t *self, uint32_t group,
                              usec_t lateness); /* of an arrival */
void recorder_record_step(recorder_t *self, uint32_t class_index, uint32_t step, step_end_t end,
                          usec_t duration);
void recorder_record_transaction(recorder_t *self, view_t name, usec_t duration, bool failed);
void recorder_record_held_transaction(recorder_t *self, view_t name, usec_t duration);
void recorder_add_counter(recorder_t *self, view_t name, double amount);
void recorder_set_gauge(recorder_t *self, view_t name, double value);
void recorder_record_timer(recorder_t *self, view_t name, usec_t duration);

/* u:fail: a failure that belongs to no request. `name` is the task or step. */
void recorder_record_user_failure(recorder_t *self, view_t name, view_t message);
void recorder_record_script_error(recorder_t *self, view_t message, view_t traceback);

/* Encodes what has been recorded since the last call as one msgpack value, with times counted from
 * `run_start`. What does not fit is left: take more, and record nothing, while it is still full. */
GBytes *recorder_take_delta(recorder_t *self, usec_t run_start);

/* Whether a delta should be taken now, without waiting for the second to end. */
bool recorder_is_full(const recorder_t *self);
