#include "worker/net/tls_channel.h"

#include <openssl/err.h>

static int give_input(BIO *bio, char *out, size_t size, size_t *given)
{
    tls_channel_t *self = BIO_get_data(bio);
    *given = MIN(size, self->input.length);
    if (*given == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(out, self->input.data, *given);
    self->input = (view_t){self->input.data + *given, self->input.length - *given};
    return 1;
}

static int take_output(BIO *bio, const char *bytes, size_t size, size_t *taken)
{
    buffer_append(((tls_channel_t *)BIO_get_data(bio))->output, (view_t){bytes, size});
    *taken = size;
    return 1;
}

static long control(G_GNUC_UNUSED BIO *bio, int command, G_GNUC_UNUSED long number,
                    G_GNUC_UNUSED void *pointer)
{
    return command == BIO_CTRL_FLUSH;
}

static void *make_method(G_GNUC_UNUSED void *unused)
{
    BIO_METHOD *method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "throng");
    BIO_meth_set_read_ex(method, give_input);
    BIO_meth_set_write_ex(method, take_output);
    BIO_meth_set_ctrl(method, control);
    return method;
}

bool tls_channel_open(tls_channel_t *self, const endpoint_t *endpoint, view_t protocols,
                      SSL_SESSION *session, buffer_t *output)
{
    static GOnce method = G_ONCE_INIT;
    *self = (tls_channel_t){tls_open(endpoint->route->tls, endpoint->origin, endpoint->identity),
                            .output = output};
    BIO *bio = self->ssl ? BIO_new(g_once(&method, make_method, NULL)) : NULL;
    if (!bio)
        return false;
    BIO_set_data(bio, self);
    BIO_set_init(bio, 1);
    SSL_set_bio(self->ssl, bio, bio);
    SSL_set_alpn_protos(self->ssl, (const unsigned char *)protocols.data,
                        (unsigned)protocols.length);
    if (session && SSL_SESSION_is_resumable(session))
        SSL_set_session(self->ssl, session);
    return true;
}

void tls_channel_say_goodbye(tls_channel_t *self)
{
    if (SSL_is_init_finished(self->ssl) && !(SSL_get_shutdown(self->ssl) & SSL_SENT_SHUTDOWN))
        SSL_shutdown(self->ssl);
}

void tls_channel_close(tls_channel_t *self, SSL_SESSION **session)
{
    tls_channel_say_goodbye(self);
    if (session) {
        SSL_SESSION_free(*session);
        *session = SSL_is_init_finished(self->ssl) ? SSL_get1_session(self->ssl) : NULL;
    }
    g_clear_pointer(&self->ssl, SSL_free);
    ERR_clear_error();
}

/* SSL_get_error would be misled by anything that libcurl left in the thread's error queue. */
static tls_result_t setback(const tls_channel_t *self)
{
    if (SSL_want_read(self->ssl))
        return TLS_NEEDS_INPUT;
    bool said_goodbye = SSL_get_shutdown(self->ssl) & SSL_RECEIVED_SHUTDOWN;
    return said_goodbye && SSL_is_init_finished(self->ssl) ? TLS_CLOSED : TLS_FAILED;
}

tls_result_t tls_channel_shake_hands(tls_channel_t *self)
{
    return SSL_connect(self->ssl) == 1 ? TLS_DONE : setback(self);
}

view_t tls_channel_protocol(const tls_channel_t *self)
{
    const unsigned char *name = NULL;
    unsigned length = 0;
    SSL_get0_alpn_selected(self->ssl, &name, &length);
    return (view_t){(const char *)name, length};
}

int tls_channel_read(tls_channel_t *self, span_t room)
{
    int count = SSL_read(self->ssl, room.data, (int)MIN(room.length, INT_MAX));
    return count > 0 ? count : setback(self);
}

bool tls_channel_write(tls_channel_t *self, view_t bytes)
{
    size_t written = 0;
    if (bytes.length == 0 || SSL_write_ex(self->ssl, bytes.data, bytes.length, &written))
        return true;
    ERR_clear_error();
    return false;
}
