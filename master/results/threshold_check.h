/* Follows one threshold through a run: over the whole of it, or in each of its windows. */
#pragma once

#include "master/results/query.h"

typedef struct threshold_check threshold_check_t;

/* How many seconds the threshold's query has to keep. */
size_t threshold_check_seconds_needed(const threshold_t *threshold);

/* Measures from `from`, by a query with the threshold's filter. All must outlive the check. */
threshold_check_t *threshold_check_new(const threshold_t *threshold, const query_t *query,
                                       const results_config_t *config, usec_t from);
void threshold_check_destroy(threshold_check_t **self);

/* Call it after the query has settled that second. `load_end` is when the load winds down, or
 * NEVER. */
void threshold_check_settle(threshold_check_t *self, const settled_second_t *settled,
                            usec_t load_end);
void threshold_check_end(threshold_check_t *self, usec_t at);

/* Why the run should end now, or NULL. */
const char *threshold_check_abort_reason(const threshold_check_t *self);

json_t *threshold_check_json(const threshold_check_t *self, usec_t duration);

typedef struct {
    bool known, holds; /* what is not known does not hold */
    double value;
    uint64_t samples; /* that a latency or a share was taken over */
    char text[80];    /* the value with its unit, or why there is none */
} threshold_reading_t;

/* Judges the totals of one span of a query with the threshold's filter, as if they were a whole
 * run's, and whatever its window. Not for shortfall, which no totals hold. */
threshold_reading_t threshold_check_totals(const threshold_t *threshold, const query_t *query,
                                           const totals_t *totals, usec_t duration);
