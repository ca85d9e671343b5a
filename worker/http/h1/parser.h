/* Turns the bytes of an HTTP/1 reply into an exchange's head and body. It is as forgiving as a
 * browser, since a load test must read whatever its users' clients do. */
#pragma once

#include "worker/http/exchange.h"

typedef enum {
    H1_HEAD,
    H1_SIZED_BODY,
    H1_BODY_UNTIL_CLOSE,
    H1_CHUNK_START,
    H1_CHUNK_SIZE,
    H1_CHUNK_LINE, /* the rest of it, after the size */
    H1_CHUNK_DATA,
    H1_CHUNK_END,
    H1_TRAILER_START,
    H1_TRAILER,
    H1_ENDED,
    H1_FAILED, /* and so has the exchange */
} h1_state_t;

/* Zeroed for each reply. */
typedef struct {
    h1_state_t state;
    bool reusable; /* once it has ended: whether the connection can carry another request */
    uint64_t left; /* of the body or chunk */
} h1_parser_t;

/* Where the next bytes should be put. With no data, only how many of them may be read. */
span_t h1_parser_room(const h1_parser_t *self, http_exchange_t *exchange);

/* Leaves in `bytes` whatever follows the reply. */
void h1_parser_feed(h1_parser_t *self, http_exchange_t *exchange, view_t *bytes);
