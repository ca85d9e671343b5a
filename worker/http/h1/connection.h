/* HTTP/1.1 on a stream: one exchange at a time. */
#pragma once

#include "worker/http/h1/parser.h"
#include "worker/net/stream.h"

typedef struct {
    http_connection_t connection;
    stream_t *stream;          /* NULL while there is no socket */
    http_exchange_t *exchange; /* NULL while it is idle */
    h1_parser_t parser;
    usec_t active_at; /* when the request was written, or bytes last arrived */
    bool was_long;    /* the last reply */
    SSL_SESSION *tls_session;
} h1_connection_t;

/* Takes over an open stream, on which `exchange`, unless NULL, is sent at once. */
void h1_connection_adopt(h1_connection_t *self, stream_t *stream, http_exchange_t *exchange);
