/* A worker process: the load loop on the calling thread, and the control thread beside it. */
#pragma once

#include "common/base/error.h"
#include "proto/transport/address.h"

typedef struct {
    address_t master;
    const char *token;
    bool quiet; /* log warnings only, as the workers of `throng run` do */
} worker_config_t;

/* Serves runs until the master says quit, or SIGTERM or SIGINT has drained the users. Fails if the
 * master refuses this worker. */
bool worker_serve(const worker_config_t *config, GError **error);
