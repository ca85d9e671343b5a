/* What one name did in a span of seconds. Zeroed, it is empty. */
#pragma once

#include "common/stats/delta.h"
#include "master/results/series/histogram_list.h"

/* A cell's times, unless they are a stream's. Those of requests that waited are kept apart, so that
 * the others need not be stored twice. */
enum { CELL_PROMPT, CELL_WAITED, CELL_SCHEDULED, CELL_TIMES };
G_STATIC_ASSERT((int)CELL_TIMES == (int)STREAM_TIMES);

typedef struct {
    uint64_t failures, bytes_received;
    uint64_t opened, sent;
    int64_t open_second; /* the latest in which a stream was reported */
    uint64_t open;       /* at the end of that */
} cell_counts_t;

typedef struct {
    int64_t start, width; /* in seconds from the first that is measured */
    cell_counts_t counts;
    histogram_list_t *times[CELL_TIMES];
} cell_t;

typedef struct {
    cell_counts_t counts;
    histogram_t times[CELL_TIMES];
} cell_sum_t;

void cell_clear(cell_t *self);
size_t cell_bytes(const cell_t *self);

void cell_counts_add(cell_counts_t *self, const cell_counts_t *other);

void cell_sum_add(cell_sum_t *self, const cell_t *cell);
void cell_sum_reset(cell_sum_t *self);
void cell_sum_clear(cell_sum_t *self);
