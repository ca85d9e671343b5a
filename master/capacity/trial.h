/* What is measured at one load. Trials follow one another, and reuse the same queries. */
#pragma once

#include "master/capacity/span.h"
#include "master/results/threshold_check.h"
#include "master/verdict/verdict.h"

typedef struct {
    double load;
    int64_t first, seconds;
    int64_t lost_before; /* users that failures had ended when it set out for the load */
} trial_setup_t;

typedef struct {
    name_table_key_t key; /* group, name and method */
    totals_t totals;
    usec_t longest_wait;
    int64_t waited_in; /* the second at whose end that was */
} trial_request_t;

typedef struct {
    name_table_key_t key; /* kind, name, method and message */
    uint64_t count;
} trial_error_t;

typedef struct {
    const threshold_t *threshold;
    const query_t *query;
    totals_t totals;
    threshold_reading_t reading; /* so far; with a window, of the worst one */
    bool is_of_window;
    bool is_hopeless; /* it is missed however the rest of the trial goes */
} trial_threshold_t;

typedef struct {
    const plan_t *plan;
    uint32_t group;
    filter_t filter;
    const query_t *query;

    trial_setup_t setup;
    span_t span;
    trial_threshold_t *thresholds; /* for each of the plan's */
    name_table_t *requests, *errors;
    verdict_t *verdict;
    GArray *waiting; /* of double: requests unanswered at its start, and after each second */
    usec_t first_quickest, last_quickest; /* reply, in the first and the last second with any */

    int64_t busy_seconds; /* in which a worker was overloaded */
    health_t worst_health;
    uint64_t replies, inflated_replies, generator_errors;
} trial_t;

trial_t *trial_new(const plan_t *plan, results_t *results);
void trial_destroy(trial_t **self);

/* Forgets the last trial. */
void trial_begin(trial_t *self, trial_setup_t setup);

/* They pass over the seconds that are not the trial's. */
void trial_add(trial_t *self, const delta_t *delta, int64_t second);
void trial_settle(trial_t *self, const settled_second_t *settled);

/* Adds the requests that are overdue to the span, as the thresholds have them already. */
void trial_close(trial_t *self);

/* How many iterations of the group have begun and not ended. */
double trial_iterations_going(const trial_t *self);

/* The share of the planned users that was missing. */
double trial_shortfall(const trial_t *self);
