/* A limit that a run must keep, such as "p95 < 300ms". */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/plan/filter.h"
#include "common/plan/monitor.h"

typedef enum {
    MEASURE_PERCENTILE,
    MEASURE_MEAN,
    MEASURE_MAX,
    MEASURE_FAILURE_RATE,
    MEASURE_ITERATION_FAILURE_RATE,
    MEASURE_SHORTFALL,
    MEASURE_RPS,
    MEASURE_COUNT,
    MEASURE_DROPPED,
    MEASURE_CAPACITY, /* what --find finds */
} measure_t;

typedef struct {
    char *expression;
    measure_t measure;
    double percentile;
    enum { COMPARE_BELOW, COMPARE_AT_MOST, COMPARE_ABOVE, COMPARE_AT_LEAST } comparison;
    double limit;        /* milliseconds for a latency, a fraction for a share */
    bool has_no_unit;    /* a limit on mean or max that only a gauge or monitor can be held to */
    monitor_unit_t unit; /* of such a limit; any but MONITOR_LEVEL is for a monitor alone */
    filter_t filter;
    usec_t window; /* 0: the whole run */
    bool abort;
} threshold_t;

/* Fills `self` from an expression. Options may follow it, as --threshold needs them to:
 * "p95 < 300ms, request=/items, window=10s, abort". */
bool threshold_parse(threshold_t *self, const char *text, GError **error);

/* The same, with the scopes of `scopes` in place of those in the text. */
bool threshold_parse_scoped(threshold_t *self, const char *text, const filter_t *scopes,
                            GError **error);

/* Checks that the options, which the caller may have set, suit the measure and each other. */
bool threshold_check(const threshold_t *self, GError **error);

threshold_t threshold_copy(const threshold_t *self);
void threshold_clear(threshold_t *self);

bool threshold_is_latency(const threshold_t *self);
bool threshold_is_share(const threshold_t *self);

/* Whether it limits the value from above, with < or <=. */
bool threshold_is_ceiling(const threshold_t *self);

bool threshold_holds(const threshold_t *self, double value);

/* The expression with its options, safe to print. The caller frees it. */
char *threshold_label(const threshold_t *self);
