/* Reads a summary that an earlier run saved. */
#pragma once

#include <jansson.h>

#include "common/error.h"

/* Fails, naming the file and the cause, unless it is a summary in a format that this version
 * knows and its keys have the documented types. The caller calls json_decref. */
json_t *summary_file_load(const char *path, GError **error);
