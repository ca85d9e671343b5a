/* Chooses the entries to replay. */
#pragma once

#include "cli/import/har/entry.h"

/* Those entries, with their redirects linked. Sets *main_origin. */
GPtrArray *har_select(scenario_builder_t *builder, GArray *entries, const char **main_origin);
