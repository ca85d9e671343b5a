/* Tells a real difference in a trend's times from its noise. Each slice counts once, by the
 * logarithm of its mean: requests that are close in time are not independent, and one very slow
 * reply then moves little. */
#pragma once

#include "master/diagnosis/evidence.h"

/* The slices from `from` up to but not including `until`. */
typedef struct {
    size_t from, until;
} interval_t;

/* The middle one of the means, or of the least times, of the slices that have any; or 0. */
double trend_typical_ms(const trend_t *trend, interval_t span);
double trend_typical_least_ms(const trend_t *trend, interval_t span);

/* Whether the second is enough longer than the first to be worth telling. */
bool is_much_slower(double quick_ms, double slow_ms);

/* For two spans that were chosen without looking at the trend. */
bool trend_is_slower_in(const trend_t *trend, interval_t quick, interval_t slow);

typedef struct {
    const trend_t *trend;
    interval_t slow;
    bool began, ended; /* whether it was quicker before that span, and after it */
    double quick_ms, slow_ms;
} change_t;

/* Looks in the first `slice_count` slices for one span that stands out as slow. The more trends are
 * searched, the more it takes. */
bool change_find(change_t *self, const trend_t *trend, size_t slice_count, size_t trend_count);
