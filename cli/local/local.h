/* One run with a private port and token: a master in this process, and workers that it starts. */
#pragma once

#include "master/server.h"

typedef struct {
    char *token, *web_secret;
} local_secrets_t;

/* Sets `config` up for such a run. The dashboard takes the token that `throng token --web` prints
 * for that `token_file`, which may be NULL. The caller clears the secrets after the run. */
local_secrets_t local_configure(server_config_t *config, const char *token_file);
void local_secrets_clear(local_secrets_t *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(local_secrets_t, local_secrets_clear)

/* Runs with workers on this machine: as many as `config` expects, or with 0 one for each core, but
 * no more than there are users. Returns the exit status. */
int local_run(server_config_t config, GError **error);
