/* The conditions of If and While Controllers. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

/* Each gives a value whose `test` is the Lua, or NULL if it must be rewritten by hand. */
jmx_value_t jmx_if_condition(jmx_t *self, const element_t *element);
jmx_value_t jmx_while_condition(jmx_t *self, const element_t *element, const char *text);
