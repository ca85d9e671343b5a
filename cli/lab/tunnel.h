/* Many TCP connections over one pair of pipes, so that workers reach their master through an SSH
 * session even where sshd forwards no ports. Both ends keep in touch, and notice a silence. */
#pragma once

#include <poll.h>

#include "common/base/clock.h"
#include "proto/transport/address.h"

typedef struct tunnel tunnel_t;

/* The descriptors stay the caller's, and must not block. */
tunnel_t *tunnel_new(int input, int output);
void tunnel_destroy(tunnel_t **self);

/* At one end: carries the connections that this listening socket accepts. It takes it over. */
void tunnel_accept_from(tunnel_t *self, int listener);

/* At the other: the numeric address that they lead to. Until it is set, they are refused. */
void tunnel_connect_to(tunnel_t *self, const address_t *address);

/* The silence after which the other end counts as gone. */
void tunnel_set_patience(tunnel_t *self, usec_t patience);

/* Short text for the other end itself. The caller frees what it takes; NULL if none waits. */
void tunnel_send_note(tunnel_t *self, const char *note);
char *tunnel_take_note(tunnel_t *self);

/* Waits until there is something to carry, one of `watched` is ready, or `until`, and carries it.
 * Fails when the other end has gone; its last notes can still be taken. */
bool tunnel_turn(tunnel_t *self, struct pollfd *watched, size_t count, usec_t until,
                 GError **error);
