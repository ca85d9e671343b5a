/* The part of Groovy, JEXL, JavaScript and BeanShell that has a plain counterpart in Lua. A script
 * is an array of jmx_value_t, since JMeter puts each ${reference} into its text before it runs. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

/* One expression. The value has no `lua` if it must be rewritten by hand. */
jmx_value_t jmx_script_value(jmx_t *self, const element_t *element, const GArray *parts,
                             const char *language);

/* Statements that only set variables and properties, or log; NULL for any others. */
const char *jmx_script_statements(jmx_t *self, const element_t *element, const GArray *parts,
                                  const char *language);
