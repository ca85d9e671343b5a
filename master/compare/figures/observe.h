/* A row's figures in each run and each span of time, on the scales that noise.h takes. */
#pragma once

#include "master/compare/figures/noise.h"

/* Whether every run has blocks for the row. If not, the total's spans come from the time series,
 * and other rows have none. */
bool observe_has_blocks(const pair_t *pair);

/* The logarithm of a measure of latency. */
void observe_latency(const pair_t *pair, const char *measure, observed_t sides[SIDES]);

/* The angle whose squared sine is the failure rate, whose variance depends on the count alone. */
void observe_failures(const pair_t *pair, observed_t sides[SIDES]);

/* The negated logarithm of the total's rate. */
void observe_rate(const pair_t *total, observed_t sides[SIDES]);
