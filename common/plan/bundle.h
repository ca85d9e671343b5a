/* A scenario's files, held in memory under relative names. A name is only ever a key: a bundle
 * that came over the network touches no disk. */
#pragma once

#include "common/base/error.h"

#define BUNDLE_MAX_BYTES (INT64_C(1) << 30)
#define BUNDLE_MAX_FILES 20000

typedef struct bundle bundle_t;

typedef struct {
    char *name;
    char *hash; /* SHA-256, in hex */
    GBytes *content;
} bundle_file_t;

/* An empty bundle. The first file added is the scenario itself. */
bundle_t *bundle_new(void);

/* Starts with the scenario at `path`, and reads each further file from disk, relative to it, when
 * it is first asked for. Loading the scenario thus collects what must be sent to workers. */
bundle_t *bundle_open(const char *path, GError **error);

/* The same files and the same folder, if it reads from one. Their content is shared. */
bundle_t *bundle_copy(const bundle_t *original);

void bundle_destroy(bundle_t **self);

/* Takes a reference to `content`. Fails past the limits, or if the name is taken. */
bool bundle_add(bundle_t *self, const char *name, GBytes *content, GError **error);

/* The bundle keeps ownership of what these return. */
GBytes *bundle_get(bundle_t *self, const char *name, GError **error);

/* As bundle_get, but never reads the disk. NULL if the bundle does not hold the file yet. */
GBytes *bundle_find(const bundle_t *self, const char *name);

/* Where relative names are read from, or NULL if the bundle does not read from disk. */
const char *bundle_directory(const bundle_t *self);

size_t bundle_count(const bundle_t *self);
const bundle_file_t *bundle_file(const bundle_t *self, size_t index);

/* Whether one of the files was read from that place on disk, by whatever path. */
bool bundle_came_from(const bundle_t *self, const char *path);

/* One SHA-256 over all names and contents. The caller frees it. */
char *bundle_hash(const bundle_t *self);
