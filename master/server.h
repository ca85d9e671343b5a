/* A master process: the control port, the dashboard, signals and outputs around master.h. */
#pragma once

#include "common/plan/bundle.h"
#include "common/plan/plan.h"
#include "common/plan/settings.h"
#include "master/report/outputs.h"
#include "proto/transport/address.h"

typedef struct server server_t;

typedef struct {
    address_t bind;
    const char *token;
    const address_t *web;   /* NULL: no dashboard */
    const char *web_secret; /* what its token is derived from; NULL: `token` */
    usec_t heartbeat_timeout;

    const char *scenario_path; /* read afresh for each run; or NULL */
    bundle_t *bundle;          /* a scenario that has no file, taken over; or NULL */
    const settings_t *settings;
    const outputs_t *outputs;
    const char *results; /* the directory in which runs are kept, or NULL */

    bool headless; /* run once, when the expected workers are there, and quit */
    int64_t expect_workers;
    usec_t expect_workers_max_wait;
    bool quiet; /* say nothing of ports, tokens and joining workers, as `throng run` does */
} server_config_t;

/* Checks the scenario and outputs. What `config` points to must outlive the server. From here on
 * the signals that end a process are blocked and read by the server, and the log is queued. */
server_t *server_new(const server_config_t *config, GError **error);

/* Waits until standard output has taken the closing view. */
void server_destroy(server_t **self);

/* Of a headless server, before it runs. */
const plan_t *server_plan(const server_t *self);
void server_expect_workers(server_t *self, int64_t count);

/* Binds the ports. */
bool server_listen(server_t *self, GError **error);

/* The control port, as this machine reaches it, in numbers. */
address_t server_local_address(const server_t *self);

/* Serves until it is told to quit or, when headless, the run is over. Returns the exit status,
 * and sets `error` along with EXIT_USAGE. */
int server_run(server_t *self, GError **error);
