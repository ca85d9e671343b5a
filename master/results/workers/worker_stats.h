/* What each worker added to a run, and how hard it had to work. */
#pragma once

#include <jansson.h>

#include "common/stats/health.h"
#include "master/results/totals.h"

typedef struct worker_stats worker_stats_t;

worker_stats_t *worker_stats_new(void);
void worker_stats_destroy(worker_stats_t **self);

/* Forgets the figures, but not the workers or their states. */
void worker_stats_reset(worker_stats_t *self);

void worker_stats_set_state(worker_stats_t *self, const char *worker, const char *state);
void worker_stats_add_totals(worker_stats_t *self, const char *worker, const totals_t *totals);
void worker_stats_add_delay(worker_stats_t *self, const char *worker, const delta_worker_t *record,
                            int64_t second);
void worker_stats_add_health(worker_stats_t *self, const char *worker, const health_t *health);

/* The highest of the readings since the last call, or its answer again if there were none. */
health_t worker_stats_take_worst_health(worker_stats_t *self);

json_t *worker_stats_json(const worker_stats_t *self, bool brief);

/* The same figures for each host, in order of name. */
json_t *worker_stats_hosts_json(const worker_stats_t *self);

/* Appends a sentence for each way in which workers fell short. */
void worker_stats_warn(const worker_stats_t *self, json_t *warnings);
