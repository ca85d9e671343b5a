/* One run, from sending its scenario to its last results. Times are on the master's clock. */
#pragma once

#include "master/run/collector.h"

typedef struct run run_t;

typedef enum {
    RUN_PREPARING, /* the workers are loading the scenario */
    RUN_FAILED,    /* it never began; see run_trouble */
    RUN_GOING,
    RUN_FINISHING, /* the last results are on their way */
    RUN_OVER,
} run_state_t;

typedef struct {
    int64_t id;
    const registry_t *registry;
    const outputs_t *outputs;
    usec_t utc_offset;
} run_config_t;

/* Takes over the bundle and the settings, even if it fails. Enlists every available worker. */
run_t *run_new(const run_config_t *config, bundle_t *bundle, settings_t *settings, usec_t now,
               GError **error);
void run_destroy(run_t **self);

void run_add_worker(run_t *self, worker_entry_t *worker, usec_t now);
void run_lose(run_t *self, worker_entry_t *worker, usec_t now);
void run_forget(run_t *self, worker_entry_t *worker, usec_t now);

/* Fails on a report that has no place in this run just now. */
bool run_receive(run_t *self, worker_entry_t *worker, const message_t *report, usec_t now,
                 GError **error);
void run_tick(run_t *self, usec_t now);

/* Changes the users, rate or length of a run that is going, by "name=value" load options. */
bool run_change(run_t *self, char *const *arguments, usec_t now, GError **error);

/* `reason` is recorded as an event. Only a second stop ends a teardown. A halt cuts the users off,
 * without on_stop or teardown. */
void run_stop(run_t *self, const char *reason, usec_t now);
void run_halt(run_t *self, const char *reason, usec_t now);
void run_reset(run_t *self, usec_t now);

run_state_t run_state(const run_t *self);

/* "hatching", "running", "stopping" or "stopped". */
const char *run_state_name(const run_t *self, usec_t now);

/* Why it failed, or why its samples are incomplete; else NULL. */
const char *run_trouble(const run_t *self);

/* Whether a stop just now would cut it short of a planned end. */
bool run_has_more_planned(const run_t *self);

const run_context_t *run_context(const run_t *self);
const bundle_t *run_bundle(const run_t *self);
double run_spawn_rate(const run_t *self);

/* Only once it has begun. */
json_t *run_summary(const run_t *self, usec_t now, bool brief);
