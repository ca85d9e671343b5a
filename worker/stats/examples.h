/* Single requests on their way into a delta: a few examples and, for --samples, all of them. */
#pragma once

#include "common/stats/delta.h"

enum { MAX_FAILED_EXAMPLES = 5 };

/* Each array holds delta_sample_t, whose url, message and detail are in `texts`. */
typedef struct {
    GArray *failed, *slowest, *samples;
    size_t least_slow;  /* the index in `slowest` that goes first */
    usec_t slow_enough; /* the latency to beat */
    GStringChunk *texts;
} examples_t;

typedef struct {
    uint32_t group;
    view_t method, name; /* must last until examples_reset */
    const sample_t *sample;
    view_t url, detail;
} examples_entry_t;

void examples_init(examples_t *self);
void examples_clear(examples_t *self);

bool examples_wants(const examples_t *self, const sample_t *sample);
void examples_keep(examples_t *self, const examples_entry_t *entry);

/* Returns the most bytes that it adds to the delta. */
size_t examples_add_sample(examples_t *self, const examples_entry_t *entry);

void examples_reset(examples_t *self);
