/* What a run's results are made from. Times are counted from the start of the run. */
#pragma once

#include "common/plan/plan.h"
#include "common/plan/settings.h"
#include "common/stats/delta.h"
#include "master/verdict/ending.h"
#include "master/verdict/shortfall.h"

/* Where single requests go; `take` may be NULL. */
typedef struct {
    void (*take)(void *context, const delta_t *delta, usec_t started_utc);
    void *context;
} results_sample_sink_t;

typedef struct {
    const plan_t *plan;         /* must outlive the results */
    const settings_t *settings; /* likewise */
    const char *scenario_name, *scenario_hash;
    int64_t run_id;
    usec_t started_utc;      /* on the master's wall clock */
    shortfall_t *shortfalls; /* of each group, or NULL; the results keep only `held_time` */
    results_sample_sink_t samples;
    bool row_history; /* --csv-full-history: keep a series for each request name */
} results_config_t;

typedef struct {
    const char *worker;
    int64_t second; /* the second of the run that it covers; a worker may send several for one */
    bool measured;  /* false: from the warm-up or before a reset, so only what makes a run
                       invalid counts */
    view_t delta;   /* from recorder_take_delta */
} results_delta_t;

typedef struct {
    int64_t users;          /* running at the end of the second */
    int64_t intended_users; /* of the groups that are driven by users */
    double intended_rate;   /* arrivals due in the second; negative with no open group running */
    int64_t workers;
} results_load_t;
