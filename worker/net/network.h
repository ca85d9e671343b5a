/* What all the connections of a run share. */
#pragma once

#include "worker/net/resolver.h"
#include "worker/net/stamps.h"

enum { NETWORK_READ_BYTES = 256 << 10, NETWORK_RECORD_BYTES = 16 << 10 };

typedef struct {
    loop_t *loop;
    resolver_t *resolver;
    GHashTable *stores; /* of trusted certificates */
    stamps_t stamps;
    int stamped_socket;
    loop_timer_t trim_timer;

    /* For bytes that are used before anything else is read. */
    char input[NETWORK_READ_BYTES];
    char decrypted[NETWORK_RECORD_BYTES];
} network_t;

network_t *network_new(loop_t *loop);
void network_destroy(network_t **self);

/* Has the kernel stamp what the socket receives. */
void network_ask_for_stamps(int fd);
