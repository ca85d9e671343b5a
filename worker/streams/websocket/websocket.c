#include "worker/streams/websocket/websocket.h"

#include "common/base/rng.h"
#include "worker/streams/websocket/deflate.h"

/* The side that closes TCP first holds the port for a minute, so the server gets this long to. */
#define CLOSING_TIME (2 * SECOND)

enum { SWITCHING_PROTOCOLS = 101, KEY_BYTES = 16 };

typedef struct {
    message_stream_t stream;
    stream_t *socket;
    char *key, *protocols; /* until the handshake is over */
    ws_deflate_t *deflate;
    ws_reader_t reader;
    rng_t masks;
    usec_t arrived_at;
    GBytes *owed_pong; /* the answer to the latest ping that came while it could not send */
    loop_timer_t closing_timer;
    bool offers_deflate, server_has_closed;
} websocket_t;

static void send_frame(websocket_t *self, ws_message_t message)
{
    buffer_t frame = {0};
    ws_write_frame(&frame, &message, (uint32_t)rng_next(&self->masks));
    stream_send(self->socket, buffer_view(&frame));
    buffer_release(&frame);
}

static void fail(websocket_t *self, ws_fault_t fault)
{
    if (fault.code == WS_TOO_LONG)
        message_stream_fail_too_long(&self->stream, fault.code);
    else
        message_stream_fail(&self->stream, fault.code, FAILURE_PROTOCOL, fault.message);
}

/* Receiving */

static void take_data(websocket_t *self, const ws_message_t *message)
{
    buffer_t expanded = {0};
    ws_fault_t fault = {0};
    view_t data = message->payload;
    if (message->is_compressed) {
        fault = ws_deflate_expand(self->deflate, data, self->reader.max_message, &expanded);
        data = buffer_view(&expanded);
    }
    if (!fault.code && message->opcode == WS_TEXT && !ws_is_utf8(data))
        fault = (ws_fault_t){WS_BAD_TEXT, "a WebSocket text message is not UTF-8"};
    if (fault.code)
        fail(self, fault);
    else
        message_stream_receive(&self->stream,
                               &(stream_message_t){.data = data,
                                                   .is_binary = message->opcode == WS_BINARY,
                                                   .arrived_at = self->arrived_at});
    buffer_release(&expanded);
}

static void take_close(websocket_t *self, view_t payload)
{
    const uint8_t *bytes = (const uint8_t *)payload.data;
    int code = payload.length >= 2 ? bytes[0] << 8 | bytes[1] : WS_NO_CODE;
    view_t reason = {payload.data + MIN(payload.length, 2),
                     payload.length - MIN(payload.length, 2)};
    if (payload.length > 0 && (!ws_is_close_code(code) || !ws_is_utf8(reason))) {
        fail(self, (ws_fault_t){WS_PROTOCOL_ERROR, "a WebSocket close frame is malformed"});
        return;
    }
    self->server_has_closed = true;
    self->stream.reason = g_strndup(reason.data, reason.length);
    if (code != WS_NORMAL && code != WS_GOING_AWAY && code != WS_NO_CODE) {
        g_autofree char *message = g_strdup_printf("the server closed the WebSocket with %d", code);
        message_stream_note_failure(&self->stream, FAILURE_STATUS, message);
    }
    message_stream_end(&self->stream, code, self->arrived_at);
}

static void take_ping(websocket_t *self, view_t payload)
{
    g_clear_pointer(&self->owed_pong, g_bytes_unref);
    if (stream_is_congested(self->socket))
        self->owed_pong = g_bytes_new(payload.data, payload.length);
    else
        send_frame(self, (ws_message_t){WS_PONG, false, payload});
}

static bool take(void *context, const ws_message_t *message)
{
    websocket_t *self = context;
    if (message->opcode == WS_CLOSE)
        take_close(self, message->payload);
    else if (message->opcode == WS_PING)
        take_ping(self, message->payload);
    else if (message->opcode != WS_PONG)
        take_data(self, message);
    return self->stream.state == STREAM_OPEN;
}

/* Once the stream has ended, only the end of the connection is awaited. */
static void on_received(void *owner, const stream_piece_t *piece)
{
    websocket_t *self = owner;
    if (self->stream.state != STREAM_OPEN)
        return;
    self->arrived_at = piece->arrived_at;
    ws_fault_t fault = ws_reader_feed(&self->reader, piece->bytes, take, self);
    if (fault.code)
        fail(self, fault);
}

static span_t on_room(G_GNUC_UNUSED void *owner)
{
    return (span_t){NULL, SIZE_MAX};
}

static void on_writable(void *owner)
{
    websocket_t *self = owner;
    g_autoptr(GBytes) pong = g_steal_pointer(&self->owed_pong);
    if (pong && self->stream.state == STREAM_OPEN) {
        view_t payload = {0};
        payload.data = g_bytes_get_data(pong, &payload.length);
        send_frame(self, (ws_message_t){WS_PONG, false, payload});
    }
    message_stream_changed(&self->stream);
}

/* Closing */

static void clear(message_stream_t *stream)
{
    websocket_t *self = (websocket_t *)stream;
    stream_close(&self->socket);
    if (self->closing_timer.slot)
        loop_timer_stop(stream->setup.loop, &self->closing_timer);
    g_clear_pointer(&self->key, g_free);
    g_clear_pointer(&self->protocols, g_free);
    g_clear_pointer(&self->owed_pong, g_bytes_unref);
    ws_deflate_destroy(&self->deflate);
    ws_reader_clear(&self->reader);
}

static void release(loop_timer_t *timer)
{
    websocket_t *self = LOOP_OWNER(timer, websocket_t, closing_timer);
    clear(&self->stream);
    message_stream_release(&self->stream);
}

static void on_ended(void *owner, net_failure_t failure)
{
    websocket_t *self = owner;
    stream_close(&self->socket);
    if (self->stream.state == STREAM_CLOSING)
        release(&self->closing_timer);
    else
        message_stream_fail(&self->stream, WS_NO_CLOSE_FRAME,
                            failure.message ? failure.kind : FAILURE_RESET,
                            failure.message ? failure.message
                                            : "the connection ended with no WebSocket close frame");
}

static void close_stream(message_stream_t *stream)
{
    websocket_t *self = (websocket_t *)stream;
    if (!self->socket) {
        release(&self->closing_timer);
        return;
    }
    int code = ws_is_close_code(stream->status) ? stream->status : WS_GOING_AWAY;
    char payload[WS_MAX_CONTROL_BYTES + 1] = {(char)(code >> 8), (char)code};
    if (stream->reason && !self->server_has_closed)
        g_strlcpy(payload + 2, stream->reason, sizeof payload - 2);
    size_t length = stream->status == WS_NO_CODE ? 0 : 2 + strlen(payload + 2);
    send_frame(self, (ws_message_t){WS_CLOSE, false, {payload, length}});
    self->closing_timer.fire = release;
    loop_timer_start(stream->setup.loop, &self->closing_timer,
                     loop_now(stream->setup.loop) + CLOSING_TIME);
}

/* Opening */

static bool lists(view_t list, view_t word)
{
    while (list.length > 0) {
        view_t item = http_text_trim(http_text_cut(&list, ','));
        if (item.length == word.length &&
            g_ascii_strncasecmp(item.data, word.data, word.length) == 0)
            return true;
    }
    return false;
}

static bool accepts_key(const websocket_t *self, view_t answer)
{
    g_autofree char *expected = ws_accept_value(self->key);
    return view_equal(answer, view_of(expected));
}

/* Returns what is wrong with the server's 101, or NULL. */
static const char *take_handshake(websocket_t *self, view_t head)
{
    if (!http_text_is(http_head_find(head, "upgrade"), "websocket") ||
        !lists(http_head_find(head, "connection"), HTTP_LITERAL("upgrade")))
        return "the server's 101 is no upgrade to WebSocket";
    if (!accepts_key(self, http_head_find(head, "sec-websocket-accept")))
        return "the server's Sec-WebSocket-Accept is wrong";
    view_t protocol = http_head_find(head, "sec-websocket-protocol");
    if (protocol.length > 0 && !lists(view_of(self->protocols ? self->protocols : ""), protocol))
        return "the server chose a subprotocol that was not offered";
    view_t extensions = http_head_find(head, "sec-websocket-extensions");
    if (extensions.length > 0 &&
        !(self->offers_deflate && (self->deflate = ws_deflate_new(extensions))))
        return "the server chose a WebSocket extension that was not offered";
    self->reader.allows_compression = self->deflate != NULL;
    return NULL;
}

static void on_head(void *context, const http_reply_t *reply)
{
    websocket_t *self = context;
    http_reply_t judged = *reply;
    if (reply->status == SWITCHING_PROTOCOLS &&
        (judged.message = take_handshake(self, reply->head)))
        judged.failure = FAILURE_PROTOCOL;
    message_stream_answer(&self->stream, &judged,
                          reply->status == SWITCHING_PROTOCOLS && !judged.message);
    g_clear_pointer(&self->key, g_free);
    g_clear_pointer(&self->protocols, g_free);
}

static void on_data(G_GNUC_UNUSED void *context, G_GNUC_UNUSED view_t bytes,
                    G_GNUC_UNUSED usec_t arrived_at)
{
}

static void on_upgraded(void *context, stream_t *socket, const stream_piece_t *rest)
{
    static const stream_events_t events = {
        .room = on_room, .received = on_received, .writable = on_writable, .ended = on_ended};
    websocket_t *self = context;
    self->socket = socket;
    stream_hand_over(socket, &events, self);
    if (self->stream.state == STREAM_OPEN)
        on_received(self, rest);
    else
        stream_close(&self->socket);
}

static void on_call_ended(message_stream_t *stream, const http_reply_t *reply)
{
    message_stream_answer(stream, reply, false);
}

/* Sending */

static void send_message(message_stream_t *stream, view_t bytes, bool is_binary)
{
    websocket_t *self = (websocket_t *)stream;
    buffer_t packed = {0};
    bool is_compressed = self->deflate && ws_deflate_compress(self->deflate, bytes, &packed);
    send_frame(self, (ws_message_t){is_binary ? WS_BINARY : WS_TEXT, is_compressed,
                                    is_compressed ? buffer_view(&packed) : bytes});
    buffer_release(&packed);
}

void websocket_ping(message_stream_t *stream, view_t payload)
{
    send_frame((websocket_t *)stream, (ws_message_t){WS_PING, false, payload});
}

static bool is_congested(const message_stream_t *stream)
{
    return stream_is_congested(((const websocket_t *)stream)->socket);
}

const stream_protocol_t websocket_protocol = {
    .name = "WS",
    .closed_status = WS_NORMAL,
    .send = send_message,
    .is_congested = is_congested,
    .close = close_stream,
    .clear = clear,
    .events =
        &(const http_stream_events_t){.head = on_head, .data = on_data, .upgraded = on_upgraded},
    .call_ended = on_call_ended,
};

message_stream_t *websocket_new(const stream_setup_t *setup, const char *protocols, bool compresses,
                                http_header_t headers[WEBSOCKET_MAX_HEADERS], size_t *count)
{
    websocket_t *self = message_stream_new(sizeof *self, &websocket_protocol, setup);
    self->masks = rng_seeded(g_random_int(), g_random_int());
    const uint64_t key[KEY_BYTES / sizeof(uint64_t)] = {rng_next(&self->masks),
                                                        rng_next(&self->masks)};
    self->key = g_base64_encode((const guchar *)key, sizeof key);
    self->protocols = g_strdup(protocols);
    self->offers_deflate = compresses;
    self->reader.max_message = setup->limits.max_message;

    const char *const pairs[WEBSOCKET_MAX_HEADERS][2] = {
        {"Upgrade", "websocket"},
        {"Connection", "Upgrade"},
        {"Sec-WebSocket-Version", "13"},
        {"Sec-WebSocket-Key", self->key},
        {"Sec-WebSocket-Protocol", self->protocols},
        {"Sec-WebSocket-Extensions", compresses ? WS_DEFLATE_OFFER : NULL},
    };
    *count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (pairs[i][1])
            headers[(*count)++] = (http_header_t){view_of(pairs[i][0]), view_of(pairs[i][1])};
    return &self->stream;
}
