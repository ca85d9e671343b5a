/* Waiting for a run's verdict, as `ctl result` and `ctl start --wait` do. */
#pragma once

#include "cli/commands/ctl/ctl.h"

/* Whether the files that the output options name can be written on this machine. */
bool ctl_check_outputs(const invocation_t *invocation, GError **error);

/* Holds back the signals that end a command, until ctl_await_verdict can act on them. */
void ctl_block_signals(void);

/* Writes the outputs, shows the closing view, and returns the exit status. `own_run` is the id
 * of the run that this command started, or 0. A signal stops such a run, and its results are still
 * awaited. */
int ctl_await_verdict(const invocation_t *invocation, ctl_client_t *client, int64_t own_run,
                      GError **error);
