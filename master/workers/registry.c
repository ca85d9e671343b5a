#include "master/workers/registry.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "common/base/rng.h"
#include "common/base/units.h"
#include "common/base/version.h"

/* A worker's lease is over before the timeout; this covers the time it needs to notice. */
#define LOST_MARGIN (250 * MILLISECOND)
/* For this long a lost worker can still come back with its results. */
#define FORGET_AFTER HOUR

struct registry {
    registry_config_t config;
    GPtrArray *workers;
    GHashTable *by_id;
    rng_t links;
};

static void free_worker(void *pointer)
{
    worker_entry_t *worker = pointer;
    channel_destroy(&worker->channel);
    g_free(worker->id);
    g_free(worker);
}

registry_t *registry_new(const registry_config_t *config)
{
    registry_t *self = g_new(registry_t, 1);
    *self = (registry_t){.config = *config,
                         .workers = g_ptr_array_new_with_free_func(free_worker),
                         .by_id = g_hash_table_new(g_str_hash, g_str_equal),
                         .links = rng_seeded(config->seed, 0)};
    return self;
}

void registry_destroy(registry_t **self)
{
    if (!*self)
        return;
    g_hash_table_unref((*self)->by_id);
    g_ptr_array_unref((*self)->workers);
    g_clear_pointer(self, g_free);
}

static void remove_worker(registry_t *self, worker_entry_t *worker)
{
    self->config.hooks.removed(self->config.hooks.context, worker);
    g_hash_table_remove(self->by_id, worker->id);
    g_ptr_array_remove(self->workers, worker);
}

static bool admit(const registry_t *self, const message_t *ready, GError **error)
{
    if (ready->client_ready.protocol != PROTOCOL_VERSION)
        return error_set(error,
                         "the worker speaks protocol %" PRId64 " (version %.32s), the master "
                         "protocol %d (version %s); run the same release on both",
                         ready->client_ready.protocol,
                         ready->client_ready.version ? ready->client_ready.version : "unknown",
                         PROTOCOL_VERSION, THRONG_VERSION);
    if (!g_hash_table_contains(self->by_id, ready->node_id) &&
        self->workers->len >= self->config.max_workers &&
        registry_available(self) >= self->config.max_workers)
        return error_set(error,
                         "the master has descriptors for only %zu workers; raise its limit "
                         "(ulimit -Hn, or LimitNOFILE)",
                         self->config.max_workers);
    return true;
}

static worker_entry_t *add_worker(registry_t *self, const message_t *ready, usec_t now)
{
    worker_entry_t *worker = g_new(worker_entry_t, 1);
    *worker = (worker_entry_t){.id = g_strdup(ready->node_id),
                               .link = (int64_t)(rng_next(&self->links) >> 16) + 1,
                               .attempt = ready->client_ready.attempt,
                               .heard_at = now,
                               .health.descriptor_limit = ready->client_ready.descriptor_limit};
    worker->channel = channel_new(self->config.wire, worker->id, worker->link);
    g_ptr_array_add(self->workers, worker);
    g_hash_table_insert(self->by_id, worker->id, worker);
    if (!self->config.quiet)
        log_info("worker %s joined (%zu in all)", worker->id, registry_available(self));
    return worker;
}

static void hear(registry_t *self, worker_entry_t *worker, usec_t now)
{
    worker->heard_at = now;
    if (!worker->lost)
        return;
    worker->lost = false;
    log_info("worker %s is back", worker->id);
    self->config.hooks.joined(self->config.hooks.context, worker);
}

static void welcome(registry_t *self, worker_entry_t *worker, const message_t *ready, usec_t now)
{
    message_t *answer = message_new(MESSAGE_WELCOME);
    answer->welcome.attempt = worker->attempt;
    answer->welcome.heartbeat_timeout = self->config.heartbeat_timeout;
    answer->welcome.sent_at = ready->client_ready.sent_at;
    answer->welcome.master_time = now;
    channel_send(worker->channel, answer);
}

static void register_worker(registry_t *self, const message_t *ready, usec_t now, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (!admit(self, ready, &refusal)) {
        message_t *answer = message_new(MESSAGE_REFUSED);
        answer->refused.reason = g_strdup(refusal->message);
        wire_send(self->config.wire, ready->node_id, answer);
        g_propagate_error(error, g_steal_pointer(&refusal));
        return;
    }
    worker_entry_t *worker = g_hash_table_lookup(self->by_id, ready->node_id);
    if (worker && worker->attempt == ready->client_ready.attempt) {
        welcome(self, worker, ready, now);
        hear(self, worker, now);
    } else if (!worker || worker->attempt < ready->client_ready.attempt) {
        if (worker)
            remove_worker(self, worker);
        worker = add_worker(self, ready, now);
        welcome(self, worker, ready, now);
        self->config.hooks.joined(self->config.hooks.context, worker);
    }
}

static void answer_heartbeat(worker_entry_t *worker, const message_t *heartbeat, usec_t now)
{
    worker->health = heartbeat->heartbeat.health;
    message_t *answer = message_new(MESSAGE_HEARTBEAT_REPLY);
    answer->heartbeat_reply.sent_at = heartbeat->heartbeat.sent_at;
    answer->heartbeat_reply.master_time = now;
    channel_send(worker->channel, answer);
    channel_retry(worker->channel, now);
}

static void ask_to_reconnect(registry_t *self, const message_t *message, GError **error)
{
    if (message->type != MESSAGE_HEARTBEAT && message->type != MESSAGE_ACK)
        error_set(error, "`%s` from a worker that has not registered",
                  message_type_name(message->type));
    message_t *answer = message_new(MESSAGE_RECONNECT);
    answer->link = message->link;
    wire_send(self->config.wire, message->node_id, answer);
}

worker_entry_t *registry_receive(registry_t *self, const message_t *message, usec_t now,
                                 GError **error)
{
    if (message->type == MESSAGE_CLIENT_READY) {
        register_worker(self, message, now, error);
        return NULL;
    }
    worker_entry_t *worker = g_hash_table_lookup(self->by_id, message->node_id);
    if (!worker || worker->link != message->link) {
        ask_to_reconnect(self, message, error);
        return NULL;
    }
    hear(self, worker, now);
    if (!channel_accept(worker->channel, message) || message->type == MESSAGE_ACK)
        return NULL;
    if (message->type == MESSAGE_HEARTBEAT) {
        answer_heartbeat(worker, message, now);
    } else if (message->type == MESSAGE_QUIT) {
        if (!self->config.quiet)
            log_info("worker %s left", worker->id);
        remove_worker(self, worker);
    } else {
        worker->leaving |= message->type == MESSAGE_LEAVING;
        return worker;
    }
    return NULL;
}

void registry_tick(registry_t *self, usec_t now)
{
    for (guint i = self->workers->len; i-- > 0;) {
        worker_entry_t *worker = self->workers->pdata[i];
        usec_t silence = now - worker->heard_at - self->config.heartbeat_timeout;
        if (!worker->lost && silence > LOST_MARGIN) {
            worker->lost = true;
            log_warning("worker %s is lost: no word from it for %s", worker->id,
                        units_duration(self->config.heartbeat_timeout).text);
            self->config.hooks.lost(self->config.hooks.context, worker);
        } else if (silence > FORGET_AFTER) {
            remove_worker(self, worker);
        }
    }
}

void registry_extend_deadlines(registry_t *self, usec_t pause)
{
    for (guint i = 0; i < self->workers->len; i++)
        ((worker_entry_t *)self->workers->pdata[i])->heard_at += pause;
}

void registry_forget_lost(registry_t *self)
{
    for (guint i = self->workers->len; i-- > 0;) {
        if (((worker_entry_t *)self->workers->pdata[i])->lost)
            remove_worker(self, self->workers->pdata[i]);
    }
}

const GPtrArray *registry_workers(const registry_t *self)
{
    return self->workers;
}

size_t registry_available(const registry_t *self)
{
    size_t count = 0;
    for (guint i = 0; i < self->workers->len; i++)
        count += worker_is_available(self->workers->pdata[i]);
    return count;
}
