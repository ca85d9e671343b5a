/* Hands out connections: a user's own, or a limited number that a class's users queue for. */
#pragma once

#include "worker/http/exchange.h"

typedef struct http_pool http_pool_t;

/* An exchange's request for a connection. It lives beside the exchange, zeroed to begin with. */
typedef struct {
    http_exchange_t *exchange;
    http_connection_t wanted; /* its engine and endpoint */
    http_connection_t **home; /* the list that the connection goes back to */
    http_pool_t *pool;        /* NULL for a user's own connection */
    GList link;               /* has data while it queues */
} http_pool_request_t;

http_pool_t *http_pool_new(loop_t *loop, uint32_t size);
void http_pool_destroy(http_pool_t **self);
bool http_pool_is_idle(const http_pool_t *self);

/* Sends the exchange on one of the pool's connections, after all who asked earlier. */
void http_pool_take_shared(http_pool_request_t *self, http_pool_t *pool);

/* Sends it now, on one of a user's connections or on a new one. An empty list is a NULL pointer. */
void http_pool_take_own(http_pool_request_t *self, http_connection_t **connections);

/* Stops the exchange, and gives back its connection or its place in the queue, if it has either. */
void http_pool_release(http_pool_request_t *self);

void http_connections_close(http_connection_t **connections);
