/* A worker's standing with its master: registering, heartbeats, the lease on its load, and the
 * master's clock. It owns no socket and reads no clock. */
#pragma once

#include "proto/channel.h"
#include "worker/control/threads.h"

typedef struct session session_t;

typedef struct {
    const char *worker_id;
    const char *master_name; /* for the log */
    bool quiet;
    wire_t wire;
    message_sink_t orders;
    contact_t *contact;
} session_config_t;

session_t *session_new(const session_config_t *config, usec_t now);
void session_destroy(session_t **self);

/* Both take over the message: one from the master, one from the load thread. */
void session_receive(session_t *self, message_t *message, usec_t now);
void session_report(session_t *self, message_t *message, usec_t now);

/* Does what is due, and returns when to call it next. */
usec_t session_tick(session_t *self, const health_t *health, usec_t now);

/* Whether no report is waiting to be acknowledged. */
bool session_is_drained(const session_t *self);

/* Whether the worker's `quit` has been delivered or given up on, or it was refused. */
bool session_is_over(const session_t *self, usec_t now);

/* Why the master refused this worker, or NULL. */
const char *session_refusal(const session_t *self);
