/* What the master answers about runs. The caller frees each text. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Called off the master's loop, with a full summary. */
typedef GString *history_render_fn(const json_t *summary);

GString *history_render_summary(const json_t *summary);

/* It may change the summaries. */
char *history_render_comparison(json_t *before, json_t *after);
