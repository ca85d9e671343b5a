/* What happened over a stretch of time, for the series and for thresholds. Zeroed, it is empty. */
#pragma once

#include "common/plan/filter.h"
#include "common/stats/delta.h"

typedef struct {
    uint64_t count, failures; /* of finished requests, or else of checks, steps or a metric */
    uint64_t hung, bytes_received;
    uint64_t iterations, started, dropped;
    uint64_t attempts, failed_attempts; /* iterations, and the hooks that u:fail ended */
    /* How many records went into it, so that a counter at 0 differs from no data. */
    uint64_t records, arrival_records;
    uint64_t closed; /* streams */
    /* Added up over the ends of its seconds, so that of one second is how things then stood. */
    waiting_t waiting;
    double amount;
    level_t level;
} totals_counts_t;

typedef struct {
    totals_counts_t counts;
    histogram_t latency;
    histogram_t scheduled; /* see scheduled.h; it also has the requests that hung */
} totals_t;

typedef struct {
    totals_counts_t counts;
    packed_histogram_t latency, scheduled;
} packed_totals_t;

void totals_clear(totals_t *self);
void totals_reset(totals_t *self);

void totals_add_request(totals_t *self, const delta_request_t *request);
void totals_add_hung(totals_t *self, const packed_histogram_t *waits);
void totals_add_group(totals_t *self, const delta_group_t *group);
void totals_add_metric(totals_t *self, const delta_metric_t *metric);
void totals_add_stream(totals_t *self, const delta_stream_t *stream, filter_of_t of);
void totals_add_check(totals_t *self, const delta_check_t *check);
void totals_add_step(totals_t *self, const delta_step_t *step);
void totals_add_packed(totals_t *self, const packed_totals_t *packed);
void totals_merge(totals_t *self, const totals_t *other);

/* The latencies that thresholds judge. */
static inline const histogram_t *totals_judged(const totals_t *self)
{
    return self->scheduled.count > 0 ? &self->scheduled : &self->latency;
}

void packed_totals_add(packed_totals_t *self, const totals_t *totals);
void packed_totals_clear(packed_totals_t *self);
