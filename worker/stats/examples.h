/* Single requests on their way into a delta: a few examples and, for --samples, all of them. */
#pragma once

#include "common/stats/delta.h"

enum { MAX_FAILED_EXAMPLES = 5 };

/* What has been kept of one row. Zeroed, it is nothing. */
typedef struct {
    uint64_t period;
    usec_t slowest; /* in that period */
    bool has_failed;
    uint64_t delta; /* for which `slowest_by_row` has its slowest at `place` */
    size_t place;
} examples_mark_t;

/* Each array holds delta_sample_t, whose url, message and detail are in `texts`. */
typedef struct {
    GArray *failed, *slowest, *samples;
    size_t least_slow;  /* the index in `slowest` that goes first */
    usec_t slow_enough; /* the latency to beat */
    GStringChunk *texts;

    /* Each row also gives its first failure and its slowest of each period. That is one delta, or
     * as many as keep these few. */
    GArray *failed_by_row, *slowest_by_row;
    uint64_t period, delta;
    size_t rows_in_period, deltas_in_period;
} examples_t;

typedef struct {
    uint32_t group;
    view_t method, name; /* must last until examples_reset */
    const sample_t *sample;
    view_t url, detail;
} examples_entry_t;

void examples_init(examples_t *self);
void examples_clear(examples_t *self);

bool examples_wants(const examples_t *self, const examples_mark_t *mark, const sample_t *sample);
void examples_keep(examples_t *self, examples_mark_t *mark, const examples_entry_t *entry);

/* Returns the most bytes that it adds to the delta. */
size_t examples_add_sample(examples_t *self, const examples_entry_t *entry);

/* Moves the rows' examples to `failed` and `slowest`, for a delta. */
void examples_gather(examples_t *self);

/* Once a delta has taken all of them. */
void examples_reset(examples_t *self);
