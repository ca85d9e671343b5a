/* Converts a JMeter plan: its variables, and a class and a group for each thread group. */
#pragma once

#include "cli/import/scenario_builder.h"

/* The scenario's statements, or NULL. */
const char *jmx_convert(scenario_builder_t *builder, view_t xml, GError **error);
