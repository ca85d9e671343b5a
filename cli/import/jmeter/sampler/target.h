/* A sampler's URL, from its own fields and the HTTP defaults in scope. */
#pragma once

#include "cli/import/jmeter/context.h"

typedef struct {
    GArray *parts;   /* of jmx_value_t: the path, after the origin unless that is the main one */
    const char *url; /* as far as it is known before the run */
    bool has_query;
} jmx_target_t;

/* The sampler itself if it sets the property, or else the innermost HTTP defaults that do. */
const element_t *jmx_source(jmx_t *self, const element_t *sampler, const char *property);

/* The caller frees `parts`. */
jmx_target_t jmx_target(jmx_t *self, const element_t *sampler);
