/* The diagnosis, in the live view and the closing one. */
#pragma once

#include <jansson.h>

#include "master/report/terminal/screen.h"

/* With the groups that differ from the run, and the changes. Nothing if the summary has none. */
void terminal_draw_diagnosis(screen_t *screen, const json_t *summary);

/* The run's title and text alone, and only once something is the limit. A search shows its trials
 * instead. */
void terminal_draw_limit(screen_t *screen, const json_t *summary);
