/* Keeps a run's results: merges the members' deltas, settles each second once all have reported it,
 * and starts measuring afresh after a warm-up or reset. Times are counted from the start of the
 * run. */
#pragma once

#include "common/plan/bundle.h"
#include "master/load/schedule.h"
#include "master/report/outputs.h"
#include "master/results/results.h"

typedef struct collector collector_t;

/* Fails if the file for single samples cannot be opened. */
collector_t *collector_new(run_context_t *context, schedule_t *schedule, const bundle_t *bundle,
                           const outputs_t *outputs, usec_t started_utc);
void collector_destroy(collector_t **self);

results_t *collector_results(const collector_t *self);

/* Counts in a member that begins to work, and tells it what is being measured. */
void collector_add_member(collector_t *self, member_t *member, usec_t now);

bool collector_merge(collector_t *self, member_t *member, const message_stats_t *stats, usec_t now,
                     GError **error);
void collector_record_health(collector_t *self, const member_t *member);
void collector_tick(collector_t *self, usec_t now);
void collector_reset(collector_t *self, usec_t now);

/* Whether collector_close would have to wait for the disk. */
bool collector_is_writing(collector_t *self);

/* Completes the results. Fails if single samples could not be written. */
bool collector_close(collector_t *self, usec_t ended_at, GError **error);
