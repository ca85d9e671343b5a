/* A few whole requests from a run: the first to fail in each way, and the slowest. */
#pragma once

#include <jansson.h>

#include "common/stats/delta.h"

/* The summary's "examples", with none yet. */
json_t *examples_new(void);

void examples_add(json_t *examples, const delta_t *delta, const char *worker, usec_t started_utc);

/* Those of one row, in the same shape. */
json_t *examples_of_request(const json_t *examples, const char *method, const char *name);
