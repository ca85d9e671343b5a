/* Single requests on their way into a delta: a few examples and, for --samples, all of them. */
#pragma once

#include "common/stats/delta.h"

enum { JOURNAL_FAILED = 5 };

/* Each array holds delta_sample_t, whose url, message and detail are in `texts`. */
typedef struct {
    GArray *failed, *slowest, *samples;
    size_t least_slow;  /* the index in `slowest` that goes first */
    usec_t slow_enough; /* the latency to beat */
    GStringChunk *texts;
} journal_t;

typedef struct {
    view_t method, name; /* must last until journal_reset */
    const sample_t *sample;
    view_t url, detail;
} journal_entry_t;

void journal_init(journal_t *self);
void journal_clear(journal_t *self);

bool journal_wants_example(const journal_t *self, const sample_t *sample);
void journal_add_example(journal_t *self, const journal_entry_t *entry);

/* Returns the most bytes that it adds to the delta. */
size_t journal_add_sample(journal_t *self, const journal_entry_t *entry);

/* The delta points into the journal until journal_reset. */
void journal_fill(const journal_t *self, delta_t *delta, usec_t run_start);
void journal_reset(journal_t *self);
