/* The master's end of the control port. Only holders of the token get through. */
#pragma once

#include <zmq.h>

#include "proto/channel.h"
#include "proto/transport/address.h"

typedef struct listener listener_t;

enum { LISTENER_POLL_ITEMS = 2 };

/* `room` is the descriptors that its connections may have. */
listener_t *listener_new(const address_t *address, const char *token, size_t room, GError **error);
void listener_destroy(listener_t **self);

/* As it was bound, in numbers. */
address_t listener_address(const listener_t *self);
wire_t listener_wire(listener_t *self);
void listener_poll_items(listener_t *self, zmq_pollitem_t items[LISTENER_POLL_ITEMS]);

/* The next message. NULL with `error` set means that one was dropped; without, that none waits. */
message_t *listener_receive(listener_t *self, GError **error);

/* Keeps connections that lack the token from using up the room. Call it in every turn, before
 * listener_receive. Returns how many have failed the handshake since the last call. */
int listener_tend(listener_t *self);
