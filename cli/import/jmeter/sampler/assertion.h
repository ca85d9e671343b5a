/* Response, duration and JSON assertions, as checks of the reply `r`. */
#pragma once

#include "cli/import/jmeter/context.h"

bool jmx_is_assertion(const element_t *element);
const char *jmx_assertion(jmx_t *self, const element_t *element);
