#include "worker/streams/framing.h"

#include <stdint.h>

/* Where the first message lies. With `end` at 0 it is incomplete, and `length` is a lower bound. */
typedef struct {
    size_t start, length, end;
} frame_t;

static frame_t find_line(framer_t *self, view_t bytes)
{
    size_t start = self->after_cr && bytes.data[0] == '\n';
    for (size_t at = MAX(start, self->searched); at < bytes.length; at++) {
        if (bytes.data[at] == '\n' || bytes.data[at] == '\r') {
            self->after_cr = bytes.data[at] == '\r';
            return (frame_t){start, at - start, at + 1};
        }
    }
    return (frame_t){.length = bytes.length - start};
}

static frame_t find_delimited(const framer_t *self, view_t bytes)
{
    size_t size = self->framing.size;
    size_t from = self->searched - MIN(self->searched, size - 1);
    const char *found =
        memmem(bytes.data + from, bytes.length - from, self->framing.delimiter, size);
    if (!found)
        return (frame_t){.length = bytes.length - MIN(bytes.length, size - 1)};
    size_t length = (size_t)(found - bytes.data);
    return (frame_t){0, length, length + size};
}

static frame_t find_counted(view_t bytes, size_t start, uint64_t length)
{
    return (frame_t){start, length, bytes.length - start >= length ? start + length : 0};
}

static uint64_t read_length(const char *bytes, size_t size, bool little_endian)
{
    uint64_t length = 0;
    for (size_t i = 0; i < size; i++)
        length = length << 8 | (uint8_t)bytes[little_endian ? size - 1 - i : i];
    return length;
}

static frame_t find(framer_t *self, view_t bytes)
{
    const framing_t *framing = &self->framing;
    switch (framing->kind) {
    case FRAME_LINES:
        return find_line(self, bytes);
    case FRAME_DELIMITED:
        return find_delimited(self, bytes);
    case FRAME_COUNTED:
        return find_counted(bytes, 0, framing->size);
    case FRAME_PREFIXED:
        if (bytes.length < framing->size)
            return (frame_t){0};
        return find_counted(bytes, framing->size,
                            read_length(bytes.data, framing->size, framing->little_endian));
    case FRAME_GRPC:
        if (bytes.length < GRPC_PREFIX_BYTES)
            return (frame_t){0};
        return find_counted(bytes, GRPC_PREFIX_BYTES, read_length(bytes.data + 1, 4, false));
    default:
        return find_counted(bytes, 0, MIN(bytes.length, self->max_message));
    }
}

static void keep_rest(framer_t *self, view_t rest)
{
    if (rest.length == 0) {
        buffer_release(&self->partial);
    } else if (self->partial.length == 0) {
        buffer_append(&self->partial, rest);
    } else if (rest.length < self->partial.length) {
        memmove(self->partial.data, rest.data, rest.length);
        self->partial.length = rest.length;
    }
    self->searched = rest.length;
}

bool framer_feed(framer_t *self, view_t bytes, framer_take_fn *take, void *context)
{
    if (self->partial.length > 0) {
        buffer_append(&self->partial, bytes);
        bytes = buffer_view(&self->partial);
    }
    while (bytes.length > 0) {
        frame_t frame = find(self, bytes);
        if (frame.length > self->max_message)
            return false;
        if (frame.end == 0)
            break;
        size_t start = self->framing.kind == FRAME_GRPC ? 0 : frame.start;
        bool goes_on =
            take(context, (view_t){bytes.data + start, frame.start + frame.length - start});
        bytes = (view_t){bytes.data + frame.end, goes_on ? bytes.length - frame.end : 0};
        self->searched = 0;
    }
    if (self->after_cr && bytes.length == 1 && bytes.data[0] == '\n') {
        self->after_cr = false;
        bytes.length = 0;
    }
    keep_rest(self, bytes);
    return true;
}
