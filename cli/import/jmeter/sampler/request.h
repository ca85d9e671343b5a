/* An HTTP sampler, with all that applies to it. */
#pragma once

#include "cli/import/jmeter/context.h"

/* The statements that wait, send the request and examine its reply. */
const char *jmx_request(jmx_t *self, const element_t *sampler);
