/* One run, from sending its scenario to its last results. Times are on the master's clock. */
#pragma once

#include "common/plan/bundle.h"
#include "master/load/group.h"
#include "master/run/run_types.h"
#include "master/verdict/ending.h"

/* Takes over the bundle and the settings, even if it fails. Every available worker joins. */
run_t *run_new(const run_config_t *config, bundle_t *bundle, settings_t *settings, usec_t now,
               GError **error);
void run_destroy(run_t **self);

void run_tick(run_t *self, usec_t now);

/* Changes the users, rate or length of a run that is going, by "name=value" load options. */
bool run_change(run_t *self, char *const *arguments, usec_t now, GError **error);

/* The reason is recorded as an event. Only a second stop ends a teardown. A halt cuts the users
 * off, without on_stop or teardown. */
void run_stop(run_t *self, const stop_t *stop, usec_t now);
void run_halt(run_t *self, const stop_t *stop, usec_t now);
void run_reset(run_t *self, usec_t now);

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
void run_invalidate(run_t *self, const char *reason);
json_t *run_summary(const run_t *self, usec_t now, bool brief);
