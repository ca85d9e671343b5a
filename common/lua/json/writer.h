/* JSON text, written straight into a GString's buffer. The string's length is wrong until
 * json_writer_end. */
#pragma once

#include "common/base/view.h"
#include "common/lua/json/block.h"

typedef struct {
    GString *text;
    char *at, *limit;
} json_writer_t;

static inline json_writer_t json_writer_begin(GString *text)
{
    return (json_writer_t){text, text->str + text->len, text->str + text->allocated_len - 1};
}

static inline size_t json_writer_length(const json_writer_t *self)
{
    return (size_t)(self->at - self->text->str);
}

static inline void json_writer_end(json_writer_t *self)
{
    g_string_set_size(self->text, json_writer_length(self));
}

void json_writer_grow(json_writer_t *self, size_t space);

/* Returns `at`, with room for `space` bytes. The caller moves `at` past those that it keeps. */
JSON_INLINE char *json_writer_reserve(json_writer_t *self, size_t space)
{
    if (G_UNLIKELY((size_t)(self->limit - self->at) < space))
        json_writer_grow(self, space);
    return self->at;
}

JSON_INLINE void json_write(json_writer_t *self, view_t text)
{
    self->at = mempcpy(json_writer_reserve(self, text.length), text.data, text.length);
}

/* Writes again what was written at `offset`. */
JSON_INLINE void json_write_again(json_writer_t *self, size_t offset, size_t length)
{
    char *out = json_writer_reserve(self, length + JSON_BLOCK);
    const char *earlier = self->text->str + offset;
    if (length <= JSON_BLOCK)
        memmove(out, earlier, JSON_BLOCK);
    else
        memcpy(out, earlier, length);
    self->at = out + length;
}

/* With quotes and escapes. Fails if it is not UTF-8. */
bool json_write_string(json_writer_t *self, view_t text);
