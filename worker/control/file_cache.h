/* The files of the latest run, by hash and in memory only, so that unchanged ones are not sent
 * again and no name from the master ever reaches a disk. */
#pragma once

#include "common/plan/bundle.h"
#include "proto/message.h"

typedef struct file_cache file_cache_t;

file_cache_t *file_cache_new(void);
void file_cache_destroy(file_cache_t **self);

/* Forgets all other files, and returns the hashes that are still missing, for g_strfreev. */
char **file_cache_keep_only(file_cache_t *self, char *const *hashes);

bool file_cache_add(file_cache_t *self, const message_file_t *chunk, GError **error);
bool file_cache_is_complete(const file_cache_t *self);

bundle_t *file_cache_bundle(const file_cache_t *self, char *const *names, char *const *hashes,
                            GError **error);
