/* Finds the secrets that were given with -e, as they are and in base64. */
#pragma once

#include "common/base/redact/spans.h"
#include "common/base/view.h"

typedef struct env_values env_values_t;

/* NULL if none of the "KEY=VALUE" entries is a secret. */
env_values_t *env_values_new(const GPtrArray *env);
void env_values_destroy(env_values_t **self);

/* The spans point into `self`. */
void env_values_find(const env_values_t *self, view_t text, GArray **spans);
