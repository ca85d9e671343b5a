/* Answers those who ask for a full summary. The bulk of it is written in the background, once for
 * all who asked for the same meanwhile. */
#pragma once

#include "master/master_internal.h"

/* Sees to the waiters for AWAIT_DRAFT, when no other summary is being made. */
void summaries_serve(master_t *master);

/* The same at once, for when the run that they asked about is about to be replaced. */
void summaries_serve_all(master_t *master);

/* Takes over a summary or its text, which may be too large to free on the loop. */
void summaries_drop(master_t *master, json_t *summary);
