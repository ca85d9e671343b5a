/* What happened over a stretch of time, for the series and for thresholds. Zeroed, it is empty. */
#pragma once

#include "common/stats/delta.h"

typedef struct {
    uint64_t failures, interrupted, bytes_received;
    uint64_t iterations, started, dropped;
    uint64_t records; /* how many went into it, so that a counter at 0 differs from no data */
    double amount;
} totals_counts_t;

typedef struct {
    totals_counts_t counts;
    histogram_t latency, scheduled;
} totals_t;

typedef struct {
    totals_counts_t counts;
    packed_histogram_t latency, scheduled;
} packed_totals_t;

void totals_clear(totals_t *self);
void totals_reset(totals_t *self);

void totals_add_request(totals_t *self, const delta_request_t *request);
void totals_add_group(totals_t *self, const delta_group_t *group);
void totals_add_metric(totals_t *self, const delta_metric_t *metric);
void totals_add_packed(totals_t *self, const packed_totals_t *packed);
void totals_merge(totals_t *self, const totals_t *other);

void packed_totals_add(packed_totals_t *self, const totals_t *totals);
void packed_totals_clear(packed_totals_t *self);
