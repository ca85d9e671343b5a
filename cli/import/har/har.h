/* Converts a browser recording into one class that replays it. */
#pragma once

#include "cli/import/scenario_builder.h"

/* The scenario's statements, or NULL. */
const char *har_convert(scenario_builder_t *builder, view_t text, GError **error);
