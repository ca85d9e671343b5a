/* The closing view's table of the target's own metrics. */
#pragma once

#include <jansson.h>

#include "master/report/terminal/screen.h"

void terminal_draw_monitors(screen_t *screen, const json_t *summary);
