/* One host of a lab, looked after by a thread of its own: reached, started, and reached again
 * whenever it drops out. */
#pragma once

#include "cli/lab/build.h"
#include "common/base/clock.h"
#include "proto/transport/address.h"

typedef struct host host_t;

/* What the hosts share. The two descriptors become readable, and stay so. */
typedef struct {
    char **command;
    build_t *build;
    int workers; /* on each host; 0 is one for each of its cores */
    const char *token;
    usec_t heartbeat_timeout;
    address_t master; /* numeric; set before `start` */
    int start, stop;
} host_config_t;

typedef enum { HOST_REACHING, HOST_READY, HOST_FAILED } host_state_t;

/* `name` and `config` must outlive the host. */
host_t *host_new(const char *name, const host_config_t *config);

/* Waits for its session to end, which `stop` brings about. */
void host_destroy(host_t **self);

/* How the first attempt went. A host that is ready starts its workers at `start`. */
host_state_t host_state(const host_t *self);
int host_workers(const host_t *self);
const char *host_failure(const host_t *self);
