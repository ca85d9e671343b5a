/* A sampler's URL, from its own fields and the HTTP defaults in scope. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

typedef struct {
    GArray *parts;      /* of jmx_value_t: the path and query, or a URL that only a run can split */
    jmx_value_t origin; /* goes before a path; it has no `lua` for the main one */
    const char *url;    /* as far as it is known before the run */
    bool has_query;
    bool is_whole_url;  /* the plan wrote it as one */
    bool may_be_url;    /* the path starts with a variable */
    bool needs_consent; /* its host is known only during the run */
} jmx_target_t;

/* The sampler, and then the elements of that type in scope, in the order in which JMeter asks. */
const GPtrArray *jmx_innermost_first(jmx_t *self, const element_t *sampler, const char *type);

/* The sampler itself if it sets the property, or else the innermost HTTP defaults that do. */
const element_t *jmx_source(jmx_t *self, const element_t *sampler, const char *property);
jmx_value_t jmx_inherited(jmx_t *self, const element_t *sampler, const char *property);
bool jmx_inherited_flag(jmx_t *self, const element_t *sampler, const char *property);

jmx_target_t jmx_target(jmx_t *self, const element_t *sampler);

/* One from its fields, which may be empty. */
jmx_target_t jmx_target_of(jmx_t *self, const element_t *sampler, jmx_value_t protocol,
                           jmx_value_t domain, jmx_value_t port, const char *path);

static inline void jmx_target_add(jmx_target_t *self, jmx_value_t part)
{
    g_array_append_val(self->parts, part);
}

/* Returns Lua for the path or URL, and frees the parts. */
const char *jmx_target_finish(jmx_t *self, jmx_target_t *target);

/* Lists an origin as one that the user has to accept, and returns its Lua. */
const char *jmx_other_host(jmx_t *self, jmx_value_t origin);

/* Whether a cookie of that domain goes to the main host. */
bool jmx_covers_main_host(const jmx_t *self, const char *domain);

/* The length of the URL's scheme and authority. */
size_t jmx_origin_length(const char *url);
