/* Gets this build of Throng running on a host, as a relay. bootstrap.sh is the host's side. */
#pragma once

#include "cli/lab/build.h"
#include "cli/lab/ssh.h"

typedef struct {
    int cores;
    char source[16]; /* of the program: "installed", "cached" or "copied" */
} bootstrap_t;

/* Logs the progress of a copy under the name `host`. Once it succeeds, all that follows on the
 * session's input and output is the tunnel. */
bool bootstrap_run(ssh_t *ssh, const char *host, const build_t *build, bootstrap_t *outcome,
                   GError **error);
