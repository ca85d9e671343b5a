/* CSV data sets, counters and the files that a plan names. */
#pragma once

#include "cli/import/jmeter/context.h"

/* The statements of the CSV data sets and counters among the element's children. */
const char *jmx_next_data(jmx_t *self, const element_t *parent);

/* Lua for the content of the file that the property names. */
const char *jmx_file(jmx_t *self, const element_t *element, const char *property);
