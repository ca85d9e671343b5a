/* A search's progress, trials and chart, and the rows of a run's stages. Each draws nothing for a
 * summary that has no such thing. */
#pragma once

#include <jansson.h>

#include "master/report/terminal/screen.h"

/* For the closing view. */
void terminal_draw_stages(screen_t *screen, const json_t *summary);
void terminal_draw_trials(screen_t *screen, const json_t *summary);
void terminal_draw_capacity(screen_t *screen, const json_t *summary);

/* For the live view: what the search is doing, and what it knows so far. */
void terminal_draw_search(screen_t *screen, const json_t *summary);

/* For plain lines: a few words on what it is doing, if it is going; a line for each trial from
 * `*printed` on. */
bool terminal_add_search_state(screen_t *screen, const json_t *summary);
void terminal_draw_new_trials(screen_t *screen, const json_t *summary, size_t *printed);
