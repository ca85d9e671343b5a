/* The protobuf wire format, with no schema. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Of messages and groups below the outermost message. */
enum { PROTOBUF_MAX_DEPTH = 100 };
enum { WIRE_MAX_NUMBER = (1 << 29) - 1, WIRE_MAX_VARINT = 10 };

typedef enum {
    WIRE_VARINT,
    WIRE_FIXED64,
    WIRE_BYTES,
    WIRE_GROUP,
    WIRE_GROUP_END,
    WIRE_FIXED32,
} wire_type_t;

typedef struct {
    const char *at, *end;
    const char *problem; /* why the last read failed */
} wire_reader_t;

typedef struct {
    uint32_t number;
    wire_type_t type;
    const char *data; /* where the value starts */
    uint64_t value;   /* the length, for bytes and a group */
} wire_field_t;

static inline bool wire_fail(wire_reader_t *self, const char *problem)
{
    self->problem = problem;
    return false;
}

bool wire_read_long_varint(wire_reader_t *self, uint64_t *value);

static inline bool wire_read_varint(wire_reader_t *self, uint64_t *value)
{
    if (self->at == self->end || (uint8_t)*self->at >= 0x80)
        return wire_read_long_varint(self, value);
    *value = (uint8_t)*self->at++;
    return true;
}

static inline size_t wire_fixed_size(wire_type_t type)
{
    return type == WIRE_FIXED32 ? 4 : 8;
}

/* Reads a varint or a value of fixed size. */
bool wire_read_number(wire_reader_t *self, wire_type_t type, uint64_t *value);

/* Reads a tag and all of its value. */
bool wire_read_field(wire_reader_t *self, wire_field_t *field);

/* Needs room for WIRE_MAX_VARINT bytes. Returns the end of what it wrote. */
static inline char *wire_write_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static inline uint64_t wire_zigzag(int64_t value)
{
    return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline int64_t wire_unzigzag(uint64_t value)
{
    return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}
