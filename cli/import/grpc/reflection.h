/* Asks a gRPC server for its services and their descriptors. */
#pragma once

#include "common/base/error.h"
#include "common/base/units.h"

typedef struct {
    char *ca_file; /* may be NULL */
    bool insecure;
    usec_t timeout; /* for all of the questions together */
} reflection_options_t;

/* `origin` is an http or https URL. Adds the name of each service but reflection's own to
 * `services`, for g_free, and appends a FileDescriptorSet to `set`. That lacks any service that the
 * server lists but cannot describe. */
bool reflection_ask(const char *origin, const reflection_options_t *options, GPtrArray *services,
                    GString *set, GError **error);
