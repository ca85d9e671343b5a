/* Keeps a run's results: merges the members' deltas, settles each second once all have reported it,
 * and starts measuring afresh after a warm-up or reset. Times are counted from the start of the
 * run. */
#pragma once

#include "common/plan/bundle.h"
#include "master/load/schedule.h"
#include "master/report/outputs.h"

typedef struct accounts accounts_t;

/* Fails if the file for single samples cannot be opened. */
accounts_t *accounts_new(cluster_t *cluster, schedule_t *schedule, const bundle_t *bundle,
                         const outputs_t *outputs, usec_t started_utc, GError **error);
void accounts_destroy(accounts_t **self);

results_t *accounts_results(const accounts_t *self);

/* Tells a member that begins to work what is being measured. */
void accounts_brief(accounts_t *self, member_t *member, usec_t now);

bool accounts_merge(accounts_t *self, member_t *member, const message_stats_t *stats, usec_t now,
                    GError **error);
void accounts_record_health(accounts_t *self, const member_t *member);
void accounts_tick(accounts_t *self, usec_t now);
void accounts_reset(accounts_t *self, usec_t now);

/* Completes the results. Fails if single samples could not be written. */
bool accounts_close(accounts_t *self, usec_t ended_at, GError **error);
