/* JMeter's ${__functions()}, given arguments that are already converted. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

/* `site` tells one call in the plan from another. */
jmx_value_t jmx_function(jmx_t *self, const element_t *element, const char *name,
                         const GPtrArray *arguments, const void *site);
