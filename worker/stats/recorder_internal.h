/* A recorder's tables, for the files that fill and empty them. */
#pragma once

#include "common/stats/name_table.h"
#include "worker/stats/examples.h"
#include "worker/stats/recorder.h"

enum { ENDINGS = 4 };

typedef struct {
    name_table_key_t key; /* name, method */
    recorder_row_t *rows; /* one for each group that uses the name */
} named_request_t;

struct recorder_row {
    const named_request_t *request;
    recorder_row_t *next;
    uint32_t group;
    bool changed;
    uint64_t failed_by_checks;
    traffic_t traffic;
    statuses_t statuses;
    histogram_t ok, failed, scheduled, failed_late, cut_off;
};

/* A group, step, check, transaction, timer, counter or error. Each uses the members that it needs.
 */
typedef struct recorder_entry {
    name_table_key_t key;
    bool changed;
    uint64_t counts[ENDINGS];
    uint64_t iterations; /* outlasts deltas */
    double amount;
    char *traceback;
    histogram_t durations;
} table_entry_t;

typedef enum {
    GROUPS,
    STEPS,
    TRANSACTIONS,
    TIMERS,
    COUNTERS,
    CHECKS,
    ERRORS,
    GENERATOR_ERRORS, /* kept apart, so that no number of other errors can hide them */
    SCRIPT_ERRORS,
    TABLES,
} table_id_t;

typedef struct {
    name_table_key_t key; /* the group and kind; name, method and text */
    uint64_t count;
} incident_entry_t;

enum { INCIDENT_KIND_BITS = 8 };

struct recorder {
    name_table_t *requests;
    name_table_t *tables[TABLES];
    name_table_t *incidents; /* since the last delta; NULL with none */
    histogram_t delay;
    uint64_t inflated, stale_samples;
    examples_t examples;
    bool keep_samples;
    size_t samples_size; /* about that of those that wait for a delta */
    bool has_more;
};
