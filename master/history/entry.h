/* What a list of runs says of one: a few keys of its summary, with the same names and meanings. */
#pragma once

#include <jansson.h>

json_t *history_entry_of(const json_t *summary);
