/* What went wrong in a run: failed requests by their cause, and script errors. */
#pragma once

#include <jansson.h>

#include "common/stats/delta.h"
#include "master/results/inputs.h"

typedef struct errors errors_t;

errors_t *errors_new(size_t max_texts, usec_t started_utc);
void errors_destroy(errors_t **self);

/* Keeps script errors and the generator's failures, which spoil a run whenever they happen. */
void errors_reset(errors_t *self);

void errors_add(errors_t *self, const delta_t *delta, const results_delta_t *origin);

json_t *errors_json(const errors_t *self);
json_t *errors_of_scripts_json(const errors_t *self);

/* Appends the reasons why the run cannot be trusted. */
void errors_list_invalid_reasons(const errors_t *self, json_t *invalid_reasons);
