/* A worker's or ctl's end of the control port. It connects, and connects again, by itself. */
#pragma once

#include "proto/channel.h"
#include "proto/transport/address.h"

typedef struct dialer dialer_t;

/* A message longer than `max_bytes` ends the connection. */
dialer_t *dialer_new(const address_t *master, const char *token, const char *node_id, int max_bytes,
                     GError **error);
void dialer_destroy(dialer_t **self);

/* Frames are lost while there is no connection. */
wire_t dialer_wire(dialer_t *self);
bool dialer_can_send(const dialer_t *self);

/* Whether it has yet to learn the address of the master's name. */
bool dialer_is_looking_up(const dialer_t *self);

/* Waits until something arrives or connects, `descriptor` (unless -1) is readable, or `until`.
 * Fails when trying on is useless: the token is wrong, or what answers is not a master. */
bool dialer_wait(dialer_t *self, int descriptor, usec_t until, GError **error);

/* The next message that decodes, or NULL if none waits. */
message_t *dialer_receive(dialer_t *self);
