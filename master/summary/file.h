/* The summary as a file. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* JSON with a line for each key and for each element of a list. The caller frees the string. */
GString *summary_file_text(const json_t *summary);

/* Fails, naming the file and the cause, unless it is a summary in a format that this version
 * knows and its keys have the documented types. The caller calls json_decref. */
json_t *summary_file_load(const char *path, GError **error);
