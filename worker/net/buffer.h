/* Bytes in a block from this thread's pool. A block that is used again is already mapped, and often
 * still in the processor's caches. Zeroed, a buffer is empty and has no block. */
#pragma once

#include <glib.h>

#include "common/base/view.h"

#define BUFFER_MAX_POOLED_BYTES ((size_t)256 << 20)

typedef struct {
    char *data;
    size_t length, capacity;
} buffer_t;

/* Room that someone else may fill. */
typedef struct {
    char *data;
    size_t length;
} span_t;

/* Moves it to a block of at least that size. */
void buffer_move(buffer_t *self, size_t capacity);
void buffer_release(buffer_t *self);

/* Makes room for exactly that many more bytes, or for them and as many again as it holds. */
static inline void buffer_reserve(buffer_t *self, size_t more)
{
    if (G_UNLIKELY(more > self->capacity - self->length))
        buffer_move(self, self->length + more);
}

static inline void buffer_grow(buffer_t *self, size_t more)
{
    if (G_UNLIKELY(more > self->capacity - self->length))
        buffer_move(self, self->length + MAX(more, self->length));
}

static inline view_t buffer_view(const buffer_t *self)
{
    return (view_t){self->data ? self->data : "", self->length};
}

static inline span_t buffer_room(const buffer_t *self)
{
    return (span_t){self->data + self->length, self->capacity - self->length};
}

static inline void buffer_append(buffer_t *self, view_t bytes)
{
    if (bytes.length == 0)
        return;
    buffer_grow(self, bytes.length);
    memcpy(self->data + self->length, bytes.data, bytes.length);
    self->length += bytes.length;
}

/* Released blocks are kept only between these two calls, which may nest. */
void buffer_pool_open(void);
void buffer_pool_close(void);

/* Gives back to the system the blocks that nobody has needed since the last call. */
void buffer_pool_trim(void);
size_t buffer_pool_size(void);
