/* What an engine offers: lines, which carry exchanges to one origin. */
#pragma once

#include "worker/net/route.h"

typedef struct http_engine http_engine_t;
typedef struct http_exchange http_exchange_t;
typedef struct http_connection http_connection_t;

/* One connection after another, and the TLS session that passes from each to the next. An engine
 * keeps its own state after this part. */
struct http_connection {
    http_engine_t *engine;
    route_t *route;
    origin_t *origin;
    http_connection_t *next; /* among those with room for another exchange */
    uint32_t identity;       /* which client certificate it presents */
    uint32_t number;         /* picks its source address */
    uint16_t load, room;     /* exchanges that it carries, and how many it can */
    bool listed;
};

struct http_engine {
    /* Completes a copy of `line`. */
    http_connection_t *(*open)(const http_connection_t *line);
    void (*close)(http_connection_t *line);

    /* Sends the exchange on its line, by way of http_exchange_dial if that has no connection. */
    void (*send)(http_exchange_t *exchange);
    void (*connect)(http_exchange_t *exchange);

    /* Lets go of the exchange, if it has not already. */
    void (*abandon)(http_exchange_t *exchange);

    void (*destroy)(http_engine_t *self);
};

/* HTTP/1.1, plain and over TLS. */
http_engine_t *http_native_new(loop_t *loop);

/* The same by libcurl, and HTTP/2, proxies, digest and NTLM. */
http_engine_t *http_curl_new(loop_t *loop);
