#include "proto/transport/socket.h"

#include <stdatomic.h>

#include "proto/transport/token.h"

enum { KEY_TEXT_BYTES = 41, HANDSHAKE_LIMIT_MS = 10000, LINGER_MS = 500 };

/* czmq would otherwise take SIGINT and SIGTERM, and log to standard output. */
static void *start_library(void *unused)
{
    zsys_handler_set(NULL);
    zsys_init();
    zsys_set_logstream(stderr);
    return unused;
}

zcert_t *socket_keys(const char *token, socket_role_t role)
{
    guint8 secret[TOKEN_KEY_BYTES], public_key[TOKEN_KEY_BYTES];
    char secret_text[KEY_TEXT_BYTES], public_text[KEY_TEXT_BYTES];
    token_derive(token, role == SOCKET_MASTER ? "throng master" : "throng peer", secret);
    zmq_z85_encode(secret_text, secret, sizeof secret);
    if (zmq_curve_public(public_text, secret_text) != 0)
        g_error("libzmq was built without CURVE");
    zmq_z85_decode(public_key, public_text);
    return zcert_new_from(public_key, secret);
}

zsock_t *socket_new(const char *token, socket_role_t role)
{
    static GOnce started = G_ONCE_INIT;
    g_once(&started, start_library, NULL);

    zsock_t *socket = zsock_new(role == SOCKET_MASTER ? ZMQ_ROUTER : ZMQ_DEALER);
    if (!socket)
        g_error("cannot make a socket: %s", zmq_strerror(errno));
    zsock_set_linger(socket, LINGER_MS);
    zsock_set_handshake_ivl(socket, HANDSHAKE_LIMIT_MS);

    zcert_t *master = socket_keys(token, SOCKET_MASTER), *peer = socket_keys(token, SOCKET_PEER);
    zcert_apply(role == SOCKET_MASTER ? master : peer, socket);
    if (role == SOCKET_MASTER)
        zsock_set_curve_server(socket, 1);
    else
        zsock_set_curve_serverkey(socket, zcert_public_txt(master));
    zcert_destroy(&master);
    zcert_destroy(&peer);
    return socket;
}

bool socket_connect(void *socket, const address_t *address)
{
    g_autofree char *text = address_text(address);
    g_autofree char *endpoint = g_strconcat("tcp://", text, NULL);
    int ipv6 = strchr(address->host, ':') != NULL;
    return zmq_setsockopt(socket, ZMQ_IPV6, &ipv6, sizeof ipv6) == 0 &&
           zmq_connect(socket, endpoint) == 0;
}

zsock_t *socket_monitor(zsock_t *socket, int events)
{
    static atomic_int monitors;
    g_autofree char *endpoint = g_strdup_printf("inproc://monitor-%d", monitors++);
    zmq_socket_monitor(zsock_resolve(socket), endpoint, events);
    zsock_t *monitor = zsock_new(ZMQ_PAIR);
    if (!monitor || zsock_connect(monitor, "%s", endpoint) != 0)
        g_error("cannot monitor a socket: %s", zmq_strerror(errno));
    return monitor;
}

void socket_unmonitor(zsock_t *socket, zsock_t **monitor)
{
    if (!*monitor)
        return;
    while (socket_next_event(*monitor, NULL))
        continue;
    zmq_socket_monitor(zsock_resolve(socket), NULL, 0);
    zsock_destroy(monitor);
}

zmsg_t *socket_next_message(zsock_t *socket)
{
    return zsock_events(socket) & ZMQ_POLLIN ? zmsg_recv(socket) : NULL;
}

int socket_next_event(zsock_t *monitor, int *value)
{
    zmsg_t *message = socket_next_message(monitor);
    uint16_t event = 0;
    if (message)
        memcpy(&event, zframe_data(zmsg_first(message)), sizeof event);
    if (message && value)
        memcpy(value, zframe_data(zmsg_first(message)) + sizeof event, sizeof *value);
    zmsg_destroy(&message);
    return event;
}

void socket_poll(zmq_pollitem_t *items, int count, usec_t until)
{
    usec_t left = until - clock_now();
    zmq_poll(items, count, (CLAMP(left, 0, MINUTE) + MILLISECOND - 1) / MILLISECOND);
}
