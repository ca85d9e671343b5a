/* How far a figure moved between two sides, and how far it moves by chance. Figures are on a scale
 * where noise adds, such as the logarithm of a latency, and higher is worse.
 *
 * Noise has three levels: samples, spans of time and runs. Each level adds whatever variance it
 * shows beyond that of the levels below it. */
#pragma once

#include "master/compare/figures/pairs.h"

enum { NOISE_MAX_SPANS = 20, NOISE_MIN_SPANS = 3, NOISE_MAX_FREEDOM = 60 };

typedef struct {
    double variance, freedom;
} spread_t;

/* What time adds to the noise of samples. */
typedef struct {
    spread_t of_both, of_earlier; /* the second is as if both sides were as steady as the earlier */
} over_time_t;

typedef struct {
    size_t runs;
    double mean, squares; /* of the runs' figures; the second is of their deviations */
    double sampling;      /* the sum of their variances, were samples independent */
    double samples;
    double tail; /* if the figure may rest on the slowest samples alone, their share */
    double spans[NOISE_MAX_SPANS], span_variances[NOISE_MAX_SPANS];
    double weights[NOISE_MAX_SPANS]; /* 0 for a span with no figure */
} observed_t;

void observed_add_run(observed_t *self, double figure, double variance, double samples);

/* Student's t by degrees of freedom: for one row, and corrected for the number of rows. */
typedef struct {
    double chance; /* of a false alarm, for each row */
    double single[NOISE_MAX_FREEDOM + 1], corrected[NOISE_MAX_FREEDOM + 1];
} confidence_t;

void confidence_init(confidence_t *self, size_t rows);

typedef struct {
    double low, high;           /* the 90% interval of the change */
    double sure_low, sure_high; /* the same, corrected for the number of rows */
    bool is_sustained;          /* a long part of the run is past the margin, beyond doubt */
    bool has_spans;
    over_time_t over_time;
} estimate_t;

/* `otherwise` stands in for the noise over time if too few spans have a figure on both sides. */
estimate_t noise_estimate(const observed_t sides[SIDES], over_time_t otherwise, double margin,
                          const confidence_t *confidence);
