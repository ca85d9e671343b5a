/* The keys of a format 1 summary and their types. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* Fails with the path of the first value that is missing or of the wrong type. */
bool summary_schema_check(const json_t *summary, GError **error);
