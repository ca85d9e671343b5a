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
} http_address_t;

/* A GLib reference-counted box: release it with g_rc_box_release. */
typedef struct {
    int error;     /* getaddrinfo's, when there are none */
    int shortage;  /* the errno value, if this machine was why */
    uint32_t turn; /* counts the connections made, so that each starts at the next address */
    uint32_t count;
    http_address_t items[];
} http_addresses_t;

typedef struct http_resolver http_resolver_t;
typedef struct http_lookup http_lookup_t;

/* Lives inside its owner's struct, zeroed to begin with. */
struct http_lookup {
    void (*found)(http_lookup_t *lookup, http_addresses_t *addresses);
    GQueue *queue; /* the resolver's, like the link */
    GList link;
};

/* Blocks until it has the answer. */
typedef http_addresses_t *http_name_service_fn(const char *host);
http_name_service_fn http_system_name_service;

/* Reads numeric addresses from a NULL-terminated list. IPv6 ones may be in brackets. */
http_addresses_t *http_addresses_parse(char *const *texts, GError **error);

/* Whether an errno value means that this machine ran out of something. */
bool http_is_shortage(int error);

http_resolver_t *http_resolver_new(loop_t *loop, http_name_service_fn *service, usec_t lifetime);

/* Does not wait for lookups that are still running. */
void http_resolver_destroy(http_resolver_t **self);

/* Lends the addresses to lookup->found: before it returns, if they are known. */
void http_resolver_find(http_resolver_t *self, const char *host, http_lookup_t *lookup);

/* Does nothing unless the lookup is waiting. */
void http_lookup_cancel(http_lookup_t *lookup);
