/* What happened over a stretch of time, for the series and for thresholds. Zeroed, it is empty. */
#pragma once

#include "common/stats/delta.h"

typedef struct {
    uint64_t failures, interrupted, bytes_received;
    uint64_t iterations, started, dropped;
    uint64_t records; /* how many went into it, so that a counter at 0 differs from no data */
    double amount;
} tally_counts_t;

typedef struct {
    tally_counts_t counts;
    histogram_t latency, scheduled;
} tally_t;

typedef struct {
    tally_counts_t counts;
    packed_histogram_t latency, scheduled;
} packed_tally_t;

void tally_clear(tally_t *self);
void tally_reset(tally_t *self);

void tally_add_request(tally_t *self, const delta_request_t *request);
void tally_add_group(tally_t *self, const delta_group_t *group);
void tally_add_metric(tally_t *self, const delta_metric_t *metric);
void tally_add_packed(tally_t *self, const packed_tally_t *packed);
void tally_merge(tally_t *self, const tally_t *other);

void packed_tally_add(packed_tally_t *self, const tally_t *tally);
void packed_tally_clear(packed_tally_t *self);
