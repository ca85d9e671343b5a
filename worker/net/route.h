/* How a class's connections are made: to which addresses, from which, and with what TLS. */
#pragma once

#include "worker/net/resolver.h"
#include "worker/net/tls.h"

typedef struct {
    const plan_http_t *options;
    http_resolver_t *resolver;
    http_tls_t *tls;
    http_origin_t *proxy;      /* or NULL */
    GHashTable *pins;          /* as options->resolve, to http_addresses_t; or NULL */
    http_addresses_t *sources; /* or NULL */
    uint32_t line_count;       /* of all that were ever made */
} http_route_t;

http_route_t *http_route_new(const plan_http_t *options, http_resolver_t *resolver,
                             GHashTable *stores, GError **error);
void http_route_destroy(http_route_t **self);

/* The server that sockets for `origin` connect to: itself, or the proxy. */
const http_origin_t *http_route_peer(const http_route_t *self, const http_origin_t *origin);

/* As http_resolver_find, for that peer, with pinned addresses first. */
void http_route_find(const http_route_t *self, const http_origin_t *origin, http_lookup_t *lookup);

/* A non-blocking socket, bound to the source address whose turn it is; or minus an errno value. */
int http_route_socket(const http_route_t *self, int family, uint32_t turn);
