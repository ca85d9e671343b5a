/* Whether a run passed, and why not. */
#pragma once

#include <jansson.h>

/* Sets "verdict" and "reasons" from the rest of the summary. `invalid_reasons` are those,
 * found elsewhere, why the run cannot be trusted. */
void verdict_decide(json_t *summary, const json_t *invalid_reasons);
