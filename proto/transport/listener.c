#include "proto/transport/listener.h"

#include "proto/transport/socket.h"

/* Past this libzmq hangs up without telling us; below it an oversized message can be counted. */
enum { HANG_UP_BYTES = 2 * MESSAGE_MAX_BYTES, BACKLOG = 4096 };

struct listener {
    zsock_t *router, *monitor;
    zactor_t *auth;
    int port;
};

/* CURVE alone admits any client that knows the server's public key. */
static zactor_t *admit_only_peers(const char *token)
{
    zcertstore_t *store = zcertstore_new(NULL);
    zcert_t *peer = socket_keys(token, SOCKET_PEER);
    zcertstore_insert(store, &peer);
    return zactor_new(zauth, store);
}

/* libzmq binds to addresses and interfaces, but does not look names up. */
static char *bindable_host(const char *host)
{
    struct addrinfo hints = {.ai_family = AF_INET}, *found = NULL;
    char numeric[NI_MAXHOST];
    if (strcmp(host, "*") == 0 || strchr(host, ':') || getaddrinfo(host, NULL, &hints, &found) != 0)
        return g_strdup(host);
    getnameinfo(found->ai_addr, found->ai_addrlen, numeric, sizeof numeric, NULL, 0,
                NI_NUMERICHOST);
    freeaddrinfo(found);
    return g_strdup(numeric);
}

static bool bind_to(listener_t *self, const address_t *address, GError **error)
{
    g_autofree char *host = bindable_host(address->host);
    zsock_set_ipv6(self->router, strcmp(host, "*") == 0 || strchr(host, ':'));
    g_autofree char *endpoint =
        g_strdup_printf(strchr(host, ':') ? "tcp://[%s]:%d" : "tcp://%s:%d", host, address->port);
    if (zmq_bind(zsock_resolve(self->router), endpoint) != 0) {
        const char *cause = errno == ENODEV ? "not an address of this machine" : g_strerror(errno);
        g_autofree char *text = address_text(address);
        return error_set(error, "cannot listen on %s: %s", text, cause);
    }
    char *bound = zsock_last_endpoint(self->router);
    self->port = (int)g_ascii_strtoll(strrchr(bound, ':') + 1, NULL, 10);
    zstr_free(&bound);
    return true;
}

listener_t *listener_new(const address_t *address, const char *token, GError **error)
{
    listener_t *self = g_new0(listener_t, 1);
    self->router = socket_new(token, SOCKET_MASTER);
    self->auth = admit_only_peers(token);
    zsock_set_zap_domain(self->router, "throng");
    zsock_set_router_handover(self->router, 1);
    zsock_set_maxmsgsize(self->router, HANG_UP_BYTES);
    zsock_set_backlog(self->router, BACKLOG);
    zsock_set_tcp_keepalive(self->router, 1);
    zsock_set_tcp_keepalive_idle(self->router, 60);
    self->monitor = socket_monitor(self->router, ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                                                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
    if (!bind_to(self, address, error))
        listener_destroy(&self);
    return self;
}

void listener_destroy(listener_t **self)
{
    if (!*self)
        return;
    socket_unmonitor((*self)->router, &(*self)->monitor);
    zsock_destroy(&(*self)->router);
    zactor_destroy(&(*self)->auth);
    g_clear_pointer(self, g_free);
}

int listener_port(const listener_t *self)
{
    return self->port;
}

/* A ROUTER drops what it cannot deliver, which is what the channel expects of it. */
static void transmit(void *context, const char *node_id, GBytes *frame)
{
    void *router = zsock_resolve(((listener_t *)context)->router);
    zmq_send(router, node_id, strlen(node_id), ZMQ_SNDMORE | ZMQ_DONTWAIT);
    zmq_send(router, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame), ZMQ_DONTWAIT);
}

wire_t listener_wire(listener_t *self)
{
    return (wire_t){transmit, self};
}

void listener_poll_items(listener_t *self, zmq_pollitem_t items[LISTENER_POLL_ITEMS])
{
    items[0] = socket_poll_item(self->router);
    items[1] = socket_poll_item(self->monitor);
}

static message_t *decode_frames(zmsg_t *frames, GError **error)
{
    view_t sender = socket_frame_view(zmsg_first(frames));
    view_t body = socket_frame_view(zmsg_last(frames));
    if (zmsg_size(frames) != 2 || body.length > MESSAGE_MAX_BYTES) {
        error_set(error, "not one frame of at most %d MiB", MESSAGE_MAX_BYTES >> 20);
        return NULL;
    }
    message_t *message = message_decode(body, error);
    if (message && !view_equal(sender, view_of(message->node_id))) {
        error_set(error, "the node id is not the socket's routing id");
        message_destroy(&message);
    }
    return message;
}

message_t *listener_receive(listener_t *self, GError **error)
{
    zmsg_t *frames = socket_next_message(self->router);
    message_t *message = frames ? decode_frames(frames, error) : NULL;
    zmsg_destroy(&frames);
    return message;
}

int listener_take_unauthenticated(listener_t *self)
{
    int count = 0;
    while (socket_next_event(self->monitor))
        count++;
    return count;
}
