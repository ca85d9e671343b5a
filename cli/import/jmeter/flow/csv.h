/* CSV data sets. */
#pragma once

#include "cli/import/jmeter/context.h"

/* The statement that sets the variables from the next row. */
const char *jmx_next_row(jmx_t *self, const element_t *element);
