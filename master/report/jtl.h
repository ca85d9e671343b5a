/* --samples: every request of a run, as a line of JMeter's JTL CSV. */
#pragma once

#include "master/results/results.h"

typedef struct jtl jtl_t;

/* How many users ran at a time of the run, in a group or with -1 in all. `count` may be NULL. */
typedef struct {
    int64_t (*count)(const void *context, int64_t group, usec_t at);
    const void *context;
} jtl_users_t;

/* A failure to open it shows when it is flushed. */
jtl_t *jtl_open(const char *path, jtl_users_t users);

/* It queues the samples, and never waits for the disk. With a NULL `self` it takes none. */
results_sample_sink_t jtl_sink(jtl_t *self);

/* Whether jtl_flush would wait. From the first call on, a file that takes nothing for ten seconds
 * is given up. */
bool jtl_is_writing(jtl_t *self);

/* Waits until what is queued has been written. Fails if any line so far could not be. */
bool jtl_flush(jtl_t *self, GError **error);

/* Flushes it, and frees it either way. */
bool jtl_close(jtl_t **self, GError **error);
