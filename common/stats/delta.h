/* One report of a worker's statistics, and its msgpack form (see docs/protocol-stats.md). A delta
 * owns its arrays, but not the bytes that its views and packed histograms point to. */
#pragma once

#include "common/base/error.h"
#include "common/stats/histogram.h"
#include "common/stats/level.h"
#include "common/stats/traffic.h"
#include "common/stats/waiting.h"

#define DELTA_MAX_BYTES ((size_t)8 << 20)
#define DELTA_MAX_AMOUNT 1e100
#define DELTA_MAX_SLOWEST 10
/* A request that was cut off after no longer than this has not hung. */
#define DELTA_SHORTEST_HANG SECOND

typedef enum {
    DELTA_REQUESTS,      /* delta_request_t */
    DELTA_STATUSES,      /* delta_status_t */
    DELTA_WAITING,       /* delta_waiting_t */
    DELTA_USERS,         /* delta_users_t */
    DELTA_STATUS_TIMES,  /* delta_status_times_t */
    DELTA_STREAMS,       /* delta_stream_t */
    DELTA_CLOSE_CODES,   /* delta_status_t */
    DELTA_GROUPS,        /* delta_group_t */
    DELTA_STEPS,         /* delta_step_t */
    DELTA_TRANSACTIONS,  /* delta_metric_t */
    DELTA_TIMERS,        /* delta_metric_t */
    DELTA_COUNTERS,      /* delta_metric_t */
    DELTA_GAUGES,        /* delta_metric_t */
    DELTA_CHECKS,        /* delta_check_t */
    DELTA_INCIDENTS,     /* delta_incident_t */
    DELTA_WORKER,        /* delta_worker_t */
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
    packed_histogram_t ok, failed;
    packed_histogram_t scheduled;   /* of all of those, or of none; see scheduled.h */
    packed_histogram_t failed_late; /* reported earlier as successes */
    packed_histogram_t cut_off; /* how long the interrupted ones that may have hung had waited */
    packed_histogram_t held;    /* users' waits for those that failed, each moment of a user once */
    packed_histogram_t held_to_end; /* likewise, for those that were cut off */
    uint64_t failed_by_checks;      /* of `failed` and `failed_late` */
    traffic_t traffic;
} delta_request_t;

typedef struct {
    uint64_t request; /* an index into DELTA_REQUESTS, or for a close code DELTA_STREAMS */
    uint64_t status, count;
} delta_status_t;

/* A request record has one for each of its statuses but one, whose latencies are all the rest. */
typedef struct {
    uint64_t request, status;
    packed_histogram_t latencies;
} delta_status_times_t;

/* Only at the end of a second, so that the records of one second add up. */
typedef struct {
    uint64_t group;
    view_t method, name;
    waiting_t waiting;
} delta_waiting_t;

/* Likewise. The times are sums over the group's users, since the last such record. */
typedef struct {
    uint64_t group;
    usec_t running, waiting; /* the second is with at least one request unanswered */
} delta_users_t;

typedef enum { STREAM_FIRST_MESSAGE, STREAM_GAP, STREAM_DURATION, STREAM_TIMES } stream_time_t;

typedef struct {
    uint64_t opened, failed, sent, bytes_sent, bytes_received;
} stream_counts_t;

typedef struct {
    uint64_t group;
    view_t protocol, name;
    stream_counts_t counts;
    uint64_t peak_open; /* on this worker, since its last delta */
    packed_histogram_t times[STREAM_TIMES];
    uint64_t open;              /* on this worker, as the delta was taken */
    packed_histogram_t cut_off; /* silences in which a user was cut off, and that may be hangs */
    packed_histogram_t held;    /* users' waits that ended in its failure */
} delta_stream_t;

/* Each message is either a stream's first, or ends a gap. */
static inline uint64_t delta_stream_received(const delta_stream_t *self)
{
    return self->times[STREAM_FIRST_MESSAGE].count + self->times[STREAM_GAP].count;
}

typedef struct {
    uint64_t group, completed, interrupted, dropped;
    packed_histogram_t lateness; /* of each arrival that started */
    uint64_t failed;             /* of the completed and the interrupted */
} delta_group_t;

typedef struct {
    uint64_t class_index, step, passed, failed, skipped;
    packed_histogram_t durations;
    packed_histogram_t cut_off; /* the times so far of those with a request that may have hung */
} delta_step_t;

typedef struct {
    view_t name;
    packed_histogram_t durations; /* of a transaction or timer */
    uint64_t failures;            /* of a transaction */
    double amount;                /* of a counter */
    level_t level;                /* of a gauge */
    packed_histogram_t cut_off;   /* of a transaction, as of a step */
} delta_metric_t;

typedef struct {
    view_t label;
    uint64_t passed, failed;
} delta_check_t;

/* What bears on the verdict, and cannot be told from the other sections. */
typedef enum {
    INCIDENT_CHECK,        /* a check failed; the text is its label */
    INCIDENT_ITERATION,    /* an iteration failed, though none of its requests did */
    INCIDENT_ON_START,     /* u:fail there, likewise */
    INCIDENT_HOOK,         /* u:fail in on_stop or a wait function, likewise */
    INCIDENT_NO_ROW,       /* a data file had no row for a user */
    INCIDENT_LAST_ROW,     /* the same, as the scenario's when_empty foresaw */
    INCIDENT_STREAM_CHECK, /* a check failed on a stream or its message */
    INCIDENT_KINDS,
} incident_kind_t;

typedef struct {
    uint64_t kind, group;
    view_t method, name; /* of the request, if it is about one */
    view_t text;
    uint64_t count;
} delta_incident_t;

typedef struct {
    packed_histogram_t delay; /* between each reply's arrival and its reading */
    uint64_t inflated;        /* latencies of which much may be the worker's own delay */
    uint64_t stale_samples;   /* requests that failed after DELTA_SAMPLES had them as successes */
} delta_worker_t;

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
    uint64_t bytes_sent, bytes_received, status, user_id, group;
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

/* Adds the scheduled latency of each of the record's requests, whether or not any waited. */
void delta_add_scheduled(const delta_request_t *request, histogram_t *scheduled);

/* No less than what a record adds to the encoded delta. */
size_t delta_record_size(delta_section_t section, const void *record);

GBytes *delta_encode(const delta_t *self);

/* Fills an empty delta, which then points into `bytes`. Checks everything that can be checked
 * without the plan. */
bool delta_decode(delta_t *self, view_t bytes, GError **error);

/* Frees the bytes of every packed histogram, for a caller that made them with histogram_pack. */
void delta_free_histograms(delta_t *self);
