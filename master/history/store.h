/* One master's view of its runs: those in the folder, and those that the disk would not take, which
 * wait in memory. Every call may wait for the disk, and all must come from one thread. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

typedef struct history_store history_store_t;

/* At most `memory` bytes of summaries wait, but always the latest. */
history_store_t *history_store_new(const char *directory, size_t memory);

/* Tries the disk once more, and says which runs are lost. */
void history_store_destroy(history_store_t **self);

/* The first id from `least` on that no run in the folder has. No other master can then take it. */
int64_t history_store_reserve(history_store_t *self, int64_t least);

/* Replaces any earlier summary of the same run. Trouble is logged. */
void history_store_put(history_store_t *self, const json_t *summary);

/* Writes the runs that wait, if the disk now takes them. */
void history_store_retry(history_store_t *self);

/* A sentence on why runs wait in memory, or NULL if none does. The caller frees it. */
char *history_store_trouble(const history_store_t *self);

json_t *history_store_get(history_store_t *self, int64_t id, GError **error);

/* {directory, runs, skipped, trouble}, as docs/history.md describes it. */
json_t *history_store_list(history_store_t *self);
