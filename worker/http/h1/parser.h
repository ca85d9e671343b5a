/* Turns the bytes of an HTTP/1 reply into an exchange's head and body. */
#pragma once

#include <llhttp.h>

#include "worker/http/exchange.h"

typedef struct {
    llhttp_t parser;
    http_exchange_t *exchange;
    bool has_head, ended;
    bool reusable; /* once it has ended: whether the connection can carry another request */
} h1_parser_t;

typedef enum { READ_MORE, READ_ENDED, READ_FAILED } http_read_t;

void h1_parser_start(h1_parser_t *self, http_exchange_t *exchange);

/* A reply that ends here may still borrow from `bytes`. One that fails has failed the exchange. */
http_read_t h1_parser_feed(h1_parser_t *self, view_t bytes);

/* Whether the end of the connection is the proper end of the reply. */
bool h1_parser_ends_at_close(const h1_parser_t *self);
