/* What a run is made from: its files, its settings, and the scenario that they give. */
#pragma once

#include "common/scenario/scenario.h"
#include "master/report/outputs.h"

typedef struct {
    bundle_t *bundle;
    settings_t *settings;
    scenario_t *scenario; /* NULL until it is loaded */
} run_source_t;

/* Lays the "name=value" `arguments`, which may be NULL, over `defaults`, and draws a seed. */
bool run_source_configure(run_source_t *self, const settings_t *defaults, char *const *arguments,
                          GError **error);

/* Reads the files from `path` unless it has a bundle, and checks that the outputs can be written.
 * This takes as long as the disk does. */
bool run_source_load(run_source_t *self, const char *path, const outputs_t *outputs,
                     GError **error);

void run_source_clear(run_source_t *self);
