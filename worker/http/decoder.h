/* Undoes a body's Content-Encoding, piece by piece. */
#pragma once

#include <glib.h>

#include "common/base/view.h"

#define HTTP_ENCODINGS "gzip, deflate, br"

typedef struct http_decoder http_decoder_t;

/* NULL for an encoding that is not one of HTTP_ENCODINGS. */
http_decoder_t *http_decoder_new(view_t encoding);
void http_decoder_destroy(http_decoder_t **self);

/* Appends to `out`, and stops soon after it is longer than `limit`. False if `input` is corrupt. */
bool http_decoder_feed(http_decoder_t *self, view_t input, GString *out, size_t limit);

/* False if what was fed stops in mid-stream. */
bool http_decoder_is_whole(const http_decoder_t *self);
