/* What an engine offers: connections, which carry exchanges to one origin. */
#pragma once

#include "worker/net/dial.h"

typedef struct http_engine http_engine_t;
typedef struct http_exchange http_exchange_t;
typedef struct http_connection http_connection_t;

/* It outlasts its sockets: the engine opens one after another as they are needed, and the TLS
 * session passes from each to the next. An engine keeps its own state after this part. */
struct http_connection {
    const http_engine_t *engine;
    endpoint_t endpoint;
    http_connection_t *next; /* among those with room for another exchange */
    uint32_t load, room;     /* exchanges that it carries, and how many it can */
    bool listed;
};

struct http_engine {
    /* Completes a copy of `connection`. */
    http_connection_t *(*open)(const http_connection_t *connection);
    void (*close)(http_connection_t *connection);

    void (*send)(http_exchange_t *exchange);
    /* Called once for each send. Lets go of the exchange, if it has not already. */
    void (*abandon)(http_exchange_t *exchange);
    /* There is more of an open body. NULL in an engine that cannot send one. */
    void (*resume)(http_exchange_t *exchange);
};

/* The native engine, plain and over TLS. HTTP/2 falls back to HTTP/1.1 where TLS agrees on that. */
extern const http_engine_t h1_engine, h2_engine;

/* The same by libcurl, and proxies, digest and NTLM. */
http_engine_t *http_curl_new(loop_t *loop);
void http_curl_destroy(http_engine_t **self);
