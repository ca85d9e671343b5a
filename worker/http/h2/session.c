#include "worker/http/h2/session.h"

#include <nghttp2/nghttp2.h>

/* Everything that arrives is consumed at once, so the windows need not hold the server back. */
enum { STREAM_WINDOW = 64 << 20, CONNECTION_WINDOW = 1 << 30 };
enum { WRITE_BYTES = 64 << 10, MAX_STREAMS = 10000, MAX_REFUSALS = 5 };
enum { CONTINUE = 100, OK = 200 };

struct h2_session {
    nghttp2_session *http2; /* NULL once the stream has ended */
    stream_t *stream;
    loop_t *loop;
    h2_session_hooks_t hooks;
    GQueue exchanges;
    uint32_t limit; /* of exchanges at once; 1 until the server has said */
    bool knows_limit, closing, has_replied, said_goodbye_politely;
    const stream_piece_t *piece; /* the one being read */
    bool piece_is_shared;        /* several exchanges were waiting for it */
};

static http_exchange_t *find(const h2_session_t *self, int32_t stream_id)
{
    return nghttp2_session_get_stream_user_data(self->http2, stream_id);
}

static void let_go(h2_session_t *self, http_exchange_t *exchange)
{
    if (self->http2)
        nghttp2_session_set_stream_user_data(self->http2, exchange->stream_id, NULL);
    g_queue_unlink(&self->exchanges, &exchange->link);
    exchange->transfer = NULL;
}

static void reset(h2_session_t *self, http_exchange_t *exchange)
{
    nghttp2_submit_rst_stream(self->http2, NGHTTP2_FLAG_NONE, exchange->stream_id, NGHTTP2_CANCEL);
    let_go(self, exchange);
}

static void give_back(h2_session_t *self, http_exchange_t *exchange)
{
    exchange->meter.resent++;
    http_exchange_empty(exchange);
    self->hooks.returned(self->hooks.owner, exchange);
}

/* A read has one stamp, that of its last bytes, which may be another exchange's. */
static void book_arrival(const h2_session_t *self, http_exchange_t *exchange)
{
    if (self->piece_is_shared)
        meter_doubt_between(&exchange->meter, loop_unseen_since(self->loop),
                            self->piece->arrived_at);
    meter_enter(&exchange->meter, STAGE_TRANSFER, self->piece->arrived_at);
}

/* Receiving */

static bool add_line(http_exchange_t *exchange, view_t name, view_t between, view_t value)
{
    const view_t parts[] = {name, between, value, HTTP_LITERAL("\r\n")};
    buffer_t *out = exchange->status == 0 ? &exchange->head : &exchange->trailers;
    if (!http_exchange_count_head(exchange, name.length + between.length + value.length + 2))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        buffer_append(out, parts[i]);
    return true;
}

/* nghttp2 has checked that :status comes first and is three digits. */
static int on_header(G_GNUC_UNUSED nghttp2_session *http2, const nghttp2_frame *frame,
                     const uint8_t *name, size_t name_length, const uint8_t *value,
                     size_t value_length, G_GNUC_UNUSED uint8_t flags, void *session)
{
    http_exchange_t *exchange = find(session, frame->hd.stream_id);
    if (!exchange)
        return 0;
    view_t text = {(const char *)value, value_length};
    if (name[0] == ':' ? add_line(exchange, HTTP_LITERAL("HTTP/2"), HTTP_LITERAL(" "), text)
                       : add_line(exchange, (view_t){(const char *)name, name_length},
                                  HTTP_LITERAL(": "), text))
        return 0;
    let_go(session, exchange);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

/* A browser does without a header that it cannot read. */
static int on_invalid_header(G_GNUC_UNUSED nghttp2_session *http2,
                             G_GNUC_UNUSED const nghttp2_frame *frame,
                             G_GNUC_UNUSED const uint8_t *name, G_GNUC_UNUSED size_t name_length,
                             G_GNUC_UNUSED const uint8_t *value, G_GNUC_UNUSED size_t value_length,
                             G_GNUC_UNUSED uint8_t flags, G_GNUC_UNUSED void *session)
{
    return 0;
}

/* False if the status is not one. */
static bool end_head(http_exchange_t *exchange)
{
    const char *digits = exchange->head.data + strlen("HTTP/2 ");
    int status = (digits[0] - '0') * 100 + (digits[1] - '0') * 10 + (digits[2] - '0');
    if (status < OK)
        exchange->head.length = 0;
    else
        http_exchange_accept_head(exchange, status);
    return status >= CONTINUE;
}

static int on_data(G_GNUC_UNUSED nghttp2_session *http2, G_GNUC_UNUSED uint8_t flags,
                   int32_t stream_id, const uint8_t *data, size_t length, void *session)
{
    http_exchange_t *exchange = find(session, stream_id);
    if (exchange && exchange->is_streaming)
        book_arrival(session, exchange);
    if (exchange)
        http_exchange_add_body(exchange, (view_t){(const char *)data, length});
    return 0;
}

static void take_settings(h2_session_t *self)
{
    uint32_t limit =
        nghttp2_session_get_remote_settings(self->http2, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    self->limit = MIN(limit, MAX_STREAMS);
    self->knows_limit = true;
}

/* A reply may be whole before its request is, and then the rest of the upload is not wanted. */
static void take_reply_frame(h2_session_t *self, http_exchange_t *exchange,
                             const nghttp2_frame_hd *frame)
{
    if (frame->type == NGHTTP2_HEADERS && exchange->status == 0) {
        book_arrival(self, exchange);
        if (!end_head(exchange)) {
            reset(self, exchange);
            http_exchange_fail(exchange, FAILURE_PROTOCOL, HTTP_BAD_REPLY);
            return;
        }
    }
    if (!(frame->flags & NGHTTP2_FLAG_END_STREAM))
        return;
    book_arrival(self, exchange);
    (http_exchange_has_sent_body(exchange) ? let_go : reset)(self, exchange);
    self->has_replied = true;
    http_exchange_succeed(exchange, self->piece->arrived_at, self->piece->read_at);
}

static int on_frame(G_GNUC_UNUSED nghttp2_session *http2, const nghttp2_frame *frame, void *session)
{
    h2_session_t *self = session;
    uint8_t type = frame->hd.type;
    http_exchange_t *exchange = frame->hd.stream_id ? find(self, frame->hd.stream_id) : NULL;
    if (type == NGHTTP2_SETTINGS && !(frame->hd.flags & NGHTTP2_FLAG_ACK)) {
        take_settings(self);
    } else if (type == NGHTTP2_GOAWAY) {
        self->closing = true;
        self->said_goodbye_politely =
            frame->goaway.last_stream_id > 0 && frame->goaway.error_code == NGHTTP2_NO_ERROR;
    } else if (exchange && (type == NGHTTP2_HEADERS || type == NGHTTP2_DATA)) {
        take_reply_frame(self, exchange, &frame->hd);
    } else if (exchange && type == NGHTTP2_RST_STREAM &&
               frame->rst_stream.error_code != NGHTTP2_REFUSED_STREAM) {
        let_go(self, exchange);
        exchange->reset_code = frame->rst_stream.error_code;
        http_exchange_fail(exchange, FAILURE_RESET, HTTP_STREAM_RESET);
    }
    return 0;
}

/* A refused stream was not processed, nor was one above a GOAWAY's last, so any method may go
 * again. A server that closes each connection after some requests refuses the rest as a matter of
 * course. */
static int on_stream_closed(G_GNUC_UNUSED nghttp2_session *http2, int32_t stream_id, uint32_t error,
                            void *session)
{
    h2_session_t *self = session;
    http_exchange_t *exchange = find(self, stream_id);
    if (!exchange)
        return 0;
    let_go(self, exchange);
    if (error != NGHTTP2_REFUSED_STREAM) /* nghttp2 has reset it */
        http_exchange_fail(exchange, FAILURE_PROTOCOL, HTTP_BAD_REPLY);
    else if (exchange->head_bytes > 0 || exchange->outbox.dropped > 0)
        http_exchange_fail(exchange, FAILURE_RESET, HTTP_STREAM_RESET);
    else if (self->said_goodbye_politely || ++exchange->refusals <= MAX_REFUSALS)
        give_back(self, exchange);
    else
        http_exchange_fail(exchange, FAILURE_RESET, "the server kept refusing the HTTP/2 stream");
    return 0;
}

static void on_ended(void *session, net_failure_t failure)
{
    h2_session_t *self = session;
    stream_close(&self->stream);
    g_clear_pointer(&self->http2, nghttp2_session_del);
    self->closing = true;
    bool is_lost = failure.kind != FAILURE_GENERATOR && failure.kind != FAILURE_PROTOCOL;
    for (http_exchange_t *exchange; (exchange = g_queue_peek_head(&self->exchanges));) {
        let_go(self, exchange);
        if (is_lost && http_exchange_may_resend(exchange) && ++exchange->refusals <= MAX_REFUSALS)
            give_back(self, exchange);
        else
            http_exchange_fail_broken(exchange, failure);
    }
    self->hooks.changed(self->hooks.owner);
}

static void break_off(h2_session_t *self)
{
    on_ended(self, (net_failure_t){FAILURE_PROTOCOL, "the reply is not valid HTTP/2"});
}

static void on_received(void *session, const stream_piece_t *piece)
{
    h2_session_t *self = session;
    self->piece = piece;
    self->piece_is_shared = self->exchanges.length > 1;
    if (nghttp2_session_mem_recv(self->http2, (const uint8_t *)piece->bytes.data,
                                 piece->bytes.length) < 0)
        break_off(self);
    else if (nghttp2_session_want_write(self->http2))
        h2_session_flush(self);
    self->hooks.changed(self->hooks.owner);
}

static span_t on_room(G_GNUC_UNUSED void *session)
{
    return (span_t){NULL, SIZE_MAX};
}

/* Sending */

static ssize_t read_body(G_GNUC_UNUSED nghttp2_session *http2, int32_t stream_id, uint8_t *out,
                         size_t length, uint32_t *flags, G_GNUC_UNUSED nghttp2_data_source *source,
                         void *session)
{
    const h2_session_t *self = session;
    http_exchange_t *exchange = find(self, stream_id);
    if (!exchange) /* its reset is on the way */
        return NGHTTP2_ERR_DEFERRED;
    size_t count = http_exchange_take_body(exchange, (span_t){(char *)out, length});
    exchange->meter.bytes_sent += count;
    if (count == 0 && !http_exchange_has_sent_body(exchange))
        return NGHTTP2_ERR_DEFERRED;
    if (http_exchange_has_sent_body(exchange)) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (exchange->meter.stage == STAGE_SEND)
            meter_enter(&exchange->meter, STAGE_WAIT, loop_now(self->loop));
    }
    return (ssize_t)count;
}

static int on_frame_sent(G_GNUC_UNUSED nghttp2_session *http2, const nghttp2_frame *frame,
                         void *session)
{
    http_exchange_t *exchange =
        frame->hd.type == NGHTTP2_HEADERS ? find(session, frame->hd.stream_id) : NULL;
    if (exchange)
        exchange->meter.bytes_sent += frame->hd.length;
    return 0;
}

/* HTTP/2 has no headers about the connection. */
static bool is_for_http1(const http_header_t *header)
{
    view_t name = header->name;
    return http_text_is(name, "connection") || http_text_is(name, "keep-alive") ||
           http_text_is(name, "proxy-connection") || http_text_is(name, "upgrade") ||
           http_text_is(name, "transfer-encoding") ||
           (http_text_is(name, "te") && !http_text_is(header->value, "trailers"));
}

static nghttp2_nv field(view_t name, view_t value)
{
    return (nghttp2_nv){(uint8_t *)name.data, (uint8_t *)value.data, name.length, value.length,
                        NGHTTP2_NV_FLAG_NONE};
}

void h2_session_start(h2_session_t *self, http_exchange_t *exchange, usec_t now)
{
    http_builder_t *request = &exchange->request;
    http_headers_t list;
    http_builder_list_headers(request, &list);
    nghttp2_nv fields[4 + G_N_ELEMENTS(list.headers)];
    size_t count = 0;
    fields[count++] = field(HTTP_LITERAL(":method"), request->method);
    fields[count++] = field(HTTP_LITERAL(":scheme"),
                            request->origin->tls ? HTTP_LITERAL("https") : HTTP_LITERAL("http"));
    fields[count++] = field(HTTP_LITERAL(":authority"), list.authority);
    fields[count++] = field(HTTP_LITERAL(":path"), http_text_of(request->path));
    for (size_t i = 0; i < list.count; i++)
        if (!is_for_http1(&list.headers[i]))
            fields[count++] = field(list.headers[i].name, list.headers[i].value);

    bool has_body = request->body_length > 0 || request->body_is_open;
    exchange->stream_id = nghttp2_submit_request(
        self->http2, NULL, fields, count,
        has_body ? &(nghttp2_data_provider){.read_callback = read_body} : NULL, exchange);
    if (exchange->stream_id < 0) {
        http_exchange_fail(exchange, FAILURE_GENERATOR, nghttp2_strerror(exchange->stream_id));
        return;
    }
    self->closing |= request->closes || exchange->stream_id >= INT32_MAX - 1;
    exchange->transfer = self;
    exchange->body_sent = 0;
    exchange->reused = self->has_replied;
    g_queue_push_tail_link(&self->exchanges, &exchange->link);
    meter_enter(&exchange->meter, request->body_length > 0 ? STAGE_SEND : STAGE_WAIT, now);
    if (request->body_is_open)
        exchange->opened(exchange);
}

static bool write_some(h2_session_t *self)
{
    buffer_t out = {0};
    const uint8_t *bytes = NULL;
    ssize_t count = 0;
    while (out.length < WRITE_BYTES && (count = nghttp2_session_mem_send(self->http2, &bytes)) > 0)
        buffer_append(&out, (view_t){(const char *)bytes, (size_t)count});
    if (out.length > 0)
        stream_send(self->stream, buffer_view(&out));
    buffer_release(&out);
    return count > 0;
}

/* When nghttp2 wants no more, either it found the server at fault or all is done after a GOAWAY. */
void h2_session_flush(h2_session_t *self)
{
    while (self->http2 && !stream_is_congested(self->stream) && write_some(self))
        continue;
    if (self->http2 && !nghttp2_session_want_read(self->http2) &&
        !nghttp2_session_want_write(self->http2))
        break_off(self);
}

static void on_writable(void *session)
{
    const h2_session_t *self = session;
    self->hooks.changed(self->hooks.owner);
}

void h2_session_resume(h2_session_t *self, const http_exchange_t *exchange)
{
    nghttp2_session_resume_data(self->http2, exchange->stream_id);
    self->hooks.changed(self->hooks.owner);
}

void h2_session_cancel(h2_session_t *self, http_exchange_t *exchange)
{
    reset(self, exchange);
    self->hooks.changed(self->hooks.owner);
}

static nghttp2_session *new_http2(h2_session_t *self)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    nghttp2_session *http2 = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
        g_error("out of memory");
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_option_set_max_send_header_block_length(options, INT32_MAX);
    if (nghttp2_session_client_new2(&http2, callbacks, self, options) != 0)
        g_error("out of memory");
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return http2;
}

h2_session_t *h2_session_new(stream_t *stream, loop_t *loop, h2_session_hooks_t hooks)
{
    static const stream_events_t events = {
        .room = on_room, .received = on_received, .writable = on_writable, .ended = on_ended};
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
    };
    h2_session_t *self = g_new(h2_session_t, 1);
    *self = (h2_session_t){.stream = stream, .loop = loop, .hooks = hooks, .limit = 1};
    self->http2 = new_http2(self);
    stream_hand_over(stream, &events, self);
    nghttp2_submit_settings(self->http2, NGHTTP2_FLAG_NONE, settings, G_N_ELEMENTS(settings));
    nghttp2_session_set_local_window_size(self->http2, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW);
    return self;
}

void h2_session_destroy(h2_session_t **self)
{
    h2_session_t *session = g_steal_pointer(self);
    if (!session)
        return;
    g_assert(session->exchanges.length == 0);
    if (session->http2) {
        nghttp2_session_terminate_session(session->http2, NGHTTP2_NO_ERROR);
        write_some(session);
        nghttp2_session_del(session->http2);
    }
    stream_close(&session->stream);
    g_free(session);
}

bool h2_session_has_room(const h2_session_t *self)
{
    return !self->closing && self->exchanges.length < self->limit &&
           !stream_is_congested(self->stream);
}

bool h2_session_is_closing(const h2_session_t *self)
{
    return self->closing;
}

bool h2_session_is_at_limit(const h2_session_t *self)
{
    return self->knows_limit && self->exchanges.length >= self->limit;
}

bool h2_session_is_idle(const h2_session_t *self)
{
    return self->exchanges.length == 0;
}
