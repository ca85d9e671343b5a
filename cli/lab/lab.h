/* A master in this process, and its workers on hosts that it reaches over SSH. */
#pragma once

#include "master/server.h"

typedef struct {
    GPtrArray *hosts; /* the values of --ssh */
    char *command;
    char *workers; /* on each host; NULL is "auto" */
} lab_options_t;

/* Serves as server_run does, once every host is ready, and then ends what it started on them.
 * Returns the exit status. */
int lab_serve(const lab_options_t *options, server_config_t config, GError **error);
