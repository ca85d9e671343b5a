/* What follows a run, one step after another and off the loop: its summary is finished, kept in
 * the history, and given to the master's `run_ended`. */
#pragma once

#include "master/master_internal.h"

/* Begins that if it is due: when the run is over, and again if results arrive later. */
void run_end_tick(master_t *master);

/* Whether nothing of that is due or under way. No run may be going. */
bool run_end_is_done(const master_t *master);
