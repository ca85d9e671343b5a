/* How a run ends, as its exit status. */
#pragma once

#include <jansson.h>

enum { EXIT_PASS = 0, EXIT_FAIL = 1, EXIT_USAGE = 2, EXIT_INVALID = 3, EXIT_SIGNAL_BASE = 128 };

/* Sets "verdict" and "reasons" from the rest of the summary. `faults` holds the reasons, found
 * elsewhere, why the run cannot be trusted. */
void verdict_decide(json_t *summary, const json_t *faults);

/* EXIT_PASS, EXIT_FAIL or EXIT_INVALID. */
int verdict_exit_status(const json_t *summary);
