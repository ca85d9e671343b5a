/* The connections to the control port that have not shown the token. libzmq accepts any number of
 * them, until the process has no descriptor left for anything else. */
#pragma once

#include <stddef.h>

#include "common/base/clock.h"

typedef struct strangers strangers_t;

/* `room` is the descriptors that all connections together may have. */
strangers_t *strangers_new(size_t room);
void strangers_destroy(strangers_t **self);

/* What libzmq reports of the socket with that descriptor. */
void strangers_connected(strangers_t *self, int socket, usec_t now);
void strangers_authenticated(strangers_t *self, int socket);
void strangers_disconnected(strangers_t *self, int socket);

/* Hangs up on the oldest while they take more than half of the room that is left to them. A
 * handshake gets a second first, unless there is no room at all. Call it straight after the last
 * report, so that no descriptor has changed hands. */
void strangers_make_room(strangers_t *self, usec_t now);
