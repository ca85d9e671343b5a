/* A few whole requests from a run: the slowest of all, and for each name its failures and its
 * slowest, spread over the run. */
#pragma once

#include <jansson.h>

#include "master/results/inputs.h"

typedef struct examples examples_t;

/* The configuration's plan must outlive them. */
examples_t *examples_new(const results_config_t *config);
void examples_destroy(examples_t **self);

void examples_add(examples_t *self, const delta_t *delta, const char *worker);

/* The summary's "examples", in which names have fewer each the more of them there are. */
json_t *examples_json(const examples_t *self);

/* All that are kept of one name, in the same shape. */
json_t *examples_of_request(const examples_t *self, const char *method, const char *name);
