/* The figures of one group over whole seconds: a trial, or a stage. Zero it to begin with. */
#pragma once

#include "master/results/results.h"

typedef struct {
    int64_t first, seconds;
    totals_t totals;
    usec_t user_time;
} span_t;

void span_clear(span_t *self);

/* Seconds are added in turn, from a query of the group's. */
void span_add_second(span_t *self, const query_t *query, int64_t second);

/* How long the group's users ran by this delta, added up. */
usec_t span_user_time_in(const delta_t *delta, uint32_t group);

/* Iterations a second that ended without a failure, or else the mean of the running users. */
double span_delivered(const span_t *self, bool of_rate);

/* Sets delivered, requests, rps, failure_rate, dropped, latency_ms and monitors. */
void span_describe(const span_t *self, bool of_rate, const results_t *results, json_t *row);
