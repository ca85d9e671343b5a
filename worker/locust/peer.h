/* The connection to a Locust master: a plain DEALER that sends [type, data, node_id]. */
#pragma once

#include "common/base/msgpack.h"
#include "proto/transport/address.h"
#include "worker/locust/order.h"

#define LOCUST_SILENCE_LIMIT (10 * SECOND)

typedef struct locust_peer locust_peer_t;

locust_peer_t *locust_peer_new(const address_t *master, GError **error);

/* Waits briefly for what is still to be sent. */
void locust_peer_destroy(locust_peer_t **self);

/* Drops the connection and anything unsent, and connects again under the same id. */
void locust_peer_reconnect(locust_peer_t *self);

/* Returns when there is something to take, when `descriptor` is readable, or at `until`. */
void locust_peer_wait(locust_peer_t *self, int descriptor, usec_t until);

typedef enum { LOCUST_NO_CHANGE, LOCUST_CONNECTED, LOCUST_DISCONNECTED } locust_change_t;

/* A master that is frozen or cut off for LOCUST_SILENCE_LIMIT counts as disconnected. */
locust_change_t locust_peer_take_change(locust_peer_t *self);

/* The next order that is well formed, which the caller clears. False if there is none. */
bool locust_peer_take_order(locust_peer_t *self, locust_order_t *order);

/* Between these two, the caller packs exactly one value: the message's data. */
msgpack_packer *locust_peer_begin(locust_peer_t *self, const char *type);
void locust_peer_send(locust_peer_t *self);

/* Sends a message whose data is nil. */
void locust_peer_say(locust_peer_t *self, const char *type);

/* Locust drops a message that has text which is not UTF-8, so stray bytes are replaced. */
void locust_pack_text(msgpack_packer *out, view_t text);
