#include "common/protobuf/encode.h"

#include "common/base/text.h"
#include "common/lua/value.h"
#include "common/protobuf/encoder.h"
#include "common/protobuf/scalar.h"
#include "common/protobuf/well_known.h"
#include "common/protobuf/writer.h"

/* The bytes are outside the sandbox's memory limit, and tables that share parts can blow them up.
 */
enum { MAX_MEGABYTES = 256 };
enum { FEW_FIELDS = 32, STACK_SLOTS_FOR_A_LEVEL = FEW_FIELDS + 10, MAX_PATH_LENGTH = 160 };

typedef struct {
    const protobuf_field_t *field;
    const char *key; /* as the script spelt it */
    int value;       /* a stack index */
} member_t;

bool encoder_failed_at(encoder_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *step = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    self->path = g_string_prepend(self->path ? self->path : g_string_new(NULL), step);
    return false;
}

bool encoder_reject(encoder_t *self, const char *expected)
{
    return value_reject(self->lua, -1, expected, &self->error);
}

bool encoder_has_room(encoder_t *self, size_t size)
{
    return self->out->len + size <= self->limit ||
           error_set(&self->error, "the message is larger than %d MB", MAX_MEGABYTES);
}

bool encoder_write_bytes(encoder_t *self, const protobuf_field_t *field, view_t bytes)
{
    if (!encoder_has_room(self, bytes.length))
        return false;
    if (!scalar_accepts_bytes(field, bytes))
        return encoder_reject(self, "UTF-8 text");
    writer_tag(self->out, field->number, WIRE_BYTES);
    writer_varint(self->out, bytes.length);
    writer_append(self->out, bytes);
    return true;
}

/* Zero is left out where it means the same as nothing. */
void encoder_write_number(encoder_t *self, const protobuf_field_t *field, uint64_t number)
{
    if (number == 0 && !field->has_presence && !field->repeated)
        return;
    if (!field->packed)
        writer_tag(self->out, field->number, field->wire_type);
    writer_number(self->out, field->wire_type, number);
}

static bool encode_nested(encoder_t *self, const protobuf_field_t *field)
{
    if (field->wire_type == WIRE_GROUP) {
        writer_tag(self->out, field->number, WIRE_GROUP);
        bool encoded = encoder_message(self, field->message, false);
        writer_tag(self->out, field->number, WIRE_GROUP_END);
        return encoded;
    }
    size_t start = writer_open(self->out, field->number);
    if (!encoder_message(self, field->message, false))
        return false;
    writer_close(self->out, start);
    return true;
}

bool encoder_single(encoder_t *self, const protobuf_field_t *field)
{
    if (field->message)
        return encode_nested(self, field);
    if (scalar_is_number(field)) {
        uint64_t number = 0;
        if (!scalar_read_number(self->lua, field, &number, &self->error))
            return false;
        encoder_write_number(self, field, number);
        return true;
    }
    if (lua_type(self->lua, -1) != LUA_TSTRING)
        return encoder_reject(self, "a string");
    view_t bytes = value_view(self->lua, -1);
    return (bytes.length == 0 && !field->has_presence && !field->repeated) ||
           encoder_write_bytes(self, field, bytes);
}

static bool measure_list(encoder_t *self, int *length)
{
    lua_State *lua = self->lua;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1), ++*length) {
        if (lua_type(lua, -2) != LUA_TNUMBER) {
            g_autofree char *key = value_describe(lua, -2);
            return error_set(&self->error, "expected a list, not a table with the key %s", key);
        }
    }
    return true;
}

static bool encode_list(encoder_t *self, const protobuf_field_t *field)
{
    int length = 0;
    if (!measure_list(self, &length))
        return false;
    bool packed = field->packed && length > 0;
    size_t start = packed ? writer_open(self->out, field->number) : 0;
    for (int i = 1; i <= length; i++) {
        lua_rawgeti(self->lua, -1, i);
        if (!encoder_single(self, field))
            return encoder_failed_at(self, "[%d]", i);
        lua_pop(self->lua, 1);
    }
    if (packed)
        writer_close(self->out, start);
    return true;
}

static bool encode_map(encoder_t *self, const protobuf_field_t *field)
{
    lua_State *lua = self->lua;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        int key = lua_gettop(lua) - 1;
        size_t start = writer_open(self->out, field->number);
        lua_pushvalue(lua, key);
        if (!encoder_single(self, &field->message->fields[0])) {
            g_prefix_error(&self->error, "as a key, ");
            return false;
        }
        lua_pop(lua, 1);
        if (!encoder_single(self, &field->message->fields[1])) {
            g_autofree char *shown = value_describe(lua, key);
            return encoder_failed_at(self, "[%s]", shown);
        }
        writer_close(self->out, start);
    }
    return true;
}

bool encoder_field(encoder_t *self, const protobuf_field_t *field)
{
    if (!field->repeated)
        return encoder_single(self, field);
    if (!lua_istable(self->lua, -1))
        return encoder_reject(self, field->map ? "a table" : "a list");
    return field->map ? encode_map(self, field) : encode_list(self, field);
}

/* Keeps the members in the order of their slots, because that of a Lua table changes. */
static bool add_member(encoder_t *self, member_t *members, size_t count, member_t member)
{
    size_t at = count;
    while (at > 0 && members[at - 1].field->slot > member.field->slot)
        at--;
    if (at > 0 && members[at - 1].field->slot == member.field->slot) {
        const char *a = members[at - 1].key, *b = member.key;
        bool in_order = strcmp(a, b) < 0, same = members[at - 1].field == member.field;
        return error_set(&self->error, "both %s and %s are set, but %s%s", in_order ? a : b,
                         in_order ? b : a, same ? "they are one field" : "they share the oneof ",
                         same ? "" : member.field->oneof);
    }
    for (; count > at; count--)
        members[count] = members[count - 1];
    members[at] = member;
    return true;
}

static bool holds_null(const protobuf_field_t *field)
{
    return field->message && field->message->form == PROTOBUF_VALUE && !field->repeated;
}

static bool has_stack(encoder_t *self)
{
    return lua_checkstack(self->lua, STACK_SLOTS_FOR_A_LEVEL) ||
           error_set(&self->error, "this table and those around it have too many fields set");
}

/* Leaves the value of each key on the stack. */
static bool find_members(encoder_t *self, const protobuf_message_t *type, bool has_url,
                         member_t *members, size_t *count)
{
    lua_State *lua = self->lua;
    int table = lua_gettop(lua), value = table;
    for (lua_pushnil(lua); lua_next(lua, table); lua_insert(lua, -2)) {
        if (lua_type(lua, -2) != LUA_TSTRING) {
            g_autofree char *key = value_describe(lua, -2);
            return error_set(&self->error, "expected the fields of %s, not a table with the key %s",
                             type->name, key);
        }
        if (++value - table >= FEW_FIELDS && !has_stack(self))
            return false;
        view_t key = value_view(lua, -2);
        if (has_url && view_equal(key, view_of(ANY_TYPE_KEY)))
            continue;
        const protobuf_field_t *field = protobuf_field_named(type, key, &self->error);
        if (!field || ((!value_is_null(lua, -1) || holds_null(field)) &&
                       !add_member(self, members, (*count)++, (member_t){field, key.data, value})))
            return false;
    }
    return true;
}

static bool check_required(encoder_t *self, const protobuf_message_t *type, const member_t *members,
                           size_t count)
{
    for (size_t i = 0, at = 0; type->required_count > 0 && i < type->field_count; i++) {
        const protobuf_field_t *field = &type->fields[i];
        if (!field->required)
            continue;
        while (at < count && members[at].field->slot < field->slot)
            at++;
        if (at == count || members[at].field != field)
            return error_set(&self->error, "the required field %s is missing", field->name.data);
    }
    return true;
}

bool encoder_plain(encoder_t *self, const protobuf_message_t *type, bool has_url)
{
    if (!lua_istable(self->lua, -1))
        return encoder_reject(self, "a table");
    member_t few[FEW_FIELDS];
    g_autofree member_t *many =
        type->field_count > FEW_FIELDS ? g_new(member_t, type->field_count) : NULL;
    member_t *members = many ? many : few;
    size_t count = 0;
    int table = lua_gettop(self->lua);
    if (!find_members(self, type, has_url, members, &count) ||
        !check_required(self, type, members, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        lua_pushvalue(self->lua, members[i].value);
        if (!encoder_field(self, members[i].field))
            return encoder_failed_at(self, ".%s", members[i].field->name.data);
        lua_pop(self->lua, 1);
    }
    lua_settop(self->lua, table);
    return true;
}

bool encoder_message(encoder_t *self, const protobuf_message_t *type, bool has_url)
{
    if (!has_stack(self))
        return false;
    if (self->depth > PROTOBUF_MAX_DEPTH)
        return error_set(&self->error,
                         "messages are nested over %d deep, or a table contains itself",
                         PROTOBUF_MAX_DEPTH);
    self->depth++;
    bool encoded = type->form == PROTOBUF_PLAIN ? encoder_plain(self, type, has_url)
                                                : encoder_well_known(self, type);
    self->depth--;
    return encoded && encoder_has_room(self, 0);
}

static void report(encoder_t *self, const protobuf_message_t *type, GError **error)
{
    const char *path = self->path ? self->path->str + (self->path->str[0] == '.') : "";
    g_autofree char *shown = text_printable((view_t){path, MIN(strlen(path), MAX_PATH_LENGTH)});
    g_propagate_prefixed_error(error, self->error, "cannot encode %s: %s%s%s", type->name, shown,
                               strlen(path) > MAX_PATH_LENGTH ? "..." : "", *path ? ": " : "");
    if (self->path)
        g_string_free(self->path, TRUE);
}

bool protobuf_encode(lua_State *lua, int index, const protobuf_message_t *type, GString *out,
                     GError **error)
{
    size_t length = out->len;
    encoder_t self = {.lua = lua, .out = out, .limit = length + MAX_MEGABYTES * 1000 * 1000};
    int top = lua_gettop(lua);
    bool absent = lua_isnoneornil(lua, index);
    if (!absent)
        lua_pushvalue(lua, index);
    bool encoded =
        absent ? check_required(&self, type, NULL, 0) : encoder_message(&self, type, false);
    lua_settop(lua, top);
    g_string_truncate(out, encoded ? out->len : length);
    if (!encoded)
        report(&self, type, error);
    return encoded;
}
