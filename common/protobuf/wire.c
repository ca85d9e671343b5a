#include "common/protobuf/wire.h"

#include <string.h>

#define CUT_SHORT "a field is cut short"

bool wire_read_long_varint(wire_reader_t *self, uint64_t *value)
{
    uint64_t sum = 0;
    for (int i = 0; i < WIRE_MAX_VARINT; i++) {
        if (self->at == self->end)
            return wire_fail(self, CUT_SHORT);
        uint8_t byte = (uint8_t)*self->at++;
        sum |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            *value = sum;
            return true;
        }
    }
    return wire_fail(self, "a number is longer than ten bytes");
}

static bool skip(wire_reader_t *self, uint64_t length)
{
    if (length > (uint64_t)(self->end - self->at))
        return wire_fail(self, CUT_SHORT);
    self->at += length;
    return true;
}

bool wire_read_number(wire_reader_t *self, wire_type_t type, uint64_t *value)
{
    if (type == WIRE_VARINT)
        return wire_read_varint(self, value);
    const char *start = self->at;
    if (!skip(self, wire_fixed_size(type)))
        return false;
    uint64_t bits = 0;
    memcpy(&bits, start, wire_fixed_size(type));
    *value = GUINT64_FROM_LE(bits);
    return true;
}

/* Of a group, this reads only the tag at either end. */
static inline bool read_item(wire_reader_t *self, wire_field_t *field)
{
    uint64_t tag;
    if (!wire_read_varint(self, &tag))
        return false;
    if (tag >> 3 == 0 || tag >> 3 > WIRE_MAX_NUMBER || (tag & 7) > WIRE_FIXED32)
        return wire_fail(self, "this is not the start of a field");
    *field = (wire_field_t){(uint32_t)(tag >> 3), (wire_type_t)(tag & 7), self->at, 0};
    if (field->type == WIRE_GROUP || field->type == WIRE_GROUP_END)
        return true;
    if (field->type != WIRE_BYTES)
        return wire_read_number(self, field->type, &field->value);
    if (!wire_read_varint(self, &field->value))
        return false;
    field->data = self->at;
    return skip(self, field->value);
}

G_GNUC_NO_INLINE static bool read_group(wire_reader_t *self, wire_field_t *group)
{
    uint32_t open[PROTOBUF_MAX_DEPTH];
    size_t depth = 0;
    for (wire_field_t item = *group;;) {
        if (item.type == WIRE_GROUP && depth == PROTOBUF_MAX_DEPTH)
            return wire_fail(self, "groups are nested too deeply");
        if (item.type == WIRE_GROUP)
            open[depth++] = item.number;
        else if (item.type == WIRE_GROUP_END && (depth == 0 || open[--depth] != item.number))
            return wire_fail(self, "a group ends that was not begun");
        if (depth == 0)
            return true;
        group->value = (uint64_t)(self->at - group->data);
        if (!read_item(self, &item))
            return false;
    }
}

bool wire_read_field(wire_reader_t *self, wire_field_t *field)
{
    if (!read_item(self, field))
        return false;
    return (field->type != WIRE_GROUP && field->type != WIRE_GROUP_END) || read_group(self, field);
}
