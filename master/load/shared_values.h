/* What setup users wrote to throng.shared. Each value stays the text that a worker sent, since a
 * JSON parser would round long numbers. */
#pragma once

#include "common/base/error.h"

typedef struct shared_values shared_values_t;

shared_values_t *shared_values_new(void);
void shared_values_destroy(shared_values_t **self);

/* Lays the keys of a JSON object over those that it has. */
bool shared_values_merge(shared_values_t *self, const char *json, GError **error);

/* All of them as one JSON object, which the caller frees. */
char *shared_values_json(const shared_values_t *self);
