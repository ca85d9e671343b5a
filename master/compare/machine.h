/* What a machine's other work does to quick replies. It differs from run to run, so the noise
 * within one or two runs does not show it. */
#pragma once

#include "master/compare/figures/pairs.h"
#include "master/compare/limits.h"

/* Whether the row is so quick on both sides, and neither --noise nor enough runs say how noisy. */
bool machine_may_sway(const pair_t *pair, const comparison_limits_t *limits);

/* Whether it could then have moved a latency, in milliseconds, or the total's rate that far. */
bool machine_explains_latency(double before, double after);
bool machine_explains_rate(const pair_t *total, double before, double after);
