/* --samples: every request of a run, as a line of JMeter's JTL CSV. */
#pragma once

#include "common/stats/delta.h"

typedef struct jtl jtl_t;

jtl_t *jtl_open(const char *path, GError **error);

/* Queues the delta's samples, and never waits for the disk. `users` is how many are running. */
void jtl_write(jtl_t *self, const delta_t *delta, usec_t started_utc, int64_t users);

/* Waits until what is queued has been written. Fails if any line so far could not be. */
bool jtl_flush(jtl_t *self, GError **error);

/* Flushes it, and frees it either way. */
bool jtl_close(jtl_t **self, GError **error);
