/* A worker's session with its master: registering, heartbeats, the lease on its load, and the
 * master's clock. It owns no socket and reads no clock. */
#pragma once

#include "proto/channel.h"
#include "worker/run/master_lease.h"

typedef struct master_session master_session_t;

typedef struct {
    const char *worker_id;
    const char *master_name; /* for the log */
    bool quiet;
    wire_t wire;
    message_sink_t orders;
    master_lease_t *lease;
} master_session_config_t;

master_session_t *master_session_new(const master_session_config_t *config, usec_t now);
void master_session_destroy(master_session_t **self);

/* Both take over the message: one from the master, one from the load thread. */
void master_session_receive(master_session_t *self, message_t *message, usec_t now);
void master_session_report(master_session_t *self, message_t *message, usec_t now);

/* Does what is due, and returns when to call it next. */
usec_t master_session_tick(master_session_t *self, const health_t *health, usec_t now);

/* Whether no report is waiting to be acknowledged. */
bool master_session_is_drained(const master_session_t *self);

/* Whether the worker's `quit` has been delivered or given up on, or it was refused. */
bool master_session_is_over(const master_session_t *self, usec_t now);

/* Why the master refused this worker, or NULL. */
const char *master_session_refusal(const master_session_t *self);
