/* Encodes the well-known types that have a form of their own in Lua. */
#include "common/lua/json/types.h"
#include "common/lua/value.h"
#include "common/protobuf/encoder.h"
#include "common/protobuf/scalar.h"
#include "common/protobuf/well_known.h"
#include "common/protobuf/writer.h"

#define URL_PREFIX "type.googleapis.com/"

static size_t count_keys(lua_State *lua, int type)
{
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        count += lua_type(lua, -2) == type;
    return count;
}

static bool is_list(lua_State *lua)
{
    if (lua_objlen(lua, -1) > 0)
        return true;
    if (!lua_getmetatable(lua, -1))
        return false;
    json_push_array_mark(lua);
    bool marked = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return marked;
}

static bool encode_value(encoder_t *self, const protobuf_message_t *type)
{
    int lua_kind = lua_type(self->lua, -1), kind = VALUE_NUMBER;
    if (value_is_null(self->lua, -1)) {
        encoder_write_number(self, &type->fields[VALUE_NULL - 1], 0);
        return true;
    }
    if (lua_kind == LUA_TSTRING)
        kind = VALUE_STRING;
    else if (lua_kind == LUA_TBOOLEAN)
        kind = VALUE_BOOL;
    else if (lua_kind == LUA_TTABLE)
        kind = is_list(self->lua) ? VALUE_LIST : VALUE_STRUCT;
    else if (lua_kind != LUA_TNUMBER && !json_big_integer_digits(self->lua, -1).data)
        return encoder_reject(self, "a value that JSON can hold");
    return encoder_single(self, &type->fields[kind - 1]);
}

static bool encode_time(encoder_t *self, const protobuf_message_t *type)
{
    lua_State *lua = self->lua;
    well_known_time_t time;
    bool valid = false;
    if (lua_type(lua, -1) == LUA_TNUMBER)
        valid = well_known_split_time(type->form, lua_tonumber(lua, -1), &time);
    else if (lua_type(lua, -1) == LUA_TSTRING)
        valid = strlen(lua_tostring(lua, -1)) == lua_objlen(lua, -1) &&
                well_known_parse_time(type->form, lua_tostring(lua, -1), &time);
    if (!valid)
        return encoder_reject(self,
                              type->form == PROTOBUF_TIMESTAMP
                                  ? "a time such as \"2030-01-31T12:00:00Z\", or seconds since 1970"
                                  : "seconds or a duration such as \"1.5s\"");
    encoder_write_number(self, &type->fields[0], (uint64_t)time.seconds);
    encoder_write_number(self, &type->fields[1], (uint64_t)time.nanos);
    return true;
}

static bool encode_field_mask(encoder_t *self, const protobuf_message_t *type)
{
    if (lua_istable(self->lua, -1) && count_keys(self->lua, LUA_TSTRING) > 0)
        return encoder_plain(self, type, false);
    if (lua_type(self->lua, -1) != LUA_TSTRING)
        return encoder_field(self, &type->fields[0]);
    view_t text = value_view(self->lua, -1);
    for (size_t at = 0, end; at < text.length; at = end + 1) {
        const char *comma = memchr(text.data + at, ',', text.length - at);
        end = comma ? (size_t)(comma - text.data) : text.length;
        if (!encoder_write_bytes(self, &type->fields[0], (view_t){text.data + at, end - at}))
            return false;
    }
    return true;
}

static void push_member(lua_State *lua, const char *key)
{
    lua_pushstring(lua, key);
    lua_rawget(lua, -2);
}

/* A plain message has its fields beside the URL. Any other is under "value", and so are the bytes
 * of one that the schema lacks. */
static bool encode_payload(encoder_t *self, const protobuf_message_t *any, view_t url)
{
    lua_State *lua = self->lua;
    const protobuf_message_t *type = protobuf_schema_url(any->schema, url, NULL);
    if (type && type->form == PROTOBUF_PLAIN)
        return encoder_message(self, type, true);
    size_t keys = count_keys(lua, LUA_TSTRING);
    push_member(lua, ANY_VALUE_KEY);
    if (!type && (keys != 2 || lua_type(lua, -1) != LUA_TSTRING))
        return protobuf_schema_url(any->schema, url, &self->error) != NULL;
    if (keys != 2 || lua_isnil(lua, -1))
        return error_set(&self->error, "a %s goes under the one key \"value\"", type->name);
    if (type ? !encoder_message(self, type, false) : !encoder_has_room(self, lua_objlen(lua, -1)))
        return encoder_failed_at(self, "." ANY_VALUE_KEY);
    if (!type)
        writer_append(self->out, value_view(lua, -1));
    lua_pop(lua, 1);
    return true;
}

static bool encode_any(encoder_t *self, const protobuf_message_t *type)
{
    lua_State *lua = self->lua;
    if (!lua_istable(lua, -1))
        return encoder_reject(self, "a table with \"" ANY_TYPE_KEY "\"");
    push_member(lua, ANY_TYPE_KEY);
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        if (encoder_plain(self, type, false))
            return true;
        g_prefix_error(&self->error, "\"" ANY_TYPE_KEY "\" is missing, and ");
        return false;
    }
    view_t url = lua_type(lua, -1) == LUA_TSTRING ? value_view(lua, -1) : view_of("");
    if (url.length == 0 || !scalar_accepts_bytes(&type->fields[0], url))
        return encoder_reject(self, "the name of a message as \"" ANY_TYPE_KEY "\"");
    lua_pop(lua, 1);
    size_t start = writer_open(self->out, type->fields[0].number);
    if (!memchr(url.data, '/', url.length))
        writer_append(self->out, view_of(URL_PREFIX));
    writer_append(self->out, url);
    writer_close(self->out, start);

    size_t before = self->out->len;
    start = writer_open(self->out, type->fields[1].number);
    if (!encode_payload(self, type, url))
        return false;
    if (self->out->len == start)
        self->out->len = before;
    else
        writer_close(self->out, start);
    return true;
}

bool encoder_well_known(encoder_t *self, const protobuf_message_t *type)
{
    if (type->form == PROTOBUF_COLLECTION)
        return encoder_field(self, &type->fields[0]);
    if (type->form == PROTOBUF_FIELD_MASK)
        return encode_field_mask(self, type);
    if (type->form == PROTOBUF_VALUE)
        return encode_value(self, type);
    if (type->form == PROTOBUF_ANY)
        return encode_any(self, type);
    if (lua_istable(self->lua, -1))
        return encoder_plain(self, type, false);
    return type->form == PROTOBUF_WRAPPER ? encoder_single(self, &type->fields[0])
                                          : encode_time(self, type);
}
