/* One run on this machine: a master in this process, and workers as its children. */
#pragma once

#include "master/server.h"

/* Sets `config` up for one run on a private port. Returns its token, which the caller frees. */
char *local_configure(server_config_t *config);

/* Takes the scenario, settings, outputs, dashboard, heartbeat timeout and number of workers from
 * `config`, and gives the cluster a private port and token. Returns the exit status. */
int local_run(server_config_t config, GError **error);
