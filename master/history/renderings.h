/* What the master answers about kept runs. Each takes an array of their summaries, which it may
 * change, and the caller frees the text. */
#pragma once

#include <jansson.h>

char *history_render_summary(json_t *summaries);
char *history_render_report(json_t *summaries);

/* The first is the run before, and the second the run after. */
char *history_render_comparison(json_t *summaries);
