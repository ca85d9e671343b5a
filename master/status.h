/* The master's status, as `ctl status --json` prints it. */
#pragma once

#include "master/run/run.h"

/* `run` is the current or last one, or NULL. */
json_t *status_json(const registry_t *registry, const run_t *run, const char *state, usec_t now);

/* The load options that a start would use if it gave none. */
json_t *status_defaults(const settings_t *settings);

/* The values, as they were typed, of the options that the dashboard has fields for. Those that
 * `defaults` (or NULL) has too are left out, and one with a secret in it is null. */
json_t *status_options(const settings_t *settings, const settings_t *defaults);

/* The groups of the main phase, which --group can name: [{name, open_model}]. */
json_t *status_groups(const plan_t *plan);

/* {id, phase, options, groups} of a run that has begun. `defaults` are the master's settings. */
json_t *status_run(const run_t *run, const settings_t *defaults, usec_t now);
