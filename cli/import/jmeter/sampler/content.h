/* A sampler's parameters and files, as its query and body. */
#pragma once

#include "cli/import/jmeter/sampler/target.h"

typedef struct {
    const char *type;  /* Lua for the Content-Type, if the plan's headers give none; or NULL */
    bool is_multipart; /* its own type replaces that of the headers */
} jmx_content_t;

jmx_content_t jmx_add_content(jmx_t *self, const element_t *sampler, const char *method,
                              jmx_target_t *target, GPtrArray *options);

/* Whether the element asks for a multipart body, or has files that may make one. */
bool jmx_may_be_multipart(const element_t *element);
