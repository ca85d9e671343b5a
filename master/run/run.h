/* One run, from sending its scenario to its last results. Times are on the master's clock. */
#pragma once

#include "master/load/schedule.h"
#include "master/results/results.h"
#include "master/run/run_types.h"
#include "master/run/source.h"
#include "master/verdict/ending.h"

/* Empties the loaded source, even if it fails. Every available worker joins. */
run_t *run_new(const run_config_t *config, run_source_t *source, usec_t now, GError **error);
void run_destroy(run_t **self);

void run_tick(run_t *self, usec_t now);

/* The pause between ticks that keeps them from taking over, with thousands of groups. */
usec_t run_tick_pause(const run_t *self);

/* Changes the users, rate or length of a run that is going, by "name=value" load options. */
bool run_change(run_t *self, char *const *arguments, usec_t now, GError **error);

/* The reason is recorded as an event. Only a second stop ends a teardown. A halt cuts the users
 * off, without on_stop or teardown. */
void run_stop(run_t *self, const stop_t *stop, usec_t now);
void run_halt(run_t *self, const stop_t *stop, usec_t now);

/* Fails during a search. */
bool run_reset(run_t *self, usec_t now, GError **error);

run_state_t run_state(const run_t *self);

/* "hatching", "running", "stopping" or "stopped". */
const char *run_state_name(const run_t *self, usec_t now);

/* Why it failed, or NULL. */
const char *run_trouble(const run_t *self);

/* Whether a stop just now would cut it short of a planned end. */
bool run_has_more_planned(const run_t *self);

const run_context_t *run_context(const run_t *self);
const bundle_t *run_bundle(const run_t *self);
double run_spawn_rate(const run_t *self);

/* These are only for one that has begun. */
results_t *run_results(const run_t *self);
void run_invalidate(run_t *self, const char *reason);
usec_t run_elapsed(const run_t *self, usec_t now); /* negative until its first users are due */
const schedule_t *run_schedule(const run_t *self);
json_t *run_summary(const run_t *self, usec_t now, bool brief);
json_t *run_outline(const run_t *self, usec_t now);
json_t *run_request(const run_t *self, const char *method, const char *name, usec_t now);
results_draft_t *run_draft(const run_t *self, usec_t now);

/* The summary's "hosts", or NULL before it begins. */
json_t *run_hosts(const run_t *self);
