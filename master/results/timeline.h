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

json_t *timeline_json(const timeline_t *self, bool brief);
