/* The first step of a start: the scenario is read and loaded, off the master's loop. */
#pragma once

#include "master/master_internal.h"

/* Takes over the source, which has its settings. Those who await the beginning are answered if it
 * fails; otherwise it becomes the master's starting run. */
void loading_begin(master_t *master, run_source_t source);
