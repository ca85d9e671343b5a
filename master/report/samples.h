/* --samples: every request of a run, as a line of JMeter's JTL CSV. */
#pragma once

#include "common/error.h"

typedef struct samples samples_t;

samples_t *samples_open(const char *path, GError **error);

/* Frees it either way. Fails if any line could not be written. */
bool samples_close(samples_t **self, GError **error);
