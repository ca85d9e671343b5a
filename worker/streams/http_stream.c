#include "worker/streams/http_stream.h"

#include "worker/streams/events.h"
#include "worker/streams/framing.h"

enum { DECODED_AT_ONCE = 4096 }; /* bytes, before decoding */

typedef struct {
    message_stream_t stream;
    http_reading_t reading, reading_by_type;
    http_decoder_t *decoder;
    http_decoded_t decoded;
    inbox_t unread; /* pieces as they came, until the script says how to read them and has room */
    size_t offset;  /* in the first of them */
    usec_t arrived_at;
    framer_t framer;
    event_reader_t events;

    /* Of a reply that has ended, which the stream does once all is read. */
    bool has_ended;
    net_failure_t failure;
    usec_t ended_at;
} http_stream_t;

static bool take_frame(void *context, view_t frame)
{
    http_stream_t *self = context;
    stream_message_t message = {.data = frame, .arrived_at = self->arrived_at};
    if (self->reading != READ_EVENTS || event_reader_add_line(&self->events, frame, &message))
        return message_stream_receive(&self->stream, &message);
    if (self->events.data.length > self->framer.max_message)
        message_stream_fail_too_long(&self->stream, STATUS_BROKEN);
    return self->stream.state == STREAM_OPEN;
}

static bool take_decoded(void *context, view_t bytes)
{
    http_stream_t *self = context;
    if (!framer_feed(&self->framer, bytes, take_frame, self))
        message_stream_fail_too_long(&self->stream, STATUS_BROKEN);
    return self->stream.state == STREAM_OPEN;
}

static void read_piece(http_stream_t *self, view_t bytes, usec_t arrived_at)
{
    self->arrived_at = arrived_at;
    if (!self->decoder) {
        take_decoded(self, bytes);
        return;
    }
    self->decoded = http_decoder_feed(self->decoder, bytes, take_decoded, self);
    if (self->decoded == DECODED_CORRUPT)
        message_stream_fail(&self->stream, STATUS_BROKEN, FAILURE_PROTOCOL,
                            http_decoded_failure(self->decoded));
}

/* A last line needs no line end, but an unfinished event is dropped. */
static void read_end(http_stream_t *self)
{
    if (self->failure.kind == FAILURE_NONE && http_decoded_failure(self->decoded))
        self->failure = (net_failure_t){FAILURE_PROTOCOL, http_decoded_failure(self->decoded)};
    if (self->failure.kind != FAILURE_NONE) {
        message_stream_fail(&self->stream, STATUS_BROKEN, self->failure.kind,
                            self->failure.message);
        return;
    }
    if (self->reading == READ_LINES && self->framer.partial.length > 0)
        take_decoded(self, HTTP_LITERAL("\n"));
    message_stream_end(&self->stream, STATUS_ENDED_BY_SERVER, self->ended_at);
}

bool http_stream_read_as(message_stream_t *stream, http_reading_t reading)
{
    http_stream_t *self = (http_stream_t *)stream;
    if (self->reading != READ_BY_TYPE)
        return reading == READ_BY_TYPE || reading == self->reading;
    self->reading = reading == READ_BY_TYPE ? self->reading_by_type : reading;
    self->framer.framing.kind = self->reading == READ_CHUNKS ? FRAME_CHUNKS : FRAME_LINES;
    return true;
}

/* One read may decode to more than the inbox holds, so it is done at the script's pace. */
static bool read_on(message_stream_t *stream)
{
    http_stream_t *self = (http_stream_t *)stream;
    http_stream_read_as(stream, READ_BY_TYPE);
    const stream_message_t *piece = inbox_after(&self->unread, 0);
    if (!piece) {
        if (self->has_ended)
            read_end(self);
        return self->has_ended;
    }
    size_t left = piece->data.length - self->offset;
    size_t length = self->decoder ? MIN(left, DECODED_AT_ONCE) : left;
    read_piece(self, (view_t){piece->data.data + self->offset, length}, piece->arrived_at);
    self->offset = length < left ? self->offset + length : 0;
    if (length == left)
        inbox_remove(&self->unread, piece->serial);
    return true;
}

static http_reading_t reading_for(view_t content_type)
{
    view_t type = http_text_trim(http_text_cut(&content_type, ';'));
    if (http_text_is(type, "text/event-stream"))
        return READ_EVENTS;
    bool has_lines =
        http_text_is(type, "application/x-ndjson") || http_text_is(type, "application/ndjson") ||
        http_text_is(type, "application/jsonl") || http_text_is(type, "application/x-jsonlines");
    return has_lines ? READ_LINES : READ_CHUNKS;
}

static void on_head(void *context, const http_reply_t *reply)
{
    http_stream_t *self = context;
    self->reading_by_type = reading_for(http_head_find(reply->head, "content-type"));
    if (reply->encoding != HTTP_IDENTITY)
        self->decoder = http_decoder_new(reply->encoding);
    message_stream_answer(&self->stream, reply, true);
}

static void keep_up(http_stream_t *self)
{
    message_stream_t *stream = &self->stream;
    while (stream->state == STREAM_OPEN && self->unread.bytes > stream->setup.limits.inbox)
        read_on(stream);
    if (self->reading == READ_BY_TYPE || stream->state != STREAM_OPEN)
        return;
    message_stream_catch_up(stream);
    message_stream_changed(stream);
}

static void on_data(void *context, view_t bytes, usec_t arrived_at)
{
    http_stream_t *self = context;
    if (self->stream.state != STREAM_OPEN)
        return;
    inbox_add(&self->unread, &(stream_message_t){.data = bytes, .arrived_at = arrived_at});
    keep_up(self);
}

static void on_call_ended(message_stream_t *stream, const http_reply_t *reply)
{
    http_stream_t *self = (http_stream_t *)stream;
    message_stream_answer(stream, reply, false);
    self->has_ended = true;
    self->failure = (net_failure_t){reply->failure, reply->message};
    self->ended_at = reply->arrived_at;
    keep_up(self);
}

static void clear(message_stream_t *stream)
{
    http_stream_t *self = (http_stream_t *)stream;
    http_decoder_destroy(&self->decoder);
    inbox_clear(&self->unread);
    buffer_release(&self->framer.partial);
    event_reader_clear(&self->events);
}

static void close_stream(message_stream_t *stream)
{
    clear(stream);
    message_stream_release(stream);
}

const stream_protocol_t http_stream_protocol = {
    .name = "HTTP",
    .closed_status = STATUS_ENDED_BY_CLIENT,
    .read_on = read_on,
    .close = close_stream,
    .clear = clear,
    .events = &(const http_stream_events_t){.head = on_head, .data = on_data},
    .call_ended = on_call_ended,
};

message_stream_t *http_stream_new(const stream_setup_t *setup)
{
    http_stream_t *self = message_stream_new(sizeof *self, &http_stream_protocol, setup);
    self->framer.max_message = setup->limits.max_message;
    self->reading_by_type = READ_CHUNKS;
    return &self->stream;
}
