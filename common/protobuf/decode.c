/* A message is read in two passes. The first lists its fields as records, and sorts them by slot.
 * The second builds each slot's value from all of its records at once. So every table is made at
 * its final size, and a message that comes in several parts is merged by reading them together. */
#include "common/protobuf/decode.h"

#include <stdlib.h>

#include "common/lua/json/types.h"
#include "common/protobuf/absent.h"
#include "common/protobuf/scalar.h"
#include "common/protobuf/well_known.h"

enum { FEW_RECORDS = 128, STACK_SLOTS_FOR_A_LEVEL = 16 };

typedef struct {
    const protobuf_field_t *field;
    uint64_t value; /* a number, or the length of the bytes */
    uint32_t offset;
    bool packed;
} record_t;

/* Indexes, since the records move when they grow. */
typedef struct {
    size_t first, end;
} span_t;

typedef struct {
    lua_State *lua;
    const char *bytes;
    record_t *records; /* those of the enclosing messages come first */
    size_t count, capacity;
    int storage, array_mark, metatables; /* stack indexes */
    int depth;
    const char *problem, *problem_at;
} decoder_t;

static bool push_message(decoder_t *self, const protobuf_message_t *type, span_t parts);

static bool fail(decoder_t *self, const char *at, const char *problem)
{
    self->problem = problem;
    self->problem_at = at;
    return false;
}

static view_t bytes_of(const decoder_t *self, size_t index)
{
    return (view_t){self->bytes + self->records[index].offset, self->records[index].value};
}

static wire_reader_t reader_of(const decoder_t *self, size_t index)
{
    view_t bytes = bytes_of(self, index);
    return (wire_reader_t){.at = bytes.data, .end = bytes.data + bytes.length};
}

/* On Lua's heap, where they count towards the script's memory and no error can leak them. */
static void grow(decoder_t *self)
{
    self->capacity *= 2;
    record_t *records = lua_newuserdata(self->lua, self->capacity * sizeof *records);
    self->records = memcpy(records, self->records, self->count * sizeof *records);
    lua_replace(self->lua, self->storage);
}

/* A field that comes with the wrong wire type counts as unknown. */
static void add_record(decoder_t *self, const protobuf_field_t *field, const wire_field_t *read)
{
    bool packed = read->type == WIRE_BYTES && field->repeated && scalar_is_number(field);
    if (read->type != field->wire_type && !packed)
        return;
    if (self->count == self->capacity)
        grow(self);
    self->records[self->count++] =
        (record_t){field, read->value, (uint32_t)(read->data - self->bytes), packed};
}

static int compare_records(const void *left, const void *right)
{
    const record_t *a = left, *b = right;
    if (a->field->slot != b->field->slot)
        return a->field->slot < b->field->slot ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort_records(record_t *records, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (records[i].field->slot < records[i - 1].field->slot) {
            qsort(records, count, sizeof *records, compare_records);
            return;
        }
    }
}

/* Adds the records of the fields in `parts`. The caller drops them again. */
static bool scan(decoder_t *self, const protobuf_message_t *type, span_t parts, span_t *found)
{
    found->first = self->count;
    for (size_t i = parts.first; i < parts.end; i++) {
        for (wire_reader_t reader = reader_of(self, i); reader.at < reader.end;) {
            const char *start = reader.at;
            wire_field_t read;
            if (!wire_read_field(&reader, &read))
                return fail(self, start, reader.problem);
            const protobuf_field_t *field = protobuf_field_numbered(type, read.number);
            if (field)
                add_record(self, field, &read);
        }
    }
    found->end = self->count;
    sort_records(self->records + found->first, found->end - found->first);
    return true;
}

static bool is_empty(span_t span)
{
    return span.first == span.end;
}

/* Takes the records of a slot off the front of `rest`. Of a oneof's, those count that follow the
 * last change of member. */
static span_t take_slot(const decoder_t *self, span_t *rest, uint32_t slot)
{
    span_t taken = {rest->first, rest->first};
    for (; taken.end < rest->end && self->records[taken.end].field->slot == slot; taken.end++)
        if (self->records[taken.end].field != self->records[taken.first].field)
            taken.first = taken.end;
    rest->first = taken.end;
    return taken;
}

/* The last record wins, unless they are the parts of a message. */
static bool push_single(decoder_t *self, const protobuf_field_t *field, span_t span)
{
    if (field->message)
        return push_message(self, field->message, span);
    if (is_empty(span)) {
        scalar_push_default(self->lua, field);
    } else if (scalar_is_number(field)) {
        scalar_push_number(self->lua, field, self->records[span.end - 1].value);
    } else {
        view_t bytes = bytes_of(self, span.end - 1);
        if (!scalar_accepts_bytes(field, bytes))
            return fail(self, bytes.data, "a string is not UTF-8");
        lua_pushlstring(self->lua, bytes.data, bytes.length);
    }
    return true;
}

static size_t count_elements(const decoder_t *self, size_t index)
{
    const record_t *record = &self->records[index];
    if (!record->packed)
        return 1;
    view_t bytes = bytes_of(self, index);
    if (record->field->wire_type != WIRE_VARINT)
        return bytes.length / wire_fixed_size(record->field->wire_type);
    size_t count = 0;
    for (size_t i = 0; i < bytes.length; i++)
        count += (uint8_t)bytes.data[i] < 0x80;
    return count;
}

static bool append_packed(decoder_t *self, size_t index, int *length)
{
    const protobuf_field_t *field = self->records[index].field;
    for (wire_reader_t reader = reader_of(self, index); reader.at < reader.end;) {
        const char *start = reader.at;
        uint64_t number;
        if (!wire_read_number(&reader, field->wire_type, &number))
            return fail(self, start, reader.problem);
        scalar_push_number(self->lua, field, number);
        lua_rawseti(self->lua, -2, ++*length);
    }
    return true;
}

static bool append_single(decoder_t *self, size_t index, int *length)
{
    if (!push_single(self, self->records[index].field, (span_t){index, index + 1}))
        return false;
    lua_rawseti(self->lua, -2, ++*length);
    return true;
}

static bool push_list(decoder_t *self, span_t span)
{
    size_t count = 0;
    for (size_t i = span.first; i < span.end; i++)
        count += count_elements(self, i);
    lua_createtable(self->lua, (int)count, 0);
    lua_pushvalue(self->lua, self->array_mark);
    lua_setmetatable(self->lua, -2);
    int length = 0;
    for (size_t i = span.first; i < span.end; i++)
        if (!(self->records[i].packed ? append_packed : append_single)(self, i, &length))
            return false;
    return true;
}

static bool push_map(decoder_t *self, const protobuf_message_t *entry, span_t span)
{
    lua_createtable(self->lua, 0, (int)(span.end - span.first));
    for (size_t i = span.first, count = self->count; i < span.end; i++, self->count = count) {
        span_t rest;
        if (!scan(self, entry, (span_t){i, i + 1}, &rest) ||
            !push_single(self, &entry->fields[0], take_slot(self, &rest, 0)) ||
            !push_single(self, &entry->fields[1], rest))
            return false;
        lua_rawset(self->lua, -3);
    }
    return true;
}

static bool push_field(decoder_t *self, const protobuf_field_t *field, span_t span)
{
    if (field->map)
        return push_map(self, field->message, span);
    return field->repeated ? push_list(self, span) : push_single(self, field, span);
}

static bool push_plain(decoder_t *self, const protobuf_message_t *type, span_t rest)
{
    int count = 0;
    for (size_t i = rest.first; i < rest.end; i++)
        count +=
            i == rest.first || self->records[i].field->slot != self->records[i - 1].field->slot;
    lua_createtable(self->lua, 0, count);
    absent_push_metatable(self->lua, self->metatables, type);
    while (!is_empty(rest)) {
        span_t span = take_slot(self, &rest, self->records[rest.first].field->slot);
        const protobuf_field_t *field = self->records[span.first].field;
        lua_rawgeti(self->lua, -1, (int)(field - type->fields) + 1);
        if (!push_field(self, field, span))
            return false;
        lua_rawset(self->lua, -4);
    }
    lua_setmetatable(self->lua, -2);
    return true;
}

static bool push_value(decoder_t *self, span_t rest)
{
    span_t kind = take_slot(self, &rest, 0);
    if (!is_empty(kind) && self->records[kind.first].field->number != VALUE_NULL)
        return push_single(self, self->records[kind.first].field, kind);
    lua_pushlightuserdata(self->lua, NULL);
    return true;
}

static uint64_t last_number(const decoder_t *self, span_t span)
{
    return is_empty(span) ? 0 : self->records[span.end - 1].value;
}

/* One that has no text, being out of range, stays a table. */
static bool push_time(decoder_t *self, const protobuf_message_t *type, span_t all)
{
    span_t nanos = all, seconds = take_slot(self, &nanos, 0);
    well_known_time_t time = {(int64_t)last_number(self, seconds),
                              (int32_t)last_number(self, nanos)};
    well_known_text_t text;
    if (!well_known_format_time(type->form, time, &text))
        return push_plain(self, type, all);
    lua_pushstring(self->lua, text.text);
    return true;
}

static bool push_any(decoder_t *self, const protobuf_message_t *type, span_t all)
{
    span_t value = all, url = take_slot(self, &value, 0);
    if (last_number(self, url) == 0)
        return push_plain(self, type, all);
    const protobuf_message_t *inner =
        protobuf_schema_url(type->schema, bytes_of(self, url.end - 1), NULL);
    if (!is_empty(value))
        value.first = value.end - 1;
    if (!(inner ? push_message(self, inner, value) : push_single(self, &type->fields[1], value)))
        return false;
    if (!inner || inner->form != PROTOBUF_PLAIN) {
        lua_createtable(self->lua, 0, 2);
        lua_insert(self->lua, -2);
        lua_setfield(self->lua, -2, ANY_VALUE_KEY);
    }
    lua_pushliteral(self->lua, ANY_TYPE_KEY);
    if (!push_single(self, &type->fields[0], url))
        return false;
    lua_rawset(self->lua, -3);
    return true;
}

static bool push_form(decoder_t *self, const protobuf_message_t *type, span_t fields)
{
    switch (type->form) {
    case PROTOBUF_PLAIN:
        return push_plain(self, type, fields);
    case PROTOBUF_VALUE:
        return push_value(self, fields);
    case PROTOBUF_TIMESTAMP:
    case PROTOBUF_DURATION:
        return push_time(self, type, fields);
    case PROTOBUF_ANY:
        return push_any(self, type, fields);
    default:
        return push_field(self, &type->fields[0], fields);
    }
}

static bool push_message(decoder_t *self, const protobuf_message_t *type, span_t parts)
{
    if (self->depth > PROTOBUF_MAX_DEPTH || !lua_checkstack(self->lua, STACK_SLOTS_FOR_A_LEVEL))
        return fail(self, bytes_of(self, self->count - 1).data, "messages are nested too deeply");
    span_t fields;
    if (!scan(self, type, parts, &fields))
        return false;
    self->depth++;
    bool pushed = push_form(self, type, fields);
    self->depth--;
    self->count = fields.first;
    return pushed;
}

bool protobuf_decode(lua_State *lua, const protobuf_message_t *type, view_t bytes, GError **error)
{
    if (bytes.length > INT32_MAX)
        return error_set(error, "invalid %s: a message holds at most 2 GB", type->name);
    if (!lua_checkstack(lua, STACK_SLOTS_FOR_A_LEVEL))
        return error_set(error, "cannot decode %s: the Lua stack is full", type->name);
    record_t few[FEW_RECORDS];
    few[0] = (record_t){.value = bytes.length};
    int top = lua_gettop(lua);
    decoder_t self = {.lua = lua,
                      .bytes = bytes.data ? bytes.data : "",
                      .records = few,
                      .count = 1,
                      .capacity = FEW_RECORDS,
                      .storage = top + 1,
                      .array_mark = top + 2,
                      .metatables = top + 3};
    lua_pushnil(lua);
    json_push_array_mark(lua);
    absent_push_metatables(lua);
    bool decoded = push_message(&self, type, (span_t){0, 1});
    if (decoded)
        lua_replace(lua, top + 1);
    lua_settop(lua, top + decoded);
    return decoded || error_set(error, "invalid %s at byte %td: %s", type->name,
                                self.problem_at - self.bytes + 1, self.problem);
}
