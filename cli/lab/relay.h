/* What runs on each host of a lab: worker processes, and their end of a tunnel that is this
 * process's standard input and output. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"

/* The note by which a relay says that its workers were told to leave. */
#define RELAY_DONE "done"

/* The note that has a relay start its workers. The caller frees it. */
char *relay_start_note(int workers, usec_t patience, const char *host, const char *token);

/* Serves until the workers have left. When the tunnel ends or falls silent, it kills them. */
bool relay_serve(GError **error);
