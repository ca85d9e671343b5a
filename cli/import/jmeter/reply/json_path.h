/* The part of JSONPath that scenarios can follow: keys, indexes, *, ".." and filters. */
#pragma once

#include "cli/import/jmeter/context.h"

/* A Lua list of the steps, or NULL. */
const char *jmx_json_path(jmx_t *self, const element_t *element, const char *path);
