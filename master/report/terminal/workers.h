/* Who generated the load: a row for each host, or for each of the few workers of a single one. */
#pragma once

#include <jansson.h>

#include "master/report/terminal/screen.h"

void terminal_draw_workers(screen_t *screen, const json_t *summary);
