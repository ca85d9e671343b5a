#include "worker/streams/tcp.h"

typedef struct {
    endpoint_t endpoint;
    meter_t meter;
} tcp_opening_t;

typedef struct {
    message_stream_t stream;
    stream_t *socket;
    tcp_opening_t *opening;
    loop_timer_t timer;
    framer_t framer;
    usec_t arrived_at;
} tcp_stream_t;

static void drop_opening(tcp_stream_t *self)
{
    if (!self->opening)
        return;
    loop_timer_stop(self->stream.setup.loop, &self->timer);
    origin_unref(&self->opening->endpoint.origin);
    g_clear_pointer(&self->opening, g_free);
}

static void end_opening(tcp_stream_t *self, net_failure_t failure)
{
    meter_t *meter = &self->opening->meter;
    const origin_t *origin = self->opening->endpoint.origin;
    meter_enter(meter, STAGE_TURN, loop_now(self->stream.setup.loop));
    g_autofree char *url =
        g_strdup_printf(strchr(origin->host, ':') ? "%s://[%s]:%u" : "%s://%s:%u",
                        origin->tls ? "tls" : "tcp", origin->host, origin->port);
    http_reply_t reply = {.status = failure.kind == FAILURE_NONE ? STATUS_ANSWERED : 0,
                          .failure = failure.kind,
                          .message = failure.message,
                          .origin = view_of(url),
                          .started_at = meter->began_at,
                          .latency = meter_latency(meter),
                          .arrived_at = meter->entered_at,
                          .unread = meter->spent[STAGE_UNREAD],
                          .unsure = meter->unsure};
    memcpy(reply.timings.of, meter->spent, sizeof reply.timings.of);
    message_stream_answer(&self->stream, &reply, failure.kind == FAILURE_NONE);
    drop_opening(self);
}

static void on_opened(void *owner)
{
    end_opening(owner, (net_failure_t){FAILURE_NONE, NULL});
}

static void on_timeout(loop_timer_t *timer)
{
    tcp_stream_t *self = LOOP_OWNER(timer, tcp_stream_t, timer);
    stream_close(&self->socket);
    end_opening(self, (net_failure_t){FAILURE_TIMEOUT, "timed out connecting"});
}

static span_t on_room(G_GNUC_UNUSED void *owner)
{
    return (span_t){NULL, SIZE_MAX};
}

static bool take_frame(void *owner, view_t frame)
{
    tcp_stream_t *self = owner;
    return message_stream_receive(
        &self->stream, &(stream_message_t){.data = frame, .arrived_at = self->arrived_at});
}

static void on_received(void *owner, const stream_piece_t *piece)
{
    tcp_stream_t *self = owner;
    self->arrived_at = piece->arrived_at;
    if (self->stream.state == STREAM_OPEN &&
        !framer_feed(&self->framer, piece->bytes, take_frame, self))
        message_stream_fail_too_long(&self->stream, STATUS_BROKEN);
}

static void on_writable(void *owner)
{
    message_stream_changed(owner);
}

static void on_ended(void *owner, net_failure_t failure)
{
    tcp_stream_t *self = owner;
    stream_close(&self->socket);
    if (self->opening)
        end_opening(self, failure);
    else if (failure.kind != FAILURE_NONE)
        message_stream_fail(&self->stream, STATUS_BROKEN, failure.kind,
                            failure.message ? failure.message : "the connection was reset");
    else if (self->framer.partial.length > 0)
        message_stream_fail(&self->stream, STATUS_BROKEN, FAILURE_RESET,
                            "the connection closed in mid-message");
    else
        message_stream_end(&self->stream, STATUS_ENDED_BY_SERVER,
                           loop_now(self->stream.setup.loop));
}

static void send_bytes(message_stream_t *stream, view_t bytes, G_GNUC_UNUSED bool is_binary)
{
    stream_send(((tcp_stream_t *)stream)->socket, bytes);
}

static bool is_congested(const message_stream_t *stream)
{
    return stream_is_congested(((const tcp_stream_t *)stream)->socket);
}

static void finish(message_stream_t *stream)
{
    stream_end_sending(((tcp_stream_t *)stream)->socket);
}

static void clear(message_stream_t *stream)
{
    tcp_stream_t *self = (tcp_stream_t *)stream;
    stream_close(&self->socket);
    drop_opening(self);
    buffer_release(&self->framer.partial);
}

static void close_stream(message_stream_t *stream)
{
    clear(stream);
    message_stream_release(stream);
}

message_stream_t *tcp_stream_new(const stream_setup_t *setup, const endpoint_t *endpoint,
                                 const framing_t *framing, usec_t connect_timeout)
{
    static const stream_protocol_t protocol = {.name = "TCP",
                                               .closed_status = STATUS_ENDED_BY_CLIENT,
                                               .send = send_bytes,
                                               .is_congested = is_congested,
                                               .finish = finish,
                                               .close = close_stream,
                                               .clear = clear};
    static const stream_events_t events = {.opened = on_opened,
                                           .room = on_room,
                                           .received = on_received,
                                           .writable = on_writable,
                                           .ended = on_ended};
    tcp_stream_t *self = message_stream_new(sizeof *self, &protocol, setup);
    self->framer = (framer_t){.framing = *framing, .max_message = setup->limits.max_message};
    self->opening = g_new(tcp_opening_t, 1);
    *self->opening =
        (tcp_opening_t){*endpoint, {.stage = STAGE_TURN, .entered_at = self->stream.begun_at}};
    self->timer.fire = on_timeout;
    loop_timer_start(setup->loop, &self->timer, self->stream.begun_at + connect_timeout);
    self->socket = stream_open(&(stream_config_t){.endpoint = &self->opening->endpoint,
                                                  .meter = &self->opening->meter,
                                                  .events = &events,
                                                  .owner = self});
    return &self->stream;
}
