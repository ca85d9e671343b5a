/* JMeter's ${__functions()}. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

/* Each argument is an array of the jmx_value_t that make it up. `site` tells one call in the plan
 * from another. */
jmx_value_t jmx_function(jmx_t *self, const element_t *element, const char *name,
                         const GPtrArray *arguments, const void *site);

/* A whole number from `low` to `high`. */
jmx_value_t jmx_random(jmx_t *self, jmx_value_t low, jmx_value_t high);

/* Whether the value holds what a function that was listed as a gap leaves in its place. */
bool jmx_is_unsupported(jmx_value_t value);
