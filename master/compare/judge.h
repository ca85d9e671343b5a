/* Judges one row: its latency, its failures, its rate and whether it is still there. */
#pragma once

#include "master/compare/figures/noise.h"
#include "master/compare/limits.h"

typedef struct {
    const comparison_limits_t *limits;
    json_t *const *summaries; /* of each side */
    confidence_t confidence;
    bool searched; /* the runs chose their own loads, so only their capacities compare */
    double requests[SIDES];
    over_time_t latency_noise, failure_noise; /* the total's, for rows without blocks */
} judge_t;

void judge_init(judge_t *self, json_t *const summaries[SIDES], const GPtrArray *pairs,
                const comparison_limits_t *limits);

/* A row of the comparison. */
json_t *judge_pair(const judge_t *self, const pair_t *pair);
