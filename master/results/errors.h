/* What went wrong in a run: failed requests by their cause, and script errors. */
#pragma once

#include <jansson.h>

#include "common/stats/delta.h"
#include "master/results/results.h"

typedef struct problems problems_t;

problems_t *problems_new(size_t max_texts, usec_t started_utc);
void problems_destroy(problems_t **self);

/* Keeps script errors and the generator's failures, which spoil a run whenever they happen. */
void problems_reset(problems_t *self);

void problems_add(problems_t *self, const delta_t *delta, const results_delta_t *origin);

json_t *problems_errors_json(const problems_t *self);
json_t *problems_script_errors_json(const problems_t *self);

/* Appends the reasons why the run cannot be trusted. */
void problems_list_faults(const problems_t *self, json_t *faults);
