/* Parses text with ${variables} and ${__functions()} into a value. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

jmx_value_t jmx_value(jmx_t *self, const element_t *element, const char *text);

/* The same before it is joined: an array of jmx_value_t, which the caller frees. */
GArray *jmx_parts(jmx_t *self, const element_t *element, const char *text);

/* A property as a value, as a Lua string, and as a Lua number. */
jmx_value_t jmx_property(jmx_t *self, const element_t *element, const char *property);
const char *jmx_string(jmx_t *self, const element_t *element, const char *property);
jmx_value_t jmx_number(jmx_t *self, const element_t *element, const char *property);

/* The value of a property that decides what code is made, so it cannot wait for the run. */
const char *jmx_fixed(jmx_t *self, const element_t *element, const char *property);
bool jmx_flag(jmx_t *self, const element_t *element, const char *property, bool absent);
