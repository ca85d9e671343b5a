/* Java's patterns for dates and numbers. */
#pragma once

#include "cli/import/lua_writer.h"

/* A date pattern as a Lua string for `timestamp`, or NULL. */
const char *jmx_date_format(lua_writer_t *writer, const char *pattern);

/* A pattern of DecimalFormat as a Lua string for string.format of a whole number, or NULL. */
const char *jmx_number_format(lua_writer_t *writer, const char *pattern);
