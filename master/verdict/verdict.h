/* Whether a run passed, and why not. It passes only if its planned load was applied, and nothing
 * went wrong that no threshold allows. */
#pragma once

#include <jansson.h>

#include "common/stats/delta.h"
#include "master/verdict/shortfall.h"

typedef struct verdict verdict_t;

/* The plan must outlive it. In a search, what too much load does to the main phase is left to the
 * trials, each of which has a verdict of its own. */
verdict_t *verdict_new(const plan_t *plan);
verdict_t *verdict_new_for_trial(const plan_t *plan);
void verdict_destroy(verdict_t **self);

/* Forgets what the end of a warm-up, or a reset, excuses. */
void verdict_reset(verdict_t *self);

/* Notes what went wrong in a delta that fits the plan. */
void verdict_add(verdict_t *self, const delta_t *delta, bool measured);

/* The record's `cut_off` has only the requests that hung. */
void verdict_add_hung(verdict_t *self, const delta_request_t *request);

/* The record's `held` waits added to their group's shortfall. */
void verdict_add_holding(verdict_t *self, const delta_request_t *request, bool is_stream);

/* on_error stopped the test. */
void verdict_add_error_stop(verdict_t *self, const char *reason);

/* Which file had no row left for a user of the main phase, or NULL. */
const char *verdict_empty_file(const verdict_t *self);

/* How many of one kind of thing failed with no threshold to allow it, in that many iterations.
 * Unless none did, it also gives the kind, such as "request", and the one that failed most often.
 */
int64_t verdict_unallowed(const verdict_t *self, double iterations, const char **noun,
                          const name_table_key_t **commonest);

bool verdict_allows_hang(const verdict_t *self, uint64_t group, view_t method, view_t name);

typedef struct {
    const json_t *faults;          /* sentences on why the run cannot be trusted */
    const shortfall_t *shortfalls; /* for each group, or NULL */
    bool has_planned_end;
} verdict_facts_t;

/* Sets "verdict" and "reasons", from what was noted and from the rest of the summary. */
void verdict_decide(const verdict_t *self, const verdict_facts_t *facts, json_t *summary);
