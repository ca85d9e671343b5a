/* The first step of a start: the scenario is read and loaded, off the master's loop. */
#pragma once

#include "master/master_internal.h"

/* Takes over the source, which has its settings. Those who await the beginning are answered if it
 * fails; otherwise it becomes the master's starting run. */
void loading_begin(master_t *master, run_source_t source);

/* The scenario is read only once the last run's files, which the next may share, are written. */
void loading_tick(master_t *master);

/* Returns whether there was a start to call off. */
bool loading_cancel(master_t *master);
