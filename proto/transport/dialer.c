#include "proto/transport/dialer.h"

#include "common/base/log.h"
#include "proto/transport/lookup.h"
#include "proto/transport/socket.h"

/* TCP's own retries back off for longer than a link was down, so it is quicker to dial again. */
enum {
    TCP_PATIENCE_MS = 1000,
    REDIAL_MS = 100,
    FAILURES_TO_SUSPECT_TOKEN = 3,
    ZMTP_SIGNATURE = 0xff
};

/* libzmq gives up for good after some errors, and only a new socket recovers. */
#define REBUILD_AFTER (5 * SECOND)

struct dialer {
    char *address, *token, *node_id;
    int max_bytes;
    lookup_t *lookup;
    address_t dialled; /* numeric */
    usec_t dialled_at;
    zsock_t *dealer, *monitor;
    /* ZMQ_IMMEDIATE would tell this too, but it discards unread messages when the master hangs up.
     */
    bool connected;
    int failures;
    bool warned;
};

static void open_socket(dialer_t *self)
{
    self->dealer = socket_new(self->token, SOCKET_PEER);
    zsock_set_identity(self->dealer, self->node_id);
    zsock_set_maxmsgsize(self->dealer, self->max_bytes);
    zsock_set_tcp_maxrt(self->dealer, TCP_PATIENCE_MS);
    zsock_set_connect_timeout(self->dealer, TCP_PATIENCE_MS);
    zsock_set_reconnect_ivl(self->dealer, REDIAL_MS);
    self->monitor = socket_monitor(
        self->dealer, ZMQ_EVENT_CONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED |
                          ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                          ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
}

static void close_socket(dialer_t *self)
{
    socket_unmonitor(self->dealer, &self->monitor);
    zsock_destroy(&self->dealer);
    self->connected = false;
}

static bool dial_if_due(dialer_t *self, GError **error)
{
    usec_t now = clock_now();
    if (self->connected)
        lookup_stay_until(self->lookup, now + REBUILD_AFTER);
    const address_t *address = lookup_next(self->lookup, now);
    if (!address)
        return true;
    if (self->dialled_at) {
        close_socket(self);
        open_socket(self);
    }
    self->dialled = *address;
    self->dialled_at = now;
    return socket_connect(zsock_resolve(self->dealer), address) ||
           error_set(error, "cannot connect to %s: %s", self->address, zmq_strerror(errno));
}

dialer_t *dialer_new(const address_t *master, const char *token, const char *node_id, int max_bytes,
                     GError **error)
{
    dialer_t *self = g_new0(dialer_t, 1);
    self->address = address_text(master);
    self->token = g_strdup(token);
    self->node_id = g_strdup(node_id);
    self->max_bytes = max_bytes;
    self->lookup = lookup_new(master);
    open_socket(self);
    if (!dial_if_due(self, error))
        dialer_destroy(&self);
    return self;
}

void dialer_destroy(dialer_t **self)
{
    if (!*self)
        return;
    close_socket(*self);
    lookup_destroy(&(*self)->lookup);
    g_free((*self)->address);
    g_free((*self)->token);
    g_free((*self)->node_id);
    g_clear_pointer(self, g_free);
}

static void transmit(void *context, const char *node_id, GBytes *frame)
{
    (void)node_id;
    const dialer_t *self = context;
    if (self->connected)
        zmq_send(zsock_resolve(self->dealer), g_bytes_get_data(frame, NULL),
                 g_bytes_get_size(frame), ZMQ_DONTWAIT);
}

wire_t dialer_wire(dialer_t *self)
{
    return (wire_t){transmit, self};
}

bool dialer_can_send(const dialer_t *self)
{
    return self->connected;
}

bool dialer_is_looking_up(const dialer_t *self)
{
    return lookup_is_pending(self->lookup);
}

/* A master hangs up on a wrong key without a word, but so does a port forwarder whose master is
 * not up yet. Only the master opens with ZeroMQ's signature. */
static bool zeromq_answers(const dialer_t *self)
{
    zsock_t *probe = zsock_new(ZMQ_STREAM);
    if (!probe)
        return false;
    zsock_set_rcvtimeo(probe, TCP_PATIENCE_MS);
    socket_connect(zsock_resolve(probe), &self->dialled);
    zmsg_t *connected = zmsg_recv(probe);
    zmsg_t *greeting = connected ? zmsg_recv(probe) : NULL;
    view_t bytes = greeting ? socket_frame_view(zmsg_last(greeting)) : (view_t){0};
    bool answers = bytes.length > 0 && (guint8)bytes.data[0] == ZMTP_SIGNATURE;
    zmsg_destroy(&connected);
    zmsg_destroy(&greeting);
    zsock_destroy(&probe);
    return answers;
}

static bool read_events(dialer_t *self, GError **error)
{
    for (int event; (event = socket_next_event(self->monitor, NULL));) {
        self->connected = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
        if (event == ZMQ_EVENT_CONNECTED)
            lookup_stay_until(self->lookup, self->dialled_at + REBUILD_AFTER);
        if (event == ZMQ_EVENT_CONNECTED || event == ZMQ_EVENT_DISCONNECTED)
            continue;
        if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL)
            return error_set(error, "what listens at %s is not a Throng master", self->address);
        self->failures = self->connected ? 0 : self->failures + 1;
        bool refused = event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
        /* Failures count only once ZeroMQ is known to be there, so a master may start meanwhile. */
        if (self->failures == 1 && !refused && !zeromq_answers(self))
            self->failures = 0;
        if (refused || self->failures >= FAILURES_TO_SUSPECT_TOKEN)
            return error_set(error,
                             "the master at %s refused the token; set THRONG_TOKEN to what "
                             "`throng token` prints on the master's machine",
                             self->address);
    }
    return true;
}

bool dialer_wait(dialer_t *self, int descriptor, usec_t until, GError **error)
{
    zmq_pollitem_t items[] = {socket_poll_item(self->dealer),
                              socket_poll_item(self->monitor),
                              {.fd = descriptor, .events = ZMQ_POLLIN}};
    socket_poll(items, descriptor < 0 ? 2 : 3, MIN(until, lookup_due(self->lookup)));
    if (self->connected)
        lookup_stay_until(self->lookup, clock_now() + REBUILD_AFTER);
    if (items[1].revents && !read_events(self, error))
        return false;
    /* A new socket would lose what waits to be read. */
    return items[0].revents || dial_if_due(self, error);
}

message_t *dialer_receive(dialer_t *self)
{
    for (zmsg_t *frames; (frames = socket_next_message(self->dealer));) {
        g_autoptr(GError) error = NULL;
        message_t *message = message_decode(socket_frame_view(zmsg_last(frames)), &error);
        zmsg_destroy(&frames);
        if (message)
            return message;
        if (!self->warned)
            log_warning("dropped a message from the master: %s", error->message);
        self->warned = true;
    }
    return NULL;
}
