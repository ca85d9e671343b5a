/* Reads a series as spans that follow each other without a gap, from the start of the time
 * measured to its end. */
#pragma once

#include "master/results/series/series.h"

typedef struct {
    int64_t origin, seconds; /* as the store has them */
    usec_t from, until;
} spans_range_t;

typedef struct {
    /* Set these; a span is wider than `width` where its cell is. */
    const series_t *series;
    const spans_range_t *range;
    int64_t width;
    usec_t narrowest; /* a last span that would be narrower is joined to the one before */

    usec_t start, end;
    int64_t next_second;
    size_t next_cell;
    cell_sum_t sum; /* the caller may change it */
} spans_t;

/* Moves to the next span. After the last it frees the sum. */
bool spans_next(spans_t *self);
