/* What a set of requests adds up to, apart from their latencies. A zeroed one is empty. */
#pragma once

#include <glib.h>

#include "common/stats/sample.h"
#include "common/stats/status.h"

typedef struct {
    uint64_t interrupted, bytes_sent, bytes_received, connections, resent;
    uint64_t timings[TIMING_COUNT]; /* sums */
} traffic_t;

typedef struct {
    int status;
    uint64_t count;
} status_count_t;

typedef struct {
    status_count_t *items; /* in the order first seen */
    size_t count;
} statuses_t;

void traffic_record(traffic_t *self, const sample_t *sample);
void traffic_merge(traffic_t *self, const traffic_t *other);

void statuses_add(statuses_t *self, int status, uint64_t count);
void statuses_clear(statuses_t *self);
