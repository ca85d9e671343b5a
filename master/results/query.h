/* Follows what one filter takes of a run's results, so that it can be asked for the totals of any
 * span of seconds. results_query makes one, and keeps it up to date. */
#pragma once

#include "master/results/timeline.h"

typedef struct query query_t;

/* All that has been measured, settled or not. */
const totals_t *query_whole(const query_t *self);

/* Adds to `sum` the settled seconds from `from` up to but not including `until`, as far as they
 * are among those that the query keeps. */
void query_sum(const query_t *self, int64_t from, int64_t until, totals_t *sum);

/* The first second in which it took a request, check, step or metric; or NEVER. */
int64_t query_first_second(const query_t *self);

/* For a metric, the section that it is in, or DELTA_SECTIONS until that is known. Of metrics that
 * share a name, the order is transaction, timer, counter and gauge; when this changes,
 * the totals start afresh. A monitor counts as a gauge. */
delta_section_t query_metric_kind(const query_t *self);

/* "METHOD name" of the slowest request that it took, and whether that hung; or NULL. */
const char *query_slowest(const query_t *self, bool *hung);

/* The rest is for the results. The filter and the plan must outlive the query. */
query_t *query_new(const filter_t *filter, const plan_t *plan, size_t seconds_kept);
void query_destroy(query_t **self);
void query_reset(query_t *self);

/* The delta must fit the plan. */
void query_add(query_t *self, const delta_t *delta, int64_t second);

/* The record's `cut_off` has only the requests that hung. */
void query_add_hung(query_t *self, const delta_request_t *request, int64_t second);
void query_add_reading(query_t *self, const monitor_t *monitor, const level_t *level,
                       int64_t second);

/* Steps and transactions that were cut off before the second `until` hung if they had already taken
 * longer than any that ended. They are counted no later than in `last_second`. */
void query_judge_cut_offs(query_t *self, int64_t until, int64_t last_second);
void query_settle(query_t *self, const settled_second_t *settled);
