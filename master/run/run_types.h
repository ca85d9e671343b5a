/* The types that the files of a run share with their callers. */
#pragma once

#include "master/report/outputs.h"
#include "master/workers/registry.h"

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
