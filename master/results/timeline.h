/* Totals by the second, in a bounded number of points. A second stays open until it is settled. */
#pragma once

#include <jansson.h>

#include "common/stats/health.h"
#include "master/results/inputs.h"
#include "master/results/totals.h"

typedef struct timeline timeline_t;

typedef enum {
    TIMELINE_COARSENS, /* when it is full, neighbouring points are joined */
    TIMELINE_FORGETS,  /* when it is full, the oldest point goes */
} timeline_policy_t;

typedef struct {
    int64_t second;
    usec_t start; /* later than the second's own start if measuring began within it */
    results_load_t load;
    health_t worst_health;
    uint64_t waiting; /* requests unanswered at its end */
} settled_second_t;

/* A last point narrower than this would show a rate that is mostly noise. */
#define TIMELINE_NARROWEST (SECOND / 2)

typedef struct {
    usec_t start, end;
    int64_t seconds;
    results_load_t load; /* the latest, but with the sum of the intended rates */
    double cpu_percent;
    usec_t loop_lag;
} timeline_span_t;

/* A timeline that coarsens needs an even limit. */
timeline_t *timeline_new(size_t limit, timeline_policy_t policy);
void timeline_destroy(timeline_t **self);

/* The second may be open or settled. */
void timeline_add(timeline_t *self, int64_t second, const totals_t *totals);

/* Seconds are settled in turn. */
void timeline_settle(timeline_t *self, const settled_second_t *settled);

/* Cuts the last point short. What is still open, or comes later, is counted in it. */
void timeline_end(timeline_t *self, usec_t at);

/* Adds to `sum` the points that begin in those seconds, of which `until` is not one. */
void timeline_sum(const timeline_t *self, int64_t from, int64_t until, totals_t *sum);

/* Adds the totals to `so_far`, without which the point is brief. */
json_t *timeline_point_json(const timeline_span_t *span, const totals_t *totals, totals_t *so_far);

json_t *timeline_json(const timeline_t *self, bool brief);
