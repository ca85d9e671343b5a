/* Reads and assigns ${variables}: the plan's, and those that each user has. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

jmx_value_t jmx_variable(jmx_t *self, const element_t *element, const char *name);

/* Returns the Lua for a user's variable that is about to be assigned; `surely` if it gets a value
 * whenever the assignment is reached. */
const char *jmx_assign(jmx_t *self, const char *name, bool surely);
