/* The results' state, for the files that fill it and that make the summary of it. */
#pragma once

#include "master/diagnosis/diagnosis.h"
#include "master/monitor/readings.h"
#include "master/results/cut_offs.h"
#include "master/results/errors.h"
#include "master/results/examples/examples.h"
#include "master/results/results.h"
#include "master/results/tables/buckets.h"
#include "master/results/threshold_check.h"
#include "master/results/workers/worker_stats.h"
#include "master/verdict/verdict.h"

/* All that the end of the warm-up, or a reset, throws away. */
typedef struct {
    usec_t from;
    series_store_t *store;
    tables_t *tables;
    cut_offs_t *cut_offs;
    buckets_t *buckets;
    evidence_t *evidence;
    timeline_t *series, *recent;
    threshold_check_t **checks;
    examples_t *examples;
    int64_t planned_users;
} measurement_t;

struct results {
    results_config_t config;
    char *scenario_name, *scenario_hash;
    measurement_t measurement;
    GPtrArray *queries; /* first one for each threshold */
    GArray *observers;  /* of results_observer_t */
    verdict_t *verdict;
    errors_t *errors;
    worker_stats_t *worker_stats;
    readings_t *readings;
    totals_t scratch;
    int64_t settled_seconds;
    results_load_t load; /* the latest */
    usec_t planned_duration, stopping_at, ended_at;
    ending_t stop; /* its reason is NULL until there is one */
    bool out_of_users;
    int64_t *peak;
    json_t *events, *invalid_reasons;
    int64_t unlisted_events, unlisted_reasons;
    usec_t last_event_at;
};

static inline const results_observer_t *results_observer_at(const results_t *self, guint index)
{
    return &g_array_index(self->observers, results_observer_t, index);
}
