/* Header Managers. */
#pragma once

#include "cli/import/jmeter/sampler/content.h"

/* Puts the headers in scope that never change into u.headers, as each user starts. */
void jmx_set_usual_headers(jmx_t *self);

/* Adds the `headers` option, with whatever differs from those. */
void jmx_add_headers(jmx_t *self, const element_t *sampler, jmx_content_t content, bool closes,
                     GPtrArray *options);

bool jmx_has_header(jmx_t *self, const element_t *sampler, const char *name);
