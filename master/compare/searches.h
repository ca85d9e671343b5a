/* Compares the capacities that runs with --find found. */
#pragma once

#include "master/compare/figures/pairs.h"
#include "master/compare/limits.h"

/* Whether every run searched, and for the same thing. */
bool searches_are_comparable(json_t *const summaries[SIDES]);

/* A row of the comparison. */
json_t *searches_judge(json_t *const summaries[SIDES], const comparison_limits_t *limits);
