/* Server-sent events, from their lines. */
#pragma once

#include "worker/net/buffer.h"
#include "worker/streams/inbox.h"

/* Zeroed to begin with. */
typedef struct {
    buffer_t data, event, id;
    bool has_begun, has_data, is_dispatched;
} event_reader_t;

/* True if the line completes an event, which is valid until the next call. */
bool event_reader_add_line(event_reader_t *self, view_t line, stream_message_t *event);
void event_reader_clear(event_reader_t *self);
