#include "proto/transport/listener.h"

#include "proto/transport/socket.h"
#include "proto/transport/strangers.h"

/* Past this libzmq hangs up without telling us; below it an oversized message can be counted. */
enum { HANG_UP_BYTES = 2 * MESSAGE_MAX_BYTES, BACKLOG = 4096 };

struct listener {
    zsock_t *router, *monitor;
    zactor_t *auth;
    address_t bound; /* numeric */
    strangers_t *strangers;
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
    address_parse(&self->bound, bound + strlen("tcp://"), 0, NULL);
    zstr_free(&bound);
    return true;
}

listener_t *listener_new(const address_t *address, const char *token, size_t room, GError **error)
{
    listener_t *self = g_new0(listener_t, 1);
    self->strangers = strangers_new(room);
    self->router = socket_new(token, SOCKET_MASTER);
    self->auth = admit_only_peers(token);
    zsock_set_zap_domain(self->router, "throng");
    zsock_set_router_handover(self->router, 1);
    zsock_set_maxmsgsize(self->router, HANG_UP_BYTES);
    zsock_set_backlog(self->router, BACKLOG);
    zsock_set_tcp_keepalive(self->router, 1);
    zsock_set_tcp_keepalive_idle(self->router, 60);
    self->monitor = socket_monitor(self->router, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED |
                                                     ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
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
    /* Its thread has yet to close a socket. If czmq finds that open at exit, it sleeps for 200 ms.
     */
    g_usleep(MILLISECOND / 2);
    strangers_destroy(&(*self)->strangers);
    g_clear_pointer(self, g_free);
}

address_t listener_address(const listener_t *self)
{
    return self->bound;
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

static view_t view_of_frame(zmq_msg_t *frame)
{
    return (view_t){zmq_msg_data(frame), zmq_msg_size(frame)};
}

static message_t *decode(view_t sender, view_t body, bool alone, GError **error)
{
    if (!alone || body.length > MESSAGE_MAX_BYTES) {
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

/* czmq's frames do not tell which connection they came on, so this uses libzmq's. */
message_t *listener_receive(listener_t *self, GError **error)
{
    void *router = zsock_resolve(self->router);
    zmq_msg_t sender, body;
    zmq_msg_init(&sender);
    zmq_msg_init(&body);
    message_t *message = NULL;
    if (zmq_msg_recv(&sender, router, ZMQ_DONTWAIT) >= 0) {
        int frames = 1;
        while (zmq_msg_recv(&body, router, ZMQ_DONTWAIT) >= 0 && zmq_msg_more(&body))
            frames++;
        strangers_authenticated(self->strangers, zmq_msg_get(&body, ZMQ_SRCFD));
        message = decode(view_of_frame(&sender), view_of_frame(&body), frames == 1, error);
    }
    zmq_msg_close(&sender);
    zmq_msg_close(&body);
    return message;
}

int listener_tend(listener_t *self)
{
    int refused = 0;
    usec_t now = clock_now();
    for (int event, socket; (event = socket_next_event(self->monitor, &socket));) {
        if (event == ZMQ_EVENT_ACCEPTED)
            strangers_connected(self->strangers, socket, now);
        else if (event == ZMQ_EVENT_DISCONNECTED)
            strangers_disconnected(self->strangers, socket);
        else
            refused++;
    }
    strangers_make_room(self->strangers, now);
    return refused;
}
