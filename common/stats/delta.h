/* One report of a worker's statistics, and its msgpack form (see docs/protocol-stats.md). A delta
 * owns its arrays, but not the bytes that its views and packed histograms point to. */
#pragma once

#include "common/base/error.h"
#include "common/stats/histogram.h"
#include "common/stats/traffic.h"

#define DELTA_MAX_BYTES ((size_t)8 << 20)
#define DELTA_MAX_AMOUNT 1e100
#define DELTA_MAX_SLOWEST 10

typedef enum {
    DELTA_REQUESTS,      /* delta_request_t */
    DELTA_STATUSES,      /* delta_status_t */
    DELTA_GROUPS,        /* delta_group_t */
    DELTA_STEPS,         /* delta_step_t */
    DELTA_TRANSACTIONS,  /* delta_metric_t */
    DELTA_TIMERS,        /* delta_metric_t */
    DELTA_COUNTERS,      /* delta_metric_t */
    DELTA_ERRORS,        /* delta_error_t */
    DELTA_SCRIPT_ERRORS, /* delta_script_error_t */
    DELTA_FAILED,        /* delta_sample_t */
    DELTA_SLOWEST,       /* delta_sample_t */
    DELTA_SAMPLES,       /* delta_sample_t */
    DELTA_SECTIONS,
} delta_section_t;

typedef struct {
    uint64_t group;
    view_t method, name;
    packed_histogram_t ok, failed, scheduled;
    packed_histogram_t failed_late; /* reported earlier as successes */
    traffic_t traffic;
} delta_request_t;

typedef struct {
    uint64_t request; /* an index into DELTA_REQUESTS */
    uint64_t status, count;
} delta_status_t;

typedef struct {
    uint64_t group, completed, interrupted, dropped;
    packed_histogram_t lateness; /* of each arrival that started */
} delta_group_t;

typedef struct {
    uint64_t class_index, step, passed, failed, skipped;
    packed_histogram_t durations;
} delta_step_t;

typedef struct {
    view_t name;
    packed_histogram_t durations; /* of a transaction or timer */
    uint64_t failures;            /* of a transaction */
    double amount;                /* of a counter */
} delta_metric_t;

typedef struct {
    failure_t kind;
    view_t method, name, message;
    uint64_t count;
} delta_error_t;

typedef struct {
    view_t message, traceback;
    uint64_t count;
} delta_script_error_t;

typedef struct {
    view_t method, name, url;
    usec_t started_at, latency;
    timings_t timings;
    uint64_t bytes_sent, bytes_received, status, user_id;
    failure_t failure;
    view_t message;
    view_t detail; /* in an example, the start of the reply; in DELTA_SAMPLES, the user's name */
} delta_sample_t;

typedef struct {
    GArray *sections[DELTA_SECTIONS];
} delta_t;

void delta_init(delta_t *self);
void delta_clear(delta_t *self);

static inline size_t delta_count(const delta_t *self, delta_section_t section)
{
    return self->sections[section]->len;
}

void *delta_at(const delta_t *self, delta_section_t section, size_t index);
void delta_append(delta_t *self, delta_section_t section, const void *record);

GBytes *delta_encode(const delta_t *self);

/* Fills an empty delta, which then points into `bytes`. Checks everything that can be checked
 * without the plan. */
bool delta_decode(delta_t *self, view_t bytes, GError **error);

/* Frees the bytes of every packed histogram, for a caller that made them with histogram_pack. */
void delta_free_histograms(delta_t *self);
