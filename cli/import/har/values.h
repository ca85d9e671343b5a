/* A request's values as Lua: each taken from an earlier reply, looked up, or as it was recorded. */
#pragma once

#include "cli/import/har/context.h"

/* Of a header, a form or JSON. */
const char *har_value(har_t *self, const char *name, const char *value);

/* Sets `*row` to a name for the results if the path has a value that varies, and else to NULL. */
const char *har_url(har_t *self, const char *url, const char **row);
