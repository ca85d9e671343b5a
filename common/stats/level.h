/* The values that a gauge was set to. A zeroed one is empty. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t count;
    double last, min, max, sum;
} level_t;

static inline void level_merge(level_t *self, const level_t *later)
{
    if (later->count == 0)
        return;
    self->min = self->count > 0 ? MIN(self->min, later->min) : later->min;
    self->max = self->count > 0 ? MAX(self->max, later->max) : later->max;
    self->last = later->last;
    self->sum += later->sum;
    self->count += later->count;
}

/* It must not be empty. */
static inline double level_mean(const level_t *self)
{
    return CLAMP(self->sum / (double)self->count, self->min, self->max);
}
