/* Whether later runs are worse than earlier ones, as one JSON document. Every output of `throng
 * compare` is drawn from it; docs/compare.md lists its keys. */
#pragma once

#include <jansson.h>

#include "master/compare/limits.h"

/* Each side is an array of at least one summary, which is only read. One that has the key "source"
 * is named by that. The caller calls json_decref. */
json_t *comparison_make(json_t *before_summaries, json_t *after_summaries,
                        const comparison_limits_t *limits);
