/* One of libcurl's easy handles, which carries a connection's exchanges one after another.
 *
 * Left alone, libcurl would look up names, reconnect and resend as it saw fit. So a transfer is
 * either warm, and may only use a connection that is there, or has been given an address. */
#pragma once

#include "worker/http/curl/multi.h"
#include "worker/http/exchange.h"

typedef struct http_easy http_easy_t;

/* What the transfers of one connection have in common. */
typedef struct {
    CURLSH *cache; /* its sockets, addresses and TLS sessions */
    http_multi_t *multi;
    int last_socket;
} http_share_t;

typedef enum {
    TRANSFER_SUCCEEDED,
    TRANSFER_FAILED,           /* and so has the exchange */
    TRANSFER_NEEDS_CONNECTION, /* start again with an address */
    TRANSFER_HAS_CONNECTION,   /* start again warm */
    TRANSFER_UNCONNECTED,      /* see http_easy_connect_error */
} http_outcome_t;

http_easy_t *http_easy_new(const http_connection_t *connection, http_share_t *share);
void http_easy_destroy(http_easy_t **self);

CURL *http_easy_handle(const http_easy_t *self);
http_exchange_t *http_easy_exchange(CURL *easy);

/* Sets the handle up for the exchange, which is warm if there is no address. */
void http_easy_load(http_easy_t *self, http_exchange_t *exchange, const net_address_t *address);

/* Makes sense of how it ended. */
http_outcome_t http_easy_conclude(http_easy_t *self, CURLcode result);

/* Whether it may carry another exchange. */
bool http_easy_is_reusable(const http_easy_t *self);

/* An errno value. */
int http_easy_connect_error(const http_easy_t *self);
