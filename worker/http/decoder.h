/* Undoes a body's Content-Encoding. */
#pragma once

#include "worker/net/buffer.h"

typedef enum {
    HTTP_IDENTITY,
    HTTP_GZIP, /* or deflate: servers mix them up, and the first byte tells */
    HTTP_BROTLI,
    HTTP_ZSTD,
} http_encoding_t;

typedef enum {
    DECODED_WHOLE,
    DECODED_START, /* there was more than the limit */
    DECODED_CORRUPT,
    DECODED_CUT_SHORT,
} http_decoded_t;

/* HTTP_IDENTITY for one that is not known. */
http_encoding_t http_encoding_named(view_t name);

/* Fills the empty `out` with at most `limit` bytes, and does little more work than that takes. */
http_decoded_t http_decode(http_encoding_t encoding, view_t input, size_t limit, buffer_t *out);

/* Why the request fails; NULL for a result that is no failure. */
const char *http_decoded_failure(http_decoded_t result);

/* For a body that comes in pieces. Each feed stops early if `take` returns false. */
typedef struct http_decoder http_decoder_t;
typedef bool http_decoder_take_fn(void *context, view_t decoded);

http_decoder_t *http_decoder_new(http_encoding_t encoding);
void http_decoder_destroy(http_decoder_t **self);

/* DECODED_CUT_SHORT while there is more to come. */
http_decoded_t http_decoder_feed(http_decoder_t *self, view_t input, http_decoder_take_fn *take,
                                 void *context);
