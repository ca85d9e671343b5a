/* The tables and lists that the live view and the closing view draw from a summary. */
#pragma once

#include <jansson.h>

#include "master/report/terminal/screen.h"

/* The `most` busiest requests, then the total. `rate_key` is "rps" or "current_rps". */
void terminal_draw_requests(screen_t *screen, const json_t *summary, const char *rate_key,
                            size_t most);

/* Streams, groups, steps, checks, metrics and workers: those that have something to say. */
void terminal_draw_breakdowns(screen_t *screen, const json_t *summary);

/* A line for each of the first `most` errors. */
void terminal_draw_errors(screen_t *screen, const json_t *summary, size_t most);

/* Says how many of the list under `key` are past the `most` that were shown, if any. */
void terminal_draw_remainder(screen_t *screen, const json_t *summary, const char *key, size_t most);
