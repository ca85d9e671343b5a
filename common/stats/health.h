/* How hard a worker is working. Past its limits, the latencies it reports are its own. */
#pragma once

#include "common/base/clock.h"

typedef struct {
    double cpu_percent; /* of one core */
    usec_t loop_lag;    /* the longest that due work had to wait */
    int64_t memory_bytes;
    int64_t descriptors, descriptor_limit;
} health_t;
