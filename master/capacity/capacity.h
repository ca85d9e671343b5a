/* A search for the highest load at which the thresholds hold. It follows a run's results second by
 * second, steers the group that was handed to it, and adds "capacity" to the summary. */
#pragma once

#include "master/load/controller.h"
#include "master/results/results.h"

typedef struct capacity capacity_t;

/* The plan has a search. All arguments must outlive it; `shortfalls` has one for each group. */
capacity_t *capacity_new(const plan_t *plan, const settings_t *settings,
                         const shortfall_t *shortfalls, results_t *results);
void capacity_destroy(capacity_t **self);

controller_t capacity_controller(capacity_t *self);

/* Whether it has its answer, or was stopped. */
bool capacity_is_over(const capacity_t *self);

/* The run is ending. A search that is still going keeps its trials, and judges no more. */
void capacity_stop(capacity_t *self);
