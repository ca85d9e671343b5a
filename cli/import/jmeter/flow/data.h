/* The elements that set variables as a pass of their controller begins. */
#pragma once

#include "cli/import/jmeter/context.h"

bool jmx_is_data(const element_t *element);

/* The statements of those among the controller's children, and among its samplers' children. */
const char *jmx_next_data(jmx_t *self, const element_t *controller);
