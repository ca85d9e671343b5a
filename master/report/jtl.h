/* --samples: every request of a run, as a line of JMeter's JTL CSV. */
#pragma once

#include "master/results/results.h"

typedef struct jtl jtl_t;

jtl_t *jtl_open(const char *path, GError **error);

/* It queues the samples, and never waits for the disk. With a NULL `self` it takes none. */
results_sample_sink_t jtl_sink(jtl_t *self);

/* Waits until what is queued has been written. Fails if any line so far could not be. */
bool jtl_flush(jtl_t *self, GError **error);

/* Flushes it, and frees it either way. */
bool jtl_close(jtl_t **self, GError **error);
