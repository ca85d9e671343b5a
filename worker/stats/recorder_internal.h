/* A recorder's tables, for the files that fill and empty them. */
#pragma once

#include "common/stats/name_table.h"
#include "worker/stats/examples.h"
#include "worker/stats/status_times.h"
#include "worker/stats/stream_rows.h"
#include "worker/stats/unanswered.h"

enum { ENDINGS = 4 };

typedef struct {
    name_table_key_t key; /* name, method */
    recorder_row_t *rows; /* one for each group that uses the name */
    GHashTable *by_group; /* the same, once there are several */
} named_request_t;

/* A number of users, and the time that they have spent since it was last taken. */
typedef struct {
    int64_t count;
    usec_t changed_at, time;
} headcount_t;

typedef struct {
    name_table_key_t key; /* the group */
    headcount_t running, waiting;
    delta_users_t noted; /* until a delta takes it */
} group_users_t;

struct recorder_row {
    const named_request_t *request;
    recorder_row_t *next;
    uint32_t group;
    bool changed;
    uint8_t failures_in_a_row;
    group_users_t *users;
    TAILQ_HEAD(, unanswered) unanswered; /* the oldest first */
    uint64_t unanswered_count;
    waiting_t noted; /* until a delta takes it */
    examples_mark_t examples;
    uint64_t failed_by_checks;
    traffic_t traffic;
    statuses_t statuses;
    status_times_t *status_times;
    histogram_t ok, failed, scheduled, failed_late, cut_off, held, held_to_end;
};

typedef struct {
    name_table_key_t key; /* name, protocol */
    stream_row_t *rows;   /* one for each group that uses the name */
} named_stream_t;

extern const name_table_type_t named_stream_type;

struct stream_row {
    recorder_t *recorder;
    const named_stream_t *stream;
    stream_row_t *next;
    uint32_t group;
    uint64_t open; /* outlasts deltas */
    uint64_t peak_open;
    stream_counts_t counts;
    statuses_t close_codes;
    histogram_t times[STREAM_TIMES], cut_off, held;
};

/* A group, step, check, metric or error. Each uses the members that it needs. */
typedef struct recorder_entry {
    name_table_key_t key;
    bool changed;
    uint64_t counts[ENDINGS];
    uint64_t iterations; /* outlasts deltas */
    double amount;
    level_t level;
    char *traceback;
    histogram_t durations, cut_off;
} table_entry_t;

typedef enum {
    GROUPS,
    STEPS,
    TRANSACTIONS,
    TIMERS,
    COUNTERS,
    GAUGES,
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
    name_table_t *requests, *streams, *users;
    name_table_t *tables[TABLES];
    name_table_t *incidents; /* since the last delta; NULL with none */
    histogram_t delay;
    uint64_t inflated, stale_samples;
    examples_t examples;
    bool keep_samples;
    size_t samples_size; /* about that of those that wait for a delta */
    bool has_more;
};

group_users_t *recorder_group_users(recorder_t *self, uint32_t group);

/* `named` is the key of a request or a stream. `message` may be NULL. */
void recorder_count_error(recorder_t *self, const name_table_key_t *named, failure_t kind,
                          const char *message);

/* `named` is the key of the request or stream that was checked. */
void recorder_count_failed_check(recorder_t *self, recorder_check_t *check, incident_kind_t kind,
                                 uint32_t group, name_table_key_t named);
