/* TLS on bytes in memory. Its owner does the reading and writing, and so gets the timestamps and
 * can move many records in one system call. */
#pragma once

#include "worker/net/buffer.h"
#include "worker/net/dial.h"

/* Lives inside its owner's struct, and must not move. */
typedef struct {
    SSL *ssl;
    view_t input;     /* what has been received and not yet used; the owner sets it */
    buffer_t *output; /* what is to be sent is appended here */
} tls_channel_t;

typedef enum { TLS_DONE = 1, TLS_NEEDS_INPUT = 0, TLS_CLOSED = -1, TLS_FAILED = -2 } tls_result_t;

/* `protocols` is in ALPN's form. `session`, which may be NULL, is resumed if it can be. */
bool tls_channel_open(tls_channel_t *self, const endpoint_t *endpoint, view_t protocols,
                      SSL_SESSION *session, buffer_t *output);

/* Says goodbye, if the handshake was done, and then replaces *session with its own unless
 * `session` is NULL. */
void tls_channel_close(tls_channel_t *self, SSL_SESSION **session);

void tls_channel_say_goodbye(tls_channel_t *self);

tls_result_t tls_channel_shake_hands(tls_channel_t *self);
view_t tls_channel_protocol(const tls_channel_t *self);

/* A count of bytes, or a tls_result_t that is not TLS_DONE. */
int tls_channel_read(tls_channel_t *self, span_t room);
bool tls_channel_write(tls_channel_t *self, view_t bytes);

static inline bool tls_channel_may_have_more(const tls_channel_t *self)
{
    return self->input.length > 0 || SSL_pending(self->ssl) > 0;
}
