/* What both ends of the control port share: a ZeroMQ socket keyed by the token, and its monitor. */
#pragma once

#include <czmq.h>

#include "common/base/clock.h"
#include "common/base/view.h"
#include "proto/transport/address.h"

typedef enum { SOCKET_MASTER, SOCKET_PEER } socket_role_t;

/* The key pair that every holder of the token derives for that role. The caller destroys it. */
zcert_t *socket_keys(const char *token, socket_role_t role);

/* A ROUTER for the master or a DEALER for a peer, secured but not yet bound or connected. */
zsock_t *socket_new(const char *token, socket_role_t role);

/* Starts to connect any ZeroMQ socket to a numeric address. Sets errno if it fails. */
bool socket_connect(void *socket, const address_t *address);

/* A socket that reports the given ZMQ_EVENT_ bits. Destroy it with socket_unmonitor. */
zsock_t *socket_monitor(zsock_t *socket, int events);
void socket_unmonitor(zsock_t *socket, zsock_t **monitor);

/* The next event, or 0 if none is waiting. Its value goes to `value`, unless that is NULL. */
int socket_next_event(zsock_t *monitor, int *value);

/* The next whole message, or NULL if none is waiting. The caller destroys it. */
zmsg_t *socket_next_message(zsock_t *socket);

/* zmq_poll until a time of the monotonic clock. */
void socket_poll(zmq_pollitem_t *items, int count, usec_t until);

static inline zmq_pollitem_t socket_poll_item(zsock_t *socket)
{
    return (zmq_pollitem_t){.socket = zsock_resolve(socket), .events = ZMQ_POLLIN};
}

static inline view_t socket_frame_view(zframe_t *frame)
{
    return (view_t){(const char *)zframe_data(frame), zframe_size(frame)};
}
