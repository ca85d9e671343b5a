/* The master: its workers, its runs, and the commands that drive them. It owns no socket and
 * reads no clock; master/server.h gives it both. */
#pragma once

#include <jansson.h>

#include "common/bundle.h"
#include "common/clock.h"

typedef struct master master_t;

/* Exactly one of `answer` and `error` is set. Both are borrowed. */
typedef void master_answer_fn(void *context, json_t *answer, const char *error);

/* Runs a command and calls `answer` once, at once or later. `arguments` may be NULL.
 *
 *   status   the status
 *   stats    the current or last summary; with the argument "brief", without its bulky parts
 *   start    starts a run, or changes the running one. The arguments are load options as
 *            "name=value", laid over the master's own. Takes over `bundle`; with NULL it is the
 *            master's scenario, read afresh, or else the last one sent. Answers with the status
 *            once the workers have loaded the scenario.
 *   result   the summary, once the current run is over
 *   stop     the status, once all final results are in
 *   reset    starts the statistics afresh; answers with the status
 *   quit     stops any run, then ends the workers and the master; answers with the status
 *
 * Beside the documented keys, the status has "scenario" (its name, or null) and "defaults" (the
 * host, users, spawn_rate and run_time_s that a start would use, each possibly null). */
void master_command(master_t *self, const char *verb, char *const *arguments, bundle_t *bundle,
                    master_answer_fn *answer, void *context);

/* Drops the answers still owed to `context`. */
void master_forget(master_t *self, void *context);
