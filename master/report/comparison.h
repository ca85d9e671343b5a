/* Two summaries side by side, and whether the second is a regression. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "common/base/clock.h"

typedef struct {
    const char *measure; /* a key of a latency distribution, such as "p95" */
    double tolerance;    /* the share by which latency or rate may worsen; negative: no verdict */
    double failure_rise; /* what may be added to a failure rate */
    usec_t noise;        /* a smaller rise in latency is never a regression */
} comparison_rules_t;

typedef struct {
    const char *path;
    const json_t *summary;
} compared_run_t;

/* Returns the exit status. */
int comparison_print(FILE *out, const compared_run_t *before, const compared_run_t *after,
                     const comparison_rules_t *rules);
