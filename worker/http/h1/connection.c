/* The native engine. A socket is watched once, for edges, so that a request on a warm connection
 * costs one write and one read. */
#include <errno.h>
#include <openssl/err.h>
#include <unistd.h>

#include "worker/http/h1/parser.h"

#define EDGES (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET)
#define HANG_UP (EPOLLRDHUP | EPOLLHUP | EPOLLERR)
#define LONG_IDLE (50 * MILLISECOND)

enum { READ_BYTES = 65536, READS_PER_TURN = 16 };

/* What reading and writing give when they give no count; otherwise, minus an errno value. */
enum { IO_CLOSED = 0, IO_BLOCKED = -EAGAIN, IO_TLS_FAILED = -EPROTO };

typedef struct {
    http_engine_t engine;
    loop_t *loop;
    char buffer[READ_BYTES]; /* every connection reads into this one */
} native_t;

typedef struct {
    http_connection_t line;
    loop_watch_t watch;
    enum { H1_CLOSED, H1_CONNECTING, H1_SECURING, H1_OPEN } state;
    int fd;
    SSL *ssl;
    SSL_SESSION *session;
    usec_t idle_since;

    http_exchange_t *exchange; /* NULL while it is idle */
    bool reused, write_failed;
    size_t written;
    h1_parser_t reader;
} h1_connection_t;

static native_t *engine_of(const h1_connection_t *self)
{
    return (native_t *)self->line.engine;
}

static void drop_tls(h1_connection_t *self)
{
    SSL_SESSION_free(self->session);
    self->session = self->state == H1_OPEN ? SSL_get1_session(self->ssl) : NULL;
    SSL_set_shutdown(self->ssl, SSL_SENT_SHUTDOWN); /* or the session could not be resumed */
    g_clear_pointer(&self->ssl, SSL_free);
    ERR_clear_error();
}

static void disconnect(h1_connection_t *self)
{
    if (self->state == H1_CLOSED)
        return;
    if (self->ssl)
        drop_tls(self);
    loop_unwatch(engine_of(self)->loop, &self->watch, -1);
    close(self->fd);
    self->state = H1_CLOSED;
}

static http_exchange_t *hang_up(h1_connection_t *self)
{
    disconnect(self);
    return g_steal_pointer(&self->exchange);
}

/* Has what is still true of the socket reported again, on the next turn. */
static void look_again(h1_connection_t *self)
{
    loop_rewatch(engine_of(self)->loop, &self->watch, self->fd, EDGES);
}

static ssize_t tls_outcome(const h1_connection_t *self, int result)
{
    int cause = errno;
    /* SSL_get_error would be misled by anything that libcurl left in the thread's error queue. */
    if (!SSL_want_nothing(self->ssl) && BIO_should_retry(SSL_get_rbio(self->ssl)))
        return IO_BLOCKED;
    switch (SSL_get_error(self->ssl, result)) {
    case SSL_ERROR_ZERO_RETURN:
        return IO_CLOSED;
    case SSL_ERROR_SYSCALL:
        return cause == EAGAIN ? IO_CLOSED : -cause;
    default:
        return IO_TLS_FAILED;
    }
}

static ssize_t read_some(const h1_connection_t *self, char *buffer, size_t size)
{
    if (self->ssl) {
        int count = SSL_read(self->ssl, buffer, (int)size);
        return count > 0 ? count : tls_outcome(self, count);
    }
    ssize_t count = recv(self->fd, buffer, size, 0);
    return count >= 0 ? count : -errno;
}

static ssize_t write_some(const h1_connection_t *self, view_t bytes)
{
    if (self->ssl) {
        int count = SSL_write(self->ssl, bytes.data, (int)MIN(bytes.length, INT_MAX));
        return count > 0 ? count : tls_outcome(self, count);
    }
    ssize_t count = send(self->fd, bytes.data, bytes.length, MSG_NOSIGNAL);
    return count >= 0 ? count : -errno;
}

static view_t unwritten(const h1_connection_t *self)
{
    view_t head = self->exchange->request.head;
    view_t body = self->exchange->request.body;
    if (self->written >= head.length) {
        size_t done = self->written - head.length;
        return done < body.length ? (view_t){body.data + done, body.length - done} : (view_t){0};
    }
    size_t joined = body.data == head.data + head.length ? body.length : 0;
    return (view_t){head.data + self->written, head.length - self->written + joined};
}

/* A failure is left for reading to find, since the server may have answered before it hung up. */
static void write_request(h1_connection_t *self)
{
    for (view_t rest; !self->write_failed && (rest = unwritten(self)).length;) {
        ssize_t count = write_some(self, rest);
        if (count == IO_BLOCKED)
            return;
        if (count > 0) {
            self->written += (size_t)count;
            self->exchange->meter.bytes_sent += (size_t)count;
        } else if (net_is_shortage((int)-count)) {
            http_exchange_fail_errno(hang_up(self), FAILURE_GENERATOR, (int)-count);
            return;
        } else {
            self->write_failed = true;
            ERR_clear_error();
            look_again(self);
        }
    }
}

static void begin_request(h1_connection_t *self, bool reused)
{
    self->reused = reused;
    self->write_failed = false;
    self->written = 0;
    h1_parser_start(&self->reader, self->exchange);
    write_request(self);
}

/* Between requests a server has nothing to say but goodbye; TLS takes its own messages out. */
static void check_idle(h1_connection_t *self)
{
    char byte = 0;
    if (read_some(self, &byte, 1) != IO_BLOCKED)
        disconnect(self);
}

static void end_reply(h1_connection_t *self, bool reusable)
{
    http_exchange_t *exchange = self->exchange;
    if (!reusable || exchange->request.closes || unwritten(self).length)
        disconnect(self);
    else if (self->ssl && SSL_has_pending(self->ssl))
        check_idle(self);
    self->idle_since = exchange->meter.entered_at;
    self->exchange = NULL;
    http_exchange_succeed(exchange);
}

static void on_broken(h1_connection_t *self, ssize_t outcome)
{
    http_exchange_t *exchange = self->exchange;
    bool unanswered = exchange->head_bytes == 0;
    if (outcome == IO_CLOSED && h1_parser_ends_at_close(&self->reader)) {
        http_exchange_enter(exchange, STAGE_TRANSFER);
        end_reply(self, false);
    } else if (self->reused && unanswered &&
               (self->written == 0 || http_exchange_is_repeatable(exchange))) {
        http_exchange_dial(hang_up(self));
    } else if (outcome == IO_TLS_FAILED) {
        const char *message = tls_describe_failure(self->ssl);
        http_exchange_fail(hang_up(self), FAILURE_TLS, message);
    } else if (net_is_shortage((int)-outcome)) {
        http_exchange_fail_errno(hang_up(self), FAILURE_GENERATOR, (int)-outcome);
    } else {
        http_exchange_fail(hang_up(self), FAILURE_RESET,
                           unanswered ? HTTP_NO_REPLY : HTTP_CUT_REPLY);
    }
}

static void read_reply(h1_connection_t *self, bool hung_up)
{
    char *buffer = engine_of(self)->buffer;
    for (int i = 0; i < READS_PER_TURN; i++) {
        ssize_t count = read_some(self, buffer, READ_BYTES);
        if (count == IO_BLOCKED)
            return;
        if (count <= 0) {
            on_broken(self, count);
            return;
        }
        http_exchange_enter(self->exchange, STAGE_TRANSFER);
        switch (h1_parser_feed(&self->reader, (view_t){buffer, (size_t)count})) {
        case READ_ENDED:
            end_reply(self, self->reader.reusable && !hung_up);
            return;
        case READ_FAILED:
            hang_up(self);
            return;
        case READ_MORE:
            if (count < READ_BYTES && !self->ssl && !hung_up) /* the socket is drained */
                return;
        }
    }
    look_again(self);
}

static void become_open(h1_connection_t *self)
{
    self->state = H1_OPEN;
    http_exchange_enter(self->exchange, STAGE_WAIT);
    begin_request(self, false);
}

static void shake_hands(h1_connection_t *self)
{
    int result = SSL_connect(self->ssl);
    if (result == 1) {
        become_open(self);
    } else if (tls_outcome(self, result) != IO_BLOCKED) {
        const char *message = tls_describe_failure(self->ssl);
        http_exchange_fail(hang_up(self), FAILURE_TLS, message);
    }
}

static void secure(h1_connection_t *self)
{
    const http_connection_t *line = &self->line;
    http_exchange_enter(self->exchange, STAGE_TLS);
    self->ssl = tls_open(line->route->tls, self->fd, line->origin, line->identity);
    if (!self->ssl) {
        http_exchange_fail(hang_up(self), FAILURE_TLS, tls_describe_failure(NULL));
        return;
    }
    if (self->session && SSL_SESSION_is_resumable(self->session))
        SSL_set_session(self->ssl, self->session);
    self->state = H1_SECURING;
    shake_hands(self);
}

/* Returns 0 or an errno value. */
static int start_connecting(h1_connection_t *self, net_address_t address)
{
    self->fd = route_socket(self->line.route, address.any.sa_family, self->line.number);
    if (self->fd < 0)
        return -self->fd;
    address.v4.sin_port = htons(self->line.origin->port); /* IPv6 has it in the same place */
    int error = connect(self->fd, &address.any, sizeof address) == 0 ? 0 : errno;
    if (error == 0 || error == EINPROGRESS)
        error = loop_watch(engine_of(self)->loop, &self->watch, self->fd, EDGES);
    if (error)
        close(self->fd);
    else
        self->state = H1_CONNECTING;
    return error;
}

static void finish_connecting(h1_connection_t *self, uint32_t events)
{
    int error = 0;
    if (events & EPOLLERR)
        getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        http_exchange_redial(hang_up(self), error);
        return;
    }
    if (events & (EPOLLIN | HANG_UP))
        look_again(self);
    if (self->line.origin->tls)
        secure(self);
    else
        become_open(self);
}

static void on_ready(loop_watch_t *watch, uint32_t events)
{
    h1_connection_t *self = LOOP_OWNER(watch, h1_connection_t, watch);
    bool readable = events & (EPOLLIN | HANG_UP);
    if (self->state == H1_CONNECTING) {
        finish_connecting(self, events);
    } else if (self->state == H1_SECURING) {
        shake_hands(self);
        if (self->state == H1_OPEN && (events & HANG_UP || SSL_has_pending(self->ssl)))
            read_reply(self, events & HANG_UP);
    } else if (self->exchange) {
        write_request(self);
        if (readable && self->exchange)
            read_reply(self, events & HANG_UP);
    } else if (readable) {
        check_idle(self);
    }
}

static void native_connect(http_exchange_t *exchange)
{
    h1_connection_t *self = (h1_connection_t *)exchange->line;
    int error = start_connecting(self, *http_exchange_address(exchange));
    if (error)
        http_exchange_redial(exchange, error);
    else
        self->exchange = exchange;
}

static void native_send(http_exchange_t *exchange)
{
    h1_connection_t *self = (h1_connection_t *)exchange->line;
    /* The loop may not have seen a goodbye yet, and this request would have no second chance. */
    if (self->state == H1_OPEN && exchange->meter.entered_at - self->idle_since > LONG_IDLE &&
        !http_exchange_is_repeatable(exchange))
        check_idle(self);
    if (self->state == H1_OPEN) {
        self->exchange = exchange;
        begin_request(self, true);
    } else {
        http_exchange_dial(exchange);
    }
}

static void native_abandon(http_exchange_t *exchange)
{
    h1_connection_t *self = (h1_connection_t *)exchange->line;
    if (self->exchange)
        hang_up(self);
}

static http_connection_t *native_open(const http_connection_t *line)
{
    h1_connection_t *self = g_new0(h1_connection_t, 1);
    self->line = *line;
    self->watch.ready = on_ready;
    return &self->line;
}

static void native_close(http_connection_t *line)
{
    h1_connection_t *self = (h1_connection_t *)line;
    disconnect(self);
    SSL_SESSION_free(self->session);
    g_free(self);
}

static void native_destroy(http_engine_t *self)
{
    g_free(self);
}

http_engine_t *http_native_new(loop_t *loop)
{
    native_t *self = g_new(native_t, 1);
    self->engine = (http_engine_t){native_open,    native_close,   native_send,
                                   native_connect, native_abandon, native_destroy};
    self->loop = loop;
    return &self->engine;
}
