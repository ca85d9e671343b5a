/* Header, cookie and authorization managers. */
#pragma once

#include "cli/import/jmeter/context.h"

/* Puts the headers in scope that never change into on_start. */
void jmx_set_usual_headers(jmx_t *self);

/* Adds the options headers, cookies and auth. */
void jmx_add_headers(jmx_t *self, const element_t *sampler, const char *url,
                     const char *content_type, GPtrArray *options);
