/* Which load to try next, from nothing but the trials so far. A load stands or falls by the
 * majority of its trials; the lowest that falls is the upper bound, and the highest beneath it that
 * stands is the lower. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double first, max;
    bool whole; /* loads are numbers of users */
} search_range_t;

typedef enum {
    TRIAL_CLIMB,
    TRIAL_DESCEND,
    TRIAL_BISECT,
    TRIAL_REPEAT,
    TRIAL_CONFIRM,
    TRIAL_RECOVER, /* a little under the lower bound, after a miss; it moves no bound */
} trial_kind_t;

typedef enum {
    TRIAL_PASSED,
    TRIAL_MISSED,
    TRIAL_LIMITED, /* by the generator, or by the cap on users */
    TRIAL_EMPTY,   /* no threshold had anything to judge */
    TRIAL_VOID,    /* it says nothing of its load */
} trial_result_t;

/* Whether the load was too much, so that the target has to recover. */
static inline bool trial_is_setback(trial_result_t result)
{
    return result == TRIAL_MISSED || result == TRIAL_LIMITED;
}

typedef struct {
    trial_kind_t kind;
    double load;
    trial_result_t result;
} search_trial_t;

typedef enum {
    SEARCH_GOING,
    SEARCH_FOUND,
    SEARCH_AT_MAX,
    SEARCH_AT_GENERATOR,
    SEARCH_BELOW_MINIMUM,
    SEARCH_NOT_RECOVERED,
    SEARCH_INCONSISTENT,
    SEARCH_NO_DATA,
} search_state_t;

typedef struct {
    search_state_t state;
    double lower, upper; /* 0 while there is none */

    /* The next trial, while it is going. */
    trial_kind_t kind;
    double load;
    unsigned setbacks; /* misses since a load last passed, other than to show recovery */
} search_step_t;

search_step_t search_next(const search_range_t *range, const search_trial_t *trials, size_t count);
