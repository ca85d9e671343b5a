/* The workers that have registered, their channels and their heartbeats. */
#pragma once

#include "proto/channel.h"

typedef struct registry registry_t;

typedef struct {
    char *id;
    channel_t *channel;
    int64_t link, attempt;
    usec_t heard_at;
    health_t health;
    bool lost;    /* silent for so long that it must have stopped its load */
    bool leaving; /* it takes no more work */
} worker_entry_t;

typedef struct {
    /* A worker has registered or is back; or it is lost; or its record is about to be freed. */
    void (*joined)(void *context, worker_entry_t *worker);
    void (*lost)(void *context, worker_entry_t *worker);
    void (*removed)(void *context, worker_entry_t *worker);
    void *context;
} registry_hooks_t;

typedef struct {
    wire_t wire;
    usec_t heartbeat_timeout;
    size_t max_workers;
    uint64_t seed; /* differs from one master process to the next */
    bool quiet;
    registry_hooks_t hooks;
} registry_config_t;

registry_t *registry_new(const registry_config_t *config);
void registry_destroy(registry_t **self);

/* Handles registration, heartbeats and goodbyes. Returns the sender if the message is a report to
 * be acted on. Sets `error` if the message is refused or has no place here. */
worker_entry_t *registry_receive(registry_t *self, const message_t *message, usec_t now,
                                 GError **error);

/* Finds the workers that have been silent for too long. */
void registry_tick(registry_t *self, usec_t now);

/* The master itself was not listening for this long, which is not the workers' fault. */
void registry_extend_deadlines(registry_t *self, usec_t pause);

void registry_forget_lost(registry_t *self);

/* Of worker_entry_t, in order of joining. */
const GPtrArray *registry_workers(const registry_t *self);
size_t registry_available(const registry_t *self);

static inline bool worker_is_available(const worker_entry_t *worker)
{
    return !worker->lost && !worker->leaving;
}
