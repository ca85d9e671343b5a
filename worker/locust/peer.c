#include "worker/locust/peer.h"

#include "common/base/log.h"
#include "proto/transport/lookup.h"
#include "proto/transport/socket.h"

enum { MAX_FRAME = 16 << 20, LINGER_MS = 500, PING_MS = 1000 };

struct locust_peer {
    char *id;
    lookup_t *lookup;
    address_t dialled; /* numeric; the host is empty until one is known */
    bool connected;
    void *context, *socket, *monitor;
    unsigned sockets_made;
    msgpack_sbuffer frame;
    msgpack_packer packer;
    bool warned;
};

/* Locust spreads users over hosts, which it takes to be the text before the first underscore. */
static char *locust_id_new(void)
{
    g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_MD5, uuid, -1);
    return g_strdup_printf("%s_%s", host, digits);
}

static void set_option(void *socket, int option, int value)
{
    zmq_setsockopt(socket, option, &value, sizeof value);
}

static bool open_sockets(locust_peer_t *self)
{
    int64_t largest = MAX_FRAME;
    self->socket = zmq_socket(self->context, ZMQ_DEALER);
    zmq_setsockopt(self->socket, ZMQ_ROUTING_ID, self->id, strlen(self->id));
    zmq_setsockopt(self->socket, ZMQ_MAXMSGSIZE, &largest, sizeof largest);
    set_option(self->socket, ZMQ_SNDHWM, 0);
    /* Older masters never answer a heartbeat, but their ZeroMQ answers these. */
    set_option(self->socket, ZMQ_HEARTBEAT_IVL, PING_MS);
    set_option(self->socket, ZMQ_HEARTBEAT_TIMEOUT, LOCUST_SILENCE_LIMIT / MILLISECOND - PING_MS);

    g_autofree char *events = g_strdup_printf("inproc://events-%u", self->sockets_made++);
    zmq_socket_monitor(self->socket, events,
                       ZMQ_EVENT_CONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED |
                           ZMQ_EVENT_DISCONNECTED);
    self->monitor = zmq_socket(self->context, ZMQ_PAIR);
    return zmq_connect(self->monitor, events) == 0 &&
           (!*self->dialled.host || socket_connect(self->socket, &self->dialled));
}

static void close_sockets(locust_peer_t *self, int linger_ms)
{
    zmq_socket_monitor(self->socket, NULL, 0);
    set_option(self->socket, ZMQ_LINGER, linger_ms);
    zmq_close(self->socket);
    zmq_close(self->monitor);
    self->connected = false;
}

locust_peer_t *locust_peer_new(const address_t *master, GError **error)
{
    g_autofree char *address = address_text(master);
    locust_peer_t *self = g_new0(locust_peer_t, 1);
    self->id = locust_id_new();
    self->lookup = lookup_new(master);
    self->context = zmq_ctx_new();
    msgpack_packer_init(&self->packer, &self->frame, msgpack_sbuffer_write);
    if (!open_sockets(self)) {
        error_set(error, "cannot connect to %s: %s", address, zmq_strerror(zmq_errno()));
        locust_peer_destroy(&self);
    }
    return self;
}

void locust_peer_destroy(locust_peer_t **self)
{
    locust_peer_t *peer = g_steal_pointer(self);
    if (!peer)
        return;
    close_sockets(peer, LINGER_MS);
    zmq_ctx_term(peer->context);
    msgpack_sbuffer_destroy(&peer->frame);
    lookup_destroy(&peer->lookup);
    g_free(peer->id);
    g_free(peer);
}

void locust_peer_reconnect(locust_peer_t *self)
{
    close_sockets(self, 0);
    if (!open_sockets(self))
        log_warning("cannot connect to %s: %s", self->dialled.host, zmq_strerror(zmq_errno()));
}

void locust_peer_wait(locust_peer_t *self, int descriptor, usec_t until)
{
    const address_t *next = self->connected ? NULL : lookup_next(self->lookup, clock_now());
    if (next && !g_str_equal(next->host, self->dialled.host)) {
        self->dialled = *next;
        locust_peer_reconnect(self);
    }
    zmq_pollitem_t items[] = {{.socket = self->socket, .events = ZMQ_POLLIN},
                              {.socket = self->monitor, .events = ZMQ_POLLIN},
                              {.fd = descriptor, .events = ZMQ_POLLIN}};
    socket_poll(items, G_N_ELEMENTS(items),
                self->connected ? until : MIN(until, lookup_due(self->lookup)));
}

locust_change_t locust_peer_take_change(locust_peer_t *self)
{
    uint16_t event = 0;
    if (zmq_recv(self->monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0)
        return LOCUST_NO_CHANGE;
    char unused_address;
    zmq_recv(self->monitor, &unused_address, 1, 0);
    self->connected = event != ZMQ_EVENT_DISCONNECTED;
    if (event == ZMQ_EVENT_CONNECTED)
        return LOCUST_NO_CHANGE;
    return event == ZMQ_EVENT_DISCONNECTED ? LOCUST_DISCONNECTED : LOCUST_CONNECTED;
}

static bool decode(locust_peer_t *self, zmq_msg_t *frame, locust_order_t *order)
{
    g_autoptr(GError) error = NULL;
    if (locust_order_decode(order, (view_t){zmq_msg_data(frame), zmq_msg_size(frame)}, &error))
        return true;
    if (!self->warned)
        log_warning("dropped a message from the Locust master: %s", error->message);
    self->warned = true;
    locust_order_clear(order);
    return false;
}

bool locust_peer_take_order(locust_peer_t *self, locust_order_t *order)
{
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    bool taken = false;
    while (!taken && zmq_msg_recv(&frame, self->socket, ZMQ_DONTWAIT) >= 0)
        taken = decode(self, &frame, order);
    zmq_msg_close(&frame);
    return taken;
}

msgpack_packer *locust_peer_begin(locust_peer_t *self, const char *type)
{
    msgpack_sbuffer_clear(&self->frame);
    msgpack_pack_array(&self->packer, 3);
    return pack_text(&self->packer, type);
}

void locust_peer_send(locust_peer_t *self)
{
    pack_text(&self->packer, self->id);
    zmq_send(self->socket, self->frame.data, self->frame.size, ZMQ_DONTWAIT);
}

void locust_peer_say(locust_peer_t *self, const char *type)
{
    msgpack_pack_nil(locust_peer_begin(self, type));
    locust_peer_send(self);
}

void locust_pack_text(msgpack_packer *out, view_t text)
{
    g_autofree char *valid =
        g_utf8_make_valid(text.length > 0 ? text.data : "", (gssize)text.length);
    pack_text(out, valid);
}
