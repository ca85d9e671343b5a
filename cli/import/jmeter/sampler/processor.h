/* User Parameters and scripts, which set variables around a sample. */
#pragma once

#include "cli/import/jmeter/context.h"

bool jmx_is_preprocessor(const element_t *element);
bool jmx_is_script(const element_t *element);

const char *jmx_user_parameters(jmx_t *self, const element_t *element);

/* The statements of a JSR223 or BeanShell element; "", after a gap, unless it is a simple one. */
const char *jmx_script(jmx_t *self, const element_t *element);
void jmx_script_gap(jmx_t *self, const element_t *element);
