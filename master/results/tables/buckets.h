/* Requests counted in a few fixed ranges of latency, by group, name and status: the histogram that
 * Prometheus is given. */
#pragma once

#include <jansson.h>

#include "common/plan/plan.h"
#include "common/stats/delta.h"

typedef struct buckets buckets_t;

/* The plan must outlive them. */
buckets_t *buckets_new(const plan_t *plan);
void buckets_destroy(buckets_t **self);

/* The delta must fit the plan. */
void buckets_add(buckets_t *self, const delta_t *delta);

/* {bounds_s, rows: [{group, method, name, status, sum_s, counts}]}. The counts are not cumulative,
 * and the last is of what is past all bounds. */
json_t *buckets_json(const buckets_t *self);
