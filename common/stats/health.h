/* How hard a worker is working. */
#pragma once

#include <stdbool.h>

#include "common/base/clock.h"

#define HEALTH_MAX_CPU_PERCENT 90
#define HEALTH_MAX_LOOP_LAG (100 * MILLISECOND)

typedef struct {
    double cpu_percent; /* of one core */
    usec_t loop_lag;    /* the longest that due work had to wait */
    int64_t memory_bytes;
    int64_t descriptors, descriptor_limit;
} health_t;

/* At either limit, a worker may fall behind with its load. */
static inline bool health_is_overloaded(const health_t *self)
{
    return self->cpu_percent >= HEALTH_MAX_CPU_PERCENT || self->loop_lag >= HEALTH_MAX_LOOP_LAG;
}
