/* The dashboard's listening socket. */
#pragma once

#include "proto/transport/address.h"

/* Returns the socket, or -1. */
int listener_open(const address_t *address, GError **error);
