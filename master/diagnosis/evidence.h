/* What a diagnosis is drawn from besides the summary: each group's and each name's figures, in
 * slices of time that all have one width. A brief summary has too little of the past for that. */
#pragma once

#include <jansson.h>

#include "common/plan/plan.h"
#include "common/stats/delta.h"

/* Each is a sum, so a level such as FIGURE_WAITING is counted once for every second. */
typedef enum {
    FIGURE_SECONDS,
    FIGURE_REQUESTS,
    FIGURE_FAILURES, /* of requests and of streams */
    FIGURE_LATENCY_MS,
    FIGURE_QUEUED_MS, /* for a pooled connection or an HTTP/2 stream */
    FIGURE_WAITING,
    FIGURE_ARRIVALS,
    FIGURE_DROPPED,
    FIGURE_ITERATIONS,
    FIGURE_FAILED_ITERATIONS,
    FIGURE_USER_SECONDS,
    FIGURE_WAITING_USER_SECONDS,
    FIGURE_OPEN_STREAMS,
    FIGURE_MESSAGES,
    FIGURES,
} figure_t;

typedef struct {
    double of[FIGURES];
} slice_t;

void slice_add(slice_t *self, const slice_t *other);

/* The figure for each second of the slice. */
double slice_level(const slice_t *self, figure_t figure);

/* Single precision, since there may be half a million. */
typedef struct {
    float count, sum_ms, min_ms; /* of the successes */
    float failures, waiting, longest_wait_ms;
} trend_slice_t;

typedef enum {
    TREND_REQUEST,
    TREND_FIRST_MESSAGE,
    TREND_GAP,
    TREND_ALL_REQUESTS, /* of a stored summary, which has none for each name */
    TREND_KINDS,
} trend_kind_t;

enum { TREND_OPEN_SECONDS = 4 };

/* One time of one name in one group. */
typedef struct {
    name_table_key_t key; /* the group and kind; name, method or protocol */
    trend_kind_t kind;
    GArray *slices; /* of trend_slice_t, up to the last that has anything */
    struct {
        int64_t second;
        waiting_t waiting;
    } latest[TREND_OPEN_SECONDS];
} trend_t;

typedef struct {
    GArray *slices;  /* of slice_t, one for each of the evidence's */
    GArray *seconds; /* of slice_t, from the evidence's `recent_from` on */
    GPtrArray *trends;
} group_evidence_t;

typedef struct {
    double from_s, width_s; /* of the first slice */
    int64_t recent_from, settled_until;
    bool is_stored; /* so nothing is known of what was unanswered, or of requests in parallel */
    size_t group_count;
    group_evidence_t *groups;
    name_table_t *trends;
    name_table_t *firsts; /* each request's first replies, even from before the time measured */
} evidence_t;

/* Times are counted from the start of the run. */
evidence_t *evidence_new(size_t group_count, usec_t measured_from);
void evidence_destroy(evidence_t **self);

/* The delta's groups must be among the evidence's. */
void evidence_add(evidence_t *self, const delta_t *delta, int64_t second);

/* For every delta, measured or not: a queue may fill during a warm-up, or before a reset. */
void evidence_note_firsts(evidence_t *self, const delta_t *delta, int64_t second);

/* Takes those over from the evidence that this one replaces, and destroys that. */
void evidence_succeed(evidence_t *self, evidence_t **earlier);

/* The quickest success of the trend's first second, if that was not measured; or INFINITY. */
double evidence_earlier_ms(const evidence_t *self, const trend_t *trend);

/* Seconds are settled in turn. */
void evidence_settle(evidence_t *self, int64_t second);

/* As much as a summary that has no diagnosis tells. */
evidence_t *evidence_of_summary(const json_t *summary);

/* When a slice begins. */
double evidence_time_s(const evidence_t *self, size_t slice);

/* NULL once there are too many. */
trend_t *evidence_trend(evidence_t *self, uint64_t group, trend_kind_t kind, view_t method,
                        view_t name);

/* Zeroed past the trend's end. */
trend_slice_t trend_at(const trend_t *self, size_t index);

/* What was unanswered at the end of one of the latest seconds. */
waiting_t trend_waiting(const trend_t *self, int64_t second);
