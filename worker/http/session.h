/* The insides of contexts, clients and sessions, for the calls made on them. */
#pragma once

#include "worker/http/pool.h"
#include "worker/loop/deadlines.h"

struct http_context {
    loop_t *loop;
    engine_t choice;
    network_t *network;
    http_engine_t *curl;
    url_cache_t urls;
    deadlines_t deadlines;
    GPtrArray *spare_calls;
    http_trace_fn *trace;
    void *trace_context;
};

struct http_client {
    http_context_t *context;
    const plan_http_t *options;
    url_t base;
    route_t *route;
    const http_engine_t *engine; /* unless a request's authentication needs libcurl */
    GHashTable *pools; /* origin -> http_pool_t; NULL when users have their own connections */
};

struct http_session {
    http_client_t *client;
    http_jar_t *jar;
    http_cache_t *cache;
    http_connection_t *connections;
    uint32_t identity;
};

/* Sends the request's exchange on a connection that the session may use. One that is to be
 * upgraded goes on a connection in the list `own`. */
void http_session_send(http_session_t *self, http_pool_request_t *request, http_connection_t **own);

/* Frees one of the spare calls. */
void http_call_free(http_call_t *call);
