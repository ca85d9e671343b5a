/* A worker that takes its orders from a stock Locust 2.x master, and runs a local scenario. */
#pragma once

#include "common/plan/settings.h"
#include "proto/transport/address.h"

typedef struct {
    address_t master;
    const char *scenario;       /* its path */
    const settings_t *settings; /* a host, tags or a stop timeout given here outrank Locust's */
    bool quiet;                 /* log warnings only */
} locust_config_t;

/* Fails, without connecting, if the scenario or settings cannot be run under Locust. */
bool locust_check(const locust_config_t *config, GError **error);

/* Checks likewise, then serves until Locust says quit, or a signal has drained the users. */
bool locust_serve(const locust_config_t *config, GError **error);
