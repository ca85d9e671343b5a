/* Appends the wire format to a GString. This leaves the string without its terminator. */
#pragma once

#include "common/base/view.h"
#include "common/protobuf/wire.h"

/* The end of the string, with room for `size` bytes there. */
static inline char *writer_reserve(GString *out, size_t size)
{
    size_t length = out->len;
    if (G_UNLIKELY(length + size >= out->allocated_len))
        g_string_set_size(out, length + size)->len = length;
    return out->str + length;
}

static inline void writer_varint(GString *out, uint64_t value)
{
    char *end = wire_write_varint(writer_reserve(out, WIRE_MAX_VARINT), value);
    out->len = (size_t)(end - out->str);
}

static inline void writer_tag(GString *out, uint32_t number, wire_type_t type)
{
    writer_varint(out, number << 3 | type);
}

static inline void writer_number(GString *out, wire_type_t type, uint64_t value)
{
    if (type == WIRE_VARINT) {
        writer_varint(out, value);
        return;
    }
    memcpy(writer_reserve(out, sizeof value), &(uint64_t){GUINT64_TO_LE(value)}, sizeof value);
    out->len += wire_fixed_size(type);
}

static inline void writer_append(GString *out, view_t bytes)
{
    memcpy(writer_reserve(out, bytes.length), bytes.data, bytes.length);
    out->len += bytes.length;
}

/* Begins a field of bytes whose length is not known yet. Returns what writer_close needs. */
static inline size_t writer_open(GString *out, uint32_t number)
{
    writer_tag(out, number, WIRE_BYTES);
    writer_varint(out, 0);
    return out->len;
}

/* One byte was left for the length, so a longer field is moved. */
static inline void writer_close(GString *out, size_t start)
{
    char length[WIRE_MAX_VARINT];
    char *end = wire_write_varint(length, out->len - start);
    out->str[start - 1] = length[0];
    if (end > length + 1)
        g_string_insert_len(out, (gssize)start, length + 1, end - length - 1);
}
