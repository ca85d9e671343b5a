/* How a class's connections are made: to which addresses, from which, and with what TLS. */
#pragma once

#include "worker/net/network.h"
#include "worker/net/tls.h"

typedef struct {
    const plan_http_t *options;
    network_t *network;
    tls_t *tls;
    origin_t *proxy;  /* or NULL */
    GHashTable *pins; /* options->resolve's lists of addresses -> net_addresses_t; or NULL */
    net_addresses_t *sources;  /* or NULL */
    uint32_t connection_count; /* of all that were ever made */
} route_t;

route_t *route_new(const plan_http_t *options, network_t *network, GError **error);
void route_destroy(route_t **self);

/* The server that sockets for `origin` connect to: itself, or the proxy. */
const origin_t *route_peer(const route_t *self, const origin_t *origin);

/* As resolver_find, for that peer, with pinned addresses first. */
void route_find(const route_t *self, const origin_t *origin, net_lookup_t *lookup);

/* A non-blocking socket, bound to the source address whose turn it is; or minus an errno value. */
int route_socket(const route_t *self, int family, uint32_t turn);
