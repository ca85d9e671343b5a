/* Host names to addresses: looked up on other threads, and cached. */
#pragma once

#include <netdb.h>
#include <netinet/in.h>

#include "common/base/error.h"
#include "worker/loop/loop.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} net_address_t;

/* A GLib reference-counted box: release it with g_rc_box_release. */
typedef struct {
    int error;     /* getaddrinfo's, when there are none */
    int shortage;  /* the errno value, if this machine was why */
    uint32_t turn; /* counts the connections made, so that each starts at the next address */
    uint32_t count;
    net_address_t items[];
} net_addresses_t;

typedef struct resolver resolver_t;
typedef struct net_lookup net_lookup_t;

/* Lives inside its owner's struct, zeroed to begin with. */
struct net_lookup {
    void (*found)(net_lookup_t *lookup, net_addresses_t *addresses);
    GQueue *queue; /* the resolver's, like the link */
    GList link;
};

/* Blocks until it has the answer. */
typedef net_addresses_t *net_name_service_fn(const char *host);
net_name_service_fn net_system_name_service;

/* Reads numeric addresses from a NULL-terminated list. IPv6 ones may be in brackets. */
net_addresses_t *net_addresses_parse(char *const *texts, GError **error);

/* Whether an errno value means that this machine ran out of something. */
bool net_is_shortage(int error);

resolver_t *resolver_new(loop_t *loop, net_name_service_fn *service, usec_t lifetime);

/* Does not wait for lookups that are still running. */
void resolver_destroy(resolver_t **self);

/* Lends the addresses to lookup->found: before it returns, if they are known. */
void resolver_find(resolver_t *self, const char *host, net_lookup_t *lookup);

/* Does nothing unless the lookup is waiting. */
void net_lookup_cancel(net_lookup_t *lookup);
