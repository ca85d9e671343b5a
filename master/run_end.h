/* What follows a run, one step after another and off the loop: its summary is finished, kept in
 * the history, and given to the master's `run_ended`. */
#pragma once

#include "master/master_internal.h"

/* Begins that if it is due: when the run is over, and again if results arrive later. */
void run_end_tick(master_t *master);

/* Whether all that is behind the last run, or there has been none. */
bool run_end_is_done(const master_t *master);
