/* Regex, boundary and JSON extractors, as statements that set variables from the reply `r`. */
#pragma once

#include "cli/import/jmeter/context.h"

bool jmx_is_extractor(const element_t *element);
const char *jmx_extractor(jmx_t *self, const element_t *element);

/* Lua for the text that an extractor or assertion looks at, or NULL. `part` is the Lua
 * for the `field` that it names, or NULL if a script cannot see that. */
const char *jmx_subject(jmx_t *self, const element_t *element, const char *field, const char *part);

/* Lua for a regular expression, or NULL if PCRE2 does not accept it. */
const char *jmx_regex(jmx_t *self, const element_t *element, const char *text);
