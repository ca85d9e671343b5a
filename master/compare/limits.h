/* How much worse a later run may be. */
#pragma once

#include <stdbool.h>

#include "common/base/clock.h"

typedef struct {
    const char *measure; /* "mean", "max" or a percentile of a brief summary, such as "p95" */
    double tolerance;    /* the share by which a latency, the rate or the capacity may worsen */
    double failure_rise; /* what may be added to a failure rate */
    usec_t noise;        /* a smaller rise in latency is never a regression */
    bool allows_gone;
    bool gates; /* the verdict decides an exit status, so it reads PASS or FAIL */
} comparison_limits_t;

/* Added to a limit, so that a change of exactly that much is within it. */
#define LIMIT_ROUNDING 1e-9

#define COMPARISON_DEFAULT_LIMITS                                                                  \
    ((comparison_limits_t){.measure = "p95", .tolerance = 0.1, .failure_rise = 0.01})
