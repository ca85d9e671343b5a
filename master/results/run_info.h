/* The part of the summary that says what was run, and how. */
#pragma once

#include <jansson.h>

#include "master/results/inputs.h"

/* Sets scenario, run_id, seed, started_at, the planned figures, open_model and settings. */
void run_info_describe(const results_config_t *config, usec_t planned_duration, json_t *summary);
