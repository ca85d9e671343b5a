/* This program as files that run on any Linux host of its architecture: itself, its libraries,
 * their loader and the certificates that it trusts. */
#pragma once

#include "common/plan/bundle.h"

typedef struct {
    bundle_t *files;  /* under their names in a host's cache */
    GPtrArray *paths; /* for each, where a host may have the same file; or "" */
} build_t;

/* Call it before anything loads further libraries, as iconv does. */
build_t *build_new(GError **error);
void build_destroy(build_t **self);
