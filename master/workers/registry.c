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
    GPtrArray *peers;
    GHashTable *by_id;
    rng_t links;
};

static void free_peer(void *pointer)
{
    peer_t *peer = pointer;
    channel_destroy(&peer->channel);
    g_free(peer->id);
    g_free(peer);
}

registry_t *registry_new(const registry_config_t *config)
{
    registry_t *self = g_new(registry_t, 1);
    *self = (registry_t){.config = *config,
                         .peers = g_ptr_array_new_with_free_func(free_peer),
                         .by_id = g_hash_table_new(g_str_hash, g_str_equal),
                         .links = rng_seeded(config->seed, 0)};
    return self;
}

void registry_destroy(registry_t **self)
{
    if (!*self)
        return;
    g_hash_table_unref((*self)->by_id);
    g_ptr_array_unref((*self)->peers);
    g_clear_pointer(self, g_free);
}

static void remove_peer(registry_t *self, peer_t *peer)
{
    self->config.hooks.removed(self->config.hooks.context, peer);
    g_hash_table_remove(self->by_id, peer->id);
    g_ptr_array_remove(self->peers, peer);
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
        self->peers->len >= self->config.max_workers &&
        registry_available(self) >= self->config.max_workers)
        return error_set(error,
                         "the master has descriptors for only %zu workers; raise its limit "
                         "(ulimit -Hn, or LimitNOFILE)",
                         self->config.max_workers);
    return true;
}

static peer_t *add_peer(registry_t *self, const message_t *ready, usec_t now)
{
    peer_t *peer = g_new(peer_t, 1);
    *peer = (peer_t){.id = g_strdup(ready->node_id),
                     .link = (int64_t)(rng_next(&self->links) >> 16) + 1,
                     .attempt = ready->client_ready.attempt,
                     .heard_at = now,
                     .health.descriptor_limit = ready->client_ready.descriptor_limit};
    peer->channel = channel_new(self->config.wire, peer->id, peer->link);
    g_ptr_array_add(self->peers, peer);
    g_hash_table_insert(self->by_id, peer->id, peer);
    if (!self->config.quiet)
        log_info("worker %s joined (%zu in all)", peer->id, registry_available(self));
    return peer;
}

static void hear(registry_t *self, peer_t *peer, usec_t now)
{
    peer->heard_at = now;
    if (!peer->lost)
        return;
    peer->lost = false;
    log_info("worker %s is back", peer->id);
    self->config.hooks.joined(self->config.hooks.context, peer);
}

static void welcome(registry_t *self, peer_t *peer, const message_t *ready, usec_t now)
{
    message_t *answer = message_new(MESSAGE_WELCOME);
    answer->welcome.attempt = peer->attempt;
    answer->welcome.heartbeat_timeout = self->config.heartbeat_timeout;
    answer->welcome.sent_at = ready->client_ready.sent_at;
    answer->welcome.master_time = now;
    channel_send(peer->channel, answer);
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
    peer_t *peer = g_hash_table_lookup(self->by_id, ready->node_id);
    if (peer && peer->attempt == ready->client_ready.attempt) {
        welcome(self, peer, ready, now);
        hear(self, peer, now);
    } else if (!peer || peer->attempt < ready->client_ready.attempt) {
        if (peer)
            remove_peer(self, peer);
        peer = add_peer(self, ready, now);
        welcome(self, peer, ready, now);
        self->config.hooks.joined(self->config.hooks.context, peer);
    }
}

static void answer_heartbeat(peer_t *peer, const message_t *heartbeat, usec_t now)
{
    peer->health = heartbeat->heartbeat.health;
    message_t *answer = message_new(MESSAGE_HEARTBEAT_REPLY);
    answer->heartbeat_reply.sent_at = heartbeat->heartbeat.sent_at;
    answer->heartbeat_reply.master_time = now;
    channel_send(peer->channel, answer);
    channel_retry(peer->channel, now);
}

static void turn_away(registry_t *self, const message_t *message, GError **error)
{
    if (message->type != MESSAGE_HEARTBEAT && message->type != MESSAGE_ACK)
        error_set(error, "`%s` from a worker that has not registered",
                  message_type_name(message->type));
    message_t *answer = message_new(MESSAGE_RECONNECT);
    answer->link = message->link;
    wire_send(self->config.wire, message->node_id, answer);
}

peer_t *registry_receive(registry_t *self, const message_t *message, usec_t now, GError **error)
{
    if (message->type == MESSAGE_CLIENT_READY) {
        register_worker(self, message, now, error);
        return NULL;
    }
    peer_t *peer = g_hash_table_lookup(self->by_id, message->node_id);
    if (!peer || peer->link != message->link) {
        turn_away(self, message, error);
        return NULL;
    }
    hear(self, peer, now);
    if (!channel_accept(peer->channel, message) || message->type == MESSAGE_ACK)
        return NULL;
    if (message->type == MESSAGE_HEARTBEAT) {
        answer_heartbeat(peer, message, now);
    } else if (message->type == MESSAGE_QUIT) {
        if (!self->config.quiet)
            log_info("worker %s left", peer->id);
        remove_peer(self, peer);
    } else {
        peer->leaving |= message->type == MESSAGE_LEAVING;
        return peer;
    }
    return NULL;
}

void registry_tick(registry_t *self, usec_t now)
{
    for (guint i = self->peers->len; i-- > 0;) {
        peer_t *peer = self->peers->pdata[i];
        usec_t silence = now - peer->heard_at - self->config.heartbeat_timeout;
        if (!peer->lost && silence > LOST_MARGIN) {
            peer->lost = true;
            log_warning("worker %s is lost: no word from it for %s", peer->id,
                        units_duration(self->config.heartbeat_timeout).text);
            self->config.hooks.lost(self->config.hooks.context, peer);
        } else if (silence > FORGET_AFTER) {
            remove_peer(self, peer);
        }
    }
}

void registry_excuse(registry_t *self, usec_t pause)
{
    for (guint i = 0; i < self->peers->len; i++)
        ((peer_t *)self->peers->pdata[i])->heard_at += pause;
}

void registry_forget_lost(registry_t *self)
{
    for (guint i = self->peers->len; i-- > 0;) {
        if (((peer_t *)self->peers->pdata[i])->lost)
            remove_peer(self, self->peers->pdata[i]);
    }
}

const GPtrArray *registry_peers(const registry_t *self)
{
    return self->peers;
}

size_t registry_available(const registry_t *self)
{
    size_t count = 0;
    for (guint i = 0; i < self->peers->len; i++)
        count += peer_is_available(self->peers->pdata[i]);
    return count;
}
