/* A row of figures for each stage of the groups that have stages: the summary's "stages". */
#pragma once

#include "master/load/group.h"
#include "master/results/results.h"

typedef struct stages stages_t;

/* Follows the results from now on. The plan, and the `staged` times of its groups, which the caller
 * keeps up to date, must outlive it. */
stages_t *stages_new(const plan_t *plan, const staged_time_t *staged, results_t *results);
void stages_destroy(stages_t **self);
