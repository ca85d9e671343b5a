#include "worker/streams/grpc/stream.h"

#include "worker/streams/grpc/wire.h"

typedef struct {
    message_stream_t stream;
    uint32_t expected;
    bool compresses, is_answered;
    usec_t created_at, sent_at, first_message_at; /* the last two are 0 until then */
    usec_t arrived_at;
    framer_t framer;
    buffer_t head, trailers;
} grpc_stream_t;

static void on_sent(void *context)
{
    grpc_stream_t *self = context;
    if (self->sent_at == 0)
        self->sent_at = loop_now(self->stream.setup.loop);
    message_stream_open(&self->stream, self->created_at);
}

/* The time that the script took to send its first message is not the server's. */
static void report_answer(grpc_stream_t *self, http_reply_t reply)
{
    if (self->is_answered)
        return;
    self->is_answered = true;
    usec_t *wait = &reply.timings.of[TIMING_WAIT];
    usec_t idle = self->first_message_at <= reply.arrived_at
                      ? CLAMP(self->first_message_at - self->sent_at, 0, *wait)
                      : 0;
    *wait -= idle;
    reply.latency -= idle;
    reply.started_at += idle;
    message_stream_report_opening(&self->stream, &reply);
}

static void end(grpc_stream_t *self, const grpc_outcome_t *outcome, usec_t at)
{
    http_reply_t judged = {0};
    grpc_apply(&judged, outcome, self->expected);
    if (self->stream.state == STREAM_OPEN && judged.failure != FAILURE_NONE)
        message_stream_note_failure(&self->stream, judged.failure, judged.message);
    message_stream_end(&self->stream, judged.status, at);
}

static void expire(message_stream_t *stream, const char *message)
{
    grpc_outcome_t outcome = {GRPC_DEADLINE_EXCEEDED, {FAILURE_TIMEOUT, message}, {0}};
    end((grpc_stream_t *)stream, &outcome, loop_now(stream->setup.loop));
}

static void on_head(void *context, const http_reply_t *reply)
{
    grpc_stream_t *self = context;
    buffer_append(&self->head, reply->head);
    if (!grpc_head_goes_on(reply))
        return;
    http_reply_t answer = *reply;
    answer.status = STATUS_GRPC + GRPC_OK;
    report_answer(self, answer);
}

static bool take_frame(void *context, view_t frame)
{
    grpc_stream_t *self = context;
    buffer_t scratch = {0};
    grpc_outcome_t outcome = grpc_read_message(&frame, self->framer.max_message, &scratch);
    if (outcome.code != GRPC_OK)
        end(self, &outcome, self->arrived_at);
    else
        message_stream_receive(
            &self->stream,
            &(stream_message_t){.data = frame, .is_binary = true, .arrived_at = self->arrived_at});
    buffer_release(&scratch);
    return self->stream.state == STREAM_OPEN;
}

static void on_data(void *context, view_t bytes, usec_t arrived_at)
{
    grpc_stream_t *self = context;
    self->arrived_at = arrived_at;
    if (self->stream.state != STREAM_OPEN || !self->is_answered ||
        framer_feed(&self->framer, bytes, take_frame, self))
        return;
    grpc_outcome_t outcome = grpc_too_long();
    end(self, &outcome, arrived_at);
}

static void on_call_ended(message_stream_t *stream, const http_reply_t *reply)
{
    grpc_stream_t *self = (grpc_stream_t *)stream;
    if (stream->state > STREAM_OPEN)
        return;
    grpc_outcome_t outcome = grpc_judge(reply);
    if (outcome.code == GRPC_OK && self->framer.partial.length > 0)
        outcome = grpc_malformed("the stream ended in mid-message");
    buffer_append(&self->trailers, reply->trailers.length > 0 ? reply->trailers : reply->head);
    http_reply_t answer = *reply;
    grpc_apply(&answer, &outcome, self->expected);
    if (stream->state == STREAM_OPEN) /* so the failure is the stream's, and counts once */
        answer.failure = FAILURE_NONE;
    report_answer(self, answer);
    end(self, &outcome, reply->arrived_at);
}

static void on_writable(void *context)
{
    message_stream_changed(context);
}

static void note_sending(grpc_stream_t *self)
{
    if (self->first_message_at == 0)
        self->first_message_at = loop_now(self->stream.setup.loop);
}

static bool is_congested(const message_stream_t *stream)
{
    return http_call_unsent_bytes(stream->call) > 0;
}

static void send_message(message_stream_t *stream, view_t bytes, G_GNUC_UNUSED bool is_binary)
{
    grpc_stream_t *self = (grpc_stream_t *)stream;
    buffer_t frame = {0};
    grpc_write_message(&frame, bytes, self->compresses);
    note_sending(self);
    http_call_write(stream->call, buffer_view(&frame));
    buffer_release(&frame);
}

static void finish(message_stream_t *stream)
{
    note_sending((grpc_stream_t *)stream);
    http_call_end_body(stream->call);
}

static void clear(message_stream_t *stream)
{
    grpc_stream_t *self = (grpc_stream_t *)stream;
    buffer_release(&self->framer.partial);
    buffer_release(&self->head);
    buffer_release(&self->trailers);
}

/* One that the server never answered has still been opened, in the time that it took to connect. */
static void close_stream(message_stream_t *stream)
{
    grpc_stream_t *self = (grpc_stream_t *)stream;
    usec_t latency = self->sent_at - self->created_at;
    if (self->sent_at)
        report_answer(self, (http_reply_t){.status = STATUS_GRPC + GRPC_OK,
                                           .started_at = self->created_at,
                                           .latency = latency,
                                           .timings.of[TIMING_SEND] = latency});
    buffer_release(&self->framer.partial);
    message_stream_release(stream);
}

const stream_protocol_t grpc_stream_protocol = {
    .name = "GRPC",
    .closed_status = STATUS_GRPC + GRPC_CANCELLED,
    .send = send_message,
    .is_congested = is_congested,
    .finish = finish,
    .expire = expire,
    .close = close_stream,
    .clear = clear,
    .events = &(const http_stream_events_t){on_sent, on_writable, on_head, on_data, NULL},
    .call_ended = on_call_ended,
};

message_stream_t *grpc_stream_new(const stream_setup_t *setup, uint32_t expected, bool compresses)
{
    grpc_stream_t *self = message_stream_new(sizeof *self, &grpc_stream_protocol, setup);
    self->expected = expected;
    self->compresses = compresses;
    self->created_at = self->stream.begun_at;
    self->framer = (framer_t){.framing.kind = FRAME_GRPC, .max_message = setup->limits.max_message};
    return &self->stream;
}

view_t grpc_stream_head(const message_stream_t *self)
{
    return buffer_view(&((const grpc_stream_t *)self)->head);
}

view_t grpc_stream_trailers(const message_stream_t *self)
{
    return buffer_view(&((const grpc_stream_t *)self)->trailers);
}
