#include "worker/streams/message_stream.h"

#include "common/base/invariant.h"

typedef struct {
    http_reply_t reply;
    buffer_t body;
    char texts[];
} kept_reply_t;

static usec_t now_of(const message_stream_t *self)
{
    return loop_now(self->setup.loop);
}

static void cancel_call(message_stream_t *self)
{
    if (self->call)
        http_cancel(g_steal_pointer(&self->call));
}

static void start_closing(message_stream_t *self)
{
    if (self->state != STREAM_ENDED)
        return;
    self->state = STREAM_CLOSING;
    self->protocol->close(self);
    cancel_call(self);
}

static void announce(loop_task_t *task)
{
    message_stream_t *self = LOOP_OWNER(task, message_stream_t, task);
    start_closing(self);
    loop_task_cancel(task);
    self->setup.changed(self->setup.owner);
}

void message_stream_changed(message_stream_t *self)
{
    if (!self->task.next)
        loop_defer(self->setup.loop, &self->task);
}

/* When it times out if nothing more comes, and in which words. */
static usec_t next_timeout(const message_stream_t *self, const char **message)
{
    const stream_limits_t *limits = &self->setup.limits;
    usec_t first = self->received_at ? NEVER : self->begun_at + limits->first_message_timeout;
    usec_t idle = MAX(self->received_at, self->begun_at) + limits->idle_timeout;
    usec_t total = self->begun_at + limits->total_timeout;
    if (!self->received_at && limits->first_message_timeout != NEVER)
        idle = NEVER;
    usec_t at = MIN(first, MIN(idle, total));
    *message = at == first  ? "no message came within first_message_timeout"
               : at == idle ? "no message came within idle_timeout"
                            : "the stream did not end within total_timeout";
    return at;
}

static bool read_on(message_stream_t *self)
{
    return self->protocol->read_on && self->state == STREAM_OPEN && self->protocol->read_on(self);
}

void message_stream_catch_up(message_stream_t *self)
{
    while (self->inbox.bytes <= self->setup.limits.inbox / 2 && read_on(self))
        continue;
}

const stream_message_t *message_stream_after(message_stream_t *self, uint64_t serial)
{
    const stream_message_t *message = inbox_after(&self->inbox, serial);
    while (!message && read_on(self))
        message = inbox_after(&self->inbox, serial);
    return message;
}

static void check_timeouts(loop_timer_t *timer)
{
    message_stream_t *self = LOOP_OWNER(timer, message_stream_t, timer);
    while (read_on(self))
        continue;
    const char *message = NULL;
    usec_t at = next_timeout(self, &message);
    if (at >= NEVER || self->state != STREAM_OPEN)
        return;
    if (!loop_confirms_timeout(self->setup.loop, at, now_of(self)))
        loop_timer_start(self->setup.loop, timer, at);
    else if (self->protocol->expire && at == self->begun_at + self->setup.limits.total_timeout)
        self->protocol->expire(self, message);
    else
        message_stream_fail(self, STATUS_BROKEN, FAILURE_TIMEOUT, message);
}

void *message_stream_new(size_t size, const stream_protocol_t *protocol,
                         const stream_setup_t *setup)
{
    message_stream_t *self = g_malloc0(size);
    self->protocol = protocol;
    self->setup = *setup;
    self->task.run = announce;
    self->timer.fire = check_timeouts;
    self->begun_at = now_of(self);
    return self;
}

void message_stream_drop_opening(message_stream_t *self)
{
    if (self->opening)
        buffer_release(self->opening->body);
    g_clear_pointer(&self->opening, g_free);
}

void message_stream_destroy(message_stream_t **self)
{
    message_stream_t *stream = g_steal_pointer(self);
    if (!stream)
        return;
    cancel_call(stream);
    stream->protocol->clear(stream);
    loop_task_cancel(&stream->task);
    if (stream->timer.slot)
        loop_timer_stop(stream->setup.loop, &stream->timer);
    message_stream_drop_opening(stream);
    inbox_clear(&stream->inbox);
    g_free(stream->reason);
    g_free(stream->error);
    g_free(stream);
}

void message_stream_report_opening(message_stream_t *self, const http_reply_t *reply)
{
    INVARIANT(!self->opening);
    view_t message = view_of(reply->message ? reply->message : "");
    kept_reply_t *kept = g_malloc(sizeof *kept + reply->head.length + reply->origin.length +
                                  reply->path.length + message.length + 1);
    kept->reply = *reply;
    kept->body = (buffer_t){0};
    if (reply->body)
        buffer_append(&kept->body, buffer_view(reply->body));
    kept->reply.body = &kept->body;
    kept->reply.trailers = (view_t){0};
    view_t *parts[] = {&kept->reply.head, &kept->reply.origin, &kept->reply.path};
    char *next = kept->texts;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); next += parts[i++]->length)
        parts[i]->data = memcpy(next, parts[i]->length ? parts[i]->data : "", parts[i]->length);
    kept->reply.message = memcpy(next, message.data, message.length + 1);
    self->opening = &kept->reply;
    message_stream_changed(self);
}

void message_stream_open(message_stream_t *self, usec_t begun_at)
{
    if (self->state != STREAM_OPENING)
        return;
    self->state = STREAM_OPEN;
    self->has_opened = true;
    self->begun_at = begun_at;
    stream_row_opened(self->row);
    const char *message = NULL;
    usec_t at = next_timeout(self, &message);
    if (at < NEVER)
        loop_timer_start(self->setup.loop, &self->timer, at);
    message_stream_changed(self);
}

/* Counting back by the latency leaves the worker's own delays out of every message's time. */
void message_stream_answer(message_stream_t *self, const http_reply_t *reply, bool opens)
{
    if (self->state != STREAM_OPENING)
        return;
    message_stream_report_opening(self, reply);
    if (opens)
        message_stream_open(self, reply->arrived_at - reply->latency);
    else
        message_stream_end(self, STATUS_BROKEN, reply->arrived_at);
}

void message_stream_on_done(void *stream, const http_reply_t *reply)
{
    message_stream_t *self = stream;
    self->call = NULL;
    self->protocol->call_ended(self, reply);
}

bool message_stream_receive(message_stream_t *self, const stream_message_t *message)
{
    if (self->state != STREAM_OPEN)
        return false;
    usec_t previous = self->received_at ? self->received_at : self->begun_at;
    stream_row_received(self->row, message->data.length, self->received_at == 0,
                        MAX(message->arrived_at - previous, 0));
    bool was_silent = self->received_at == 0;
    self->received_at = message->arrived_at;
    if (was_silent && self->setup.limits.idle_timeout != NEVER)
        loop_timer_start(self->setup.loop, &self->timer, self->received_at);
    if (self->inbox.bytes > 0 &&
        self->inbox.bytes + message->data.length > self->setup.limits.inbox) {
        message_stream_fail(self, STATUS_BROKEN, FAILURE_PROTOCOL,
                            "the inbox is full: receive its messages, or raise the stream's inbox");
        return false;
    }
    inbox_add(&self->inbox, message);
    message_stream_changed(self);
    return true;
}

void message_stream_send(message_stream_t *self, view_t bytes, bool is_binary)
{
    INVARIANT(self->state == STREAM_OPEN && !self->has_finished);
    stream_row_sent(self->row, bytes.length);
    self->protocol->send(self, bytes, is_binary);
}

void message_stream_end(message_stream_t *self, int status, usec_t at)
{
    if (self->state > STREAM_OPEN)
        return;
    if (self->state == STREAM_OPEN)
        stream_row_closed(self->row, MAX(at - self->begun_at, 0), status);
    self->state = STREAM_ENDED;
    self->status = status;
    loop_timer_stop(self->setup.loop, &self->timer);
    message_stream_changed(self);
}

void message_stream_note_failure(message_stream_t *self, failure_t kind, const char *message)
{
    if (self->failure != FAILURE_NONE || !self->has_opened)
        return;
    self->failure = kind;
    self->error = g_strdup(message);
    stream_row_failed(self->row, kind, message);
}

void message_stream_fail(message_stream_t *self, int status, failure_t kind, const char *message)
{
    if (self->state == STREAM_OPEN)
        message_stream_note_failure(self, kind, message);
    message_stream_end(self, status, now_of(self));
}

void message_stream_fail_too_long(message_stream_t *self, int status)
{
    message_stream_fail(self, status, FAILURE_PROTOCOL,
                        "a message is longer than the stream's max_message");
}

void message_stream_close(message_stream_t *self, int status, view_t reason)
{
    message_stream_catch_up(self);
    if (self->state == STREAM_OPEN && reason.length > 0)
        self->reason = g_strndup(reason.data, reason.length);
    message_stream_end(self, status ? status : self->protocol->closed_status, now_of(self));
    start_closing(self);
}

void message_stream_release(message_stream_t *self)
{
    INVARIANT(self->state == STREAM_CLOSING);
    self->state = STREAM_RELEASED;
    message_stream_changed(self);
}
