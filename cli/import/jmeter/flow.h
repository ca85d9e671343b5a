/* Controllers, and the samplers and controllers that they hold, as statements. */
#pragma once

#include "cli/import/jmeter/context.h"

/* The statements of one iteration of a thread group. */
const char *jmx_iteration(jmx_t *self, const element_t *group);

/* Reports the element unless it is converted where it applies, or has no effect on the load. */
void jmx_check_known(jmx_t *self, const element_t *element);
