/* The conditions of If and While Controllers. */
#pragma once

#include "cli/import/jmeter/context.h"

/* Lua for the condition, or NULL if it must be rewritten by hand. */
const char *jmx_condition(jmx_t *self, const element_t *element, const char *text, bool is_script);
