/* The figures of a set of requests: one name, one group, or all of them. Zeroed, it is empty. */
#pragma once

#include <jansson.h>

#include "master/results/series/details.h"

enum { ROW_RECENT_SECONDS = 16 };

typedef struct {
    int64_t second;
    uint64_t requests, failures;
    waiting_t waiting; /* at its end */
} row_second_t;

typedef struct {
    histogram_t ok, failed, scheduled;
    traffic_t traffic;
    uint64_t hung; /* of the interrupted */
    statuses_t statuses;
    row_second_t recent[ROW_RECENT_SECONDS];
} row_t;

/* The time that a summary covers, and how much it says. */
typedef struct {
    usec_t from, duration;
    int64_t settled_seconds;
    bool brief, complete;
    details_t *details; /* NULL if it is brief */
} summary_range_t;

void row_clear(row_t *self);

/* False if the request's late failures were left out, since their successes were never measured. */
bool row_add(row_t *self, const delta_request_t *request, int64_t second);
void row_add_waiting(row_t *self, waiting_t waiting, int64_t second);
void row_merge(row_t *self, const row_t *other);

/* What was unanswered at the end of a recent second. */
waiting_t row_waiting(const row_t *self, int64_t second);

/* Counts by status_label, in the order of the numbers. */
json_t *row_statuses_json(const statuses_t *statuses);

json_t *row_json(const row_t *self, const char *method, const char *name,
                 const summary_range_t *range);
