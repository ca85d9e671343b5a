/* Thread groups, each as a class and a group. */
#pragma once

#include "cli/import/jmeter/context.h"

/* The code of each of the plan's groups that runs anything. */
GPtrArray *jmx_groups(jmx_t *self, const element_t *plan);
