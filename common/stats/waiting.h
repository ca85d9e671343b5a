/* The requests that are unanswered at one moment. Zeroed, there are none. */
#pragma once

#include <glib.h>

#include "common/base/clock.h"

typedef struct {
    uint64_t count;
    usec_t longest; /* since the oldest was sent */
} waiting_t;

static inline void waiting_merge(waiting_t *self, waiting_t other)
{
    self->count += other.count;
    self->longest = MAX(self->longest, other.longest);
}
