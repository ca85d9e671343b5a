/* Answers those who ask for a full summary. The bulk of it is written in the background, once for
 * all who asked for the same meanwhile. */
#pragma once

#include "master/master_internal.h"

/* Sees to the waiters for AWAIT_DRAFT. There must have been a run. */
void summaries_serve(master_t *master);
