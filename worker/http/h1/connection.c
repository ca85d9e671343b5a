#include "worker/http/h1/connection.h"

#define LONG_IDLE (50 * MILLISECOND)

/* A chunked body is one chunk, and then this. */
#define LAST_CHUNK HTTP_LITERAL("\r\n0\r\n\r\n")

/* A server may have had to stop sending while this much waited to be read. */
enum { FULL_WINDOW_BYTES = 32 << 10 };

/* What comes with a head is copied once more. That is cheaper than a second read, unless the reply
 * needs one anyway, as it likely will if the last one did. */
enum { FIRST_READ_BYTES = 32 << 10, SHORT_FIRST_READ_BYTES = 6 << 10 };

static const stream_events_t events;

static http_exchange_t *hang_up(h1_connection_t *self)
{
    stream_close(&self->stream);
    return g_steal_pointer(&self->exchange);
}

static void dial(h1_connection_t *self, http_exchange_t *exchange)
{
    self->exchange = exchange;
    exchange->reused = false;
    self->parser = (h1_parser_t){0};
    self->stream = stream_open(&(stream_config_t){.endpoint = &self->connection.endpoint,
                                                  .session = &self->tls_session,
                                                  .protocols = HTTP_LITERAL("\x08http/1.1"),
                                                  .meter = &exchange->meter,
                                                  .events = &events,
                                                  .owner = self});
}

static void resend(h1_connection_t *self)
{
    self->exchange->meter.resent++;
    dial(self, hang_up(self));
}

static bool is_all_sent(const h1_connection_t *self)
{
    return self->exchange->body_sent == self->exchange->request.body_length &&
           !stream_is_congested(self->stream);
}

static void write_body(h1_connection_t *self)
{
    http_exchange_t *exchange = self->exchange;
    for (size_t count = 1; count > 0 && !is_all_sent(self);) {
        view_t part = http_builder_body_at(&exchange->request, exchange->body_sent);
        stream_set_more(self->stream,
                        exchange->body_sent + part.length < exchange->request.body_length);
        count = stream_send_some(self->stream, part);
        exchange->body_sent += count;
        exchange->meter.bytes_sent += count;
        if (count > 0 && exchange->request.is_chunked &&
            exchange->body_sent == exchange->request.body_length) {
            stream_send(self->stream, LAST_CHUNK);
            exchange->meter.bytes_sent += LAST_CHUNK.length;
        }
    }
    if (exchange->meter.stage == STAGE_SEND && is_all_sent(self))
        meter_enter(&exchange->meter, STAGE_WAIT, loop_now(exchange->loop));
}

static void write_chunk_size(buffer_t *out, size_t size)
{
    char line[24];
    g_snprintf(line, sizeof line, "%zx\r\n", size);
    buffer_append(out, view_of(line));
}

/* Short parts at the start of the body go in one write with the head. */
static void write_request(h1_connection_t *self)
{
    http_exchange_t *exchange = self->exchange;
    http_builder_t *request = &exchange->request;
    buffer_t start = {0};
    http_builder_write_head(request, &start);
    if (request->is_chunked)
        write_chunk_size(&start, request->body_length);
    exchange->body_sent = 0;
    for (size_t i = 0;
         i < request->body_part_count && request->body[i].length < HTTP_MIN_LENT_BYTES; i++) {
        buffer_append(&start, request->body[i]);
        exchange->body_sent += request->body[i].length;
    }
    if (request->is_chunked && exchange->body_sent == request->body_length)
        buffer_append(&start, request->body_length > 0 ? LAST_CHUNK : HTTP_LITERAL("\r\n"));
    self->parser = (h1_parser_t){0};
    self->active_at = loop_now(exchange->loop);
    meter_enter(&exchange->meter, STAGE_SEND, self->active_at);
    exchange->meter.bytes_sent += start.length;
    stream_set_more(self->stream, exchange->body_sent < request->body_length);
    exchange->never_left = !stream_send(self->stream, buffer_view(&start));
    buffer_release(&start);
    if (is_all_sent(self))
        exchange->meter.stage = STAGE_WAIT;
    else
        write_body(self);
}

static void on_opened(void *owner)
{
    write_request(owner);
}

static void on_writable(void *owner)
{
    h1_connection_t *self = owner;
    if (!self->exchange)
        return;
    meter_enter_unstamped(&self->exchange->meter, self->exchange->meter.stage,
                          self->exchange->loop);
    write_body(self);
}

static span_t on_room(void *owner)
{
    h1_connection_t *self = owner;
    if (!self->exchange)
        return (span_t){NULL, 1};
    span_t room = h1_parser_room(&self->parser, self->exchange);
    if (self->parser.state == H1_HEAD)
        room.length = self->was_long ? SHORT_FIRST_READ_BYTES : FIRST_READ_BYTES;
    return room;
}

static bool skips(void *owner)
{
    const h1_connection_t *self = owner;
    return self->exchange && self->exchange->body_cut &&
           (self->parser.state == H1_SIZED_BODY || self->parser.state == H1_BODY_UNTIL_CLOSE);
}

static void end_reply(h1_connection_t *self, bool reusable, usec_t read_at)
{
    http_exchange_t *exchange = self->exchange;
    if (!reusable || exchange->request.closes || !is_all_sent(self))
        stream_close(&self->stream);
    self->exchange = NULL;
    self->was_long = exchange->meter.bytes_received > FIRST_READ_BYTES;
    http_exchange_succeed(exchange, self->active_at, read_at);
}

/* Between requests a server has nothing to say but goodbye, with a 408 for instance. */
static void on_received(void *owner, const stream_piece_t *piece)
{
    h1_connection_t *self = owner;
    http_exchange_t *exchange = self->exchange;
    if (!exchange) {
        stream_close(&self->stream);
        return;
    }
    if (piece->arrived_at < self->active_at - STAMPS_NOISE && http_exchange_may_resend(exchange)) {
        resend(self);
        return;
    }
    self->active_at = piece->arrived_at;
    meter_enter(&exchange->meter, STAGE_TRANSFER, piece->arrived_at);
    stream_piece_t rest = *piece;
    h1_parser_feed(&self->parser, exchange, &rest.bytes);
    if (self->parser.state == H1_ENDED && http_exchange_is_upgraded(exchange)) {
        stream_forget_session(self->stream);
        exchange->stream->upgraded(exchange->context, g_steal_pointer(&self->stream), &rest);
    }
    if (self->parser.state == H1_ENDED)
        end_reply(self, self->parser.reusable, piece->read_at);
    else if (self->parser.state == H1_FAILED)
        hang_up(self);
    else if (piece->read_bytes >= FULL_WINDOW_BYTES)
        meter_doubt_between(&exchange->meter, piece->arrived_at, piece->read_at);
}

static void on_ended(void *owner, net_failure_t failure)
{
    h1_connection_t *self = owner;
    if (!self->exchange)
        stream_close(&self->stream);
    else if (failure.kind == FAILURE_NONE && self->parser.state == H1_BODY_UNTIL_CLOSE)
        end_reply(self, false, self->active_at);
    else if (failure.kind != FAILURE_GENERATOR && http_exchange_may_resend(self->exchange))
        resend(self);
    else
        http_exchange_fail_broken(hang_up(self), failure);
}

static const stream_events_t events = {on_opened,   on_room,  on_received,
                                       on_writable, on_ended, skips};

void h1_connection_adopt(h1_connection_t *self, stream_t *stream, http_exchange_t *exchange)
{
    stream_hand_over(stream, &events, self);
    self->stream = stream;
    self->exchange = exchange;
    if (exchange) {
        exchange->reused = false;
        write_request(self);
    }
}

static void engine_send(http_exchange_t *exchange)
{
    h1_connection_t *self = (h1_connection_t *)exchange->connection;
    /* The loop may not have seen a goodbye yet, and this request would have no second chance. */
    if (self->stream && exchange->meter.entered_at - self->active_at > LONG_IDLE &&
        !http_builder_is_repeatable(&exchange->request))
        stream_poll(self->stream);
    if (!self->stream) {
        dial(self, exchange);
        return;
    }
    self->exchange = exchange;
    exchange->reused = true;
    write_request(self);
}

static void engine_abandon(http_exchange_t *exchange)
{
    h1_connection_t *self = (h1_connection_t *)exchange->connection;
    if (self->exchange == exchange)
        hang_up(self);
}

static http_connection_t *engine_open(const http_connection_t *connection)
{
    h1_connection_t *self = g_new(h1_connection_t, 1);
    *self = (h1_connection_t){.connection = *connection};
    return &self->connection;
}

static void engine_close(http_connection_t *connection)
{
    h1_connection_t *self = (h1_connection_t *)connection;
    stream_close(&self->stream);
    SSL_SESSION_free(self->tls_session);
    g_free(self);
}

const http_engine_t h1_engine = {engine_open, engine_close, engine_send, engine_abandon, NULL};
