/* Controllers, and the order in which they run their samplers. */
#pragma once

#include "cli/import/jmeter/context.h"

/* The statements of one iteration of a thread group. */
const char *jmx_iteration(jmx_t *self, const element_t *group);
