/* --samples: every request of a run, as a line of JMeter's JTL CSV. */
#pragma once

#include "common/stats/delta.h"

typedef struct samples samples_t;

samples_t *samples_open(const char *path, GError **error);

/* Queues the delta's samples, and never waits for the disk. `users` is how many are running. */
void samples_write(samples_t *self, const delta_t *delta, usec_t started_utc, int64_t users);

/* Waits until what is queued has been written. Fails if any line so far could not be. */
bool samples_flush(samples_t *self, GError **error);

/* Flushes it, and frees it either way. */
bool samples_close(samples_t **self, GError **error);
