#include "worker/streams/events.h"

#include "worker/http/headers.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static view_t without_prefix(view_t text, view_t prefix)
{
    if (text.length < prefix.length || memcmp(text.data, prefix.data, prefix.length) != 0)
        return text;
    return (view_t){text.data + prefix.length, text.length - prefix.length};
}

static void replace(buffer_t *buffer, view_t value)
{
    buffer->length = 0;
    buffer_append(buffer, value);
}

static void start_event(event_reader_t *self)
{
    buffer_release(&self->data);
    buffer_release(&self->event);
    self->has_data = self->is_dispatched = false;
}

/* `retry` is of no use, since a stream is never opened again by itself. */
static void take_field(event_reader_t *self, view_t line)
{
    view_t name = http_text_cut(&line, ':');
    view_t value = without_prefix(line, HTTP_LITERAL(" "));
    if (view_equal(name, HTTP_LITERAL("data"))) {
        if (self->has_data)
            buffer_append(&self->data, HTTP_LITERAL("\n"));
        buffer_append(&self->data, value);
        self->has_data = true;
    } else if (view_equal(name, HTTP_LITERAL("event"))) {
        replace(&self->event, value);
    } else if (view_equal(name, HTTP_LITERAL("id")) && !memchr(value.data, '\0', value.length)) {
        replace(&self->id, value);
    }
}

bool event_reader_add_line(event_reader_t *self, view_t line, stream_message_t *event)
{
    if (!self->has_begun)
        line = without_prefix(line, HTTP_LITERAL(BYTE_ORDER_MARK));
    self->has_begun = true;
    if (self->is_dispatched)
        start_event(self);
    if (line.length > 0) {
        take_field(self, line);
        return false;
    }
    self->is_dispatched = true;
    event->data = buffer_view(&self->data);
    event->event = self->event.length > 0 ? buffer_view(&self->event) : HTTP_LITERAL("message");
    event->id = self->id.length > 0 ? buffer_view(&self->id) : (view_t){0};
    return self->has_data;
}

void event_reader_clear(event_reader_t *self)
{
    start_event(self);
    buffer_release(&self->id);
}
