/* What a body says about its type and charset, and its text in UTF-8. */
#pragma once

#include <stdint.h>

#include "worker/net/buffer.h"

typedef enum { CONTENT_OTHER, CONTENT_TEXT, CONTENT_HTML, CONTENT_XML } content_kind_t;

typedef struct {
    content_kind_t kind;
    char charset[32];  /* in lower case; empty for UTF-8, and if none is declared */
    size_t bom_length; /* of the byte order mark that the body starts with */
} content_t;

/* Goes by a byte order mark, then the header's value, then a <meta> or <?xml ?> in the body. */
content_t content_describe(view_t content_type, view_t body);

/* The body, if it is UTF-8 or its charset is unknown; otherwise its conversion, kept in `store`.
 * Bytes that the charset does not have become U+FFFD. */
view_t content_text(const content_t *self, view_t body, buffer_t *store);

/* Converts UTF-8 as a browser does for a form: what the charset lacks becomes "&#N;". */
view_t charset_encode(const char *charset, view_t text, buffer_t *store);

/* A byte of windows-1252, which is what the web means by Latin-1. */
gunichar charset_western(uint8_t byte);
