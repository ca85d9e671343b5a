/* One of libcurl's easy handles, which carries a line's exchanges one after another.
 *
 * Left alone, libcurl would look up names, reconnect and resend as it saw fit. So a transfer is
 * either warm, and may only use a connection that is there, or has been given addresses. */
#pragma once

#include <curl/curl.h>

#include "worker/http/exchange.h"

typedef struct http_transfer http_transfer_t;

typedef enum {
    TRANSFER_SUCCEEDED,
    TRANSFER_FAILED, /* and so has the exchange */
    TRANSFER_NEEDS_CONNECTION,
} http_outcome_t;

/* `share` holds the line's connections, addresses and TLS sessions. */
http_transfer_t *http_transfer_new(const http_line_t *line, CURLSH *share);
void http_transfer_destroy(http_transfer_t **self);

CURL *http_transfer_handle(const http_transfer_t *self);
http_exchange_t *http_transfer_exchange(CURL *easy);

/* Sets the handle up for the exchange, with its addresses unless it is to be warm. */
void http_transfer_load(http_transfer_t *self, http_exchange_t *exchange, bool warm);

/* Makes sense of how it ended. */
http_outcome_t http_transfer_conclude(http_transfer_t *self, CURLcode result);
