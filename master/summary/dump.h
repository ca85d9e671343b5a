/* JSON text, as jansson writes it with 15 digits, but several times faster for a summary. */
#pragma once

#include <jansson.h>

#include "common/stats/histogram.h"

/* With a space after each comma and colon. */
void dump_spaced(GString *out, const json_t *value);

/* With none. The caller frees it. */
GString *dump_compact(const json_t *value);

/* What value_buckets gives, already as text, which takes far less memory. It can be
 * dumped only by the functions above, and cannot be read. */
json_t *dump_buckets(const histogram_t *histogram);
