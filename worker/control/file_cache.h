/* The files of the latest run, by hash and in memory only, so that unchanged ones are not sent
 * again and no name from the master ever reaches a disk. */
#pragma once

#include "common/plan/bundle.h"
#include "proto/message.h"

typedef struct store store_t;

store_t *store_new(void);
void store_destroy(store_t **self);

/* Forgets all other files, and returns the hashes that are still missing, for g_strfreev. */
char **store_keep_only(store_t *self, char *const *hashes);

bool store_add(store_t *self, const message_file_t *chunk, GError **error);
bool store_is_complete(const store_t *self);

bundle_t *store_bundle(const store_t *self, char *const *names, char *const *hashes,
                       GError **error);
