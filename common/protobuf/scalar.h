/* The values of fields that are not messages, between Lua and the wire. On the wire, a number is
 * the value of its varint, or its bits. */
#pragma once

#include <lua.h>

#include "common/protobuf/schema.h"

wire_type_t scalar_wire_type(protobuf_type_t type);

/* Integers, floats, booleans and enums: the types that can be packed. */
static inline bool scalar_is_number(const protobuf_field_t *field)
{
    return field->wire_type != WIRE_BYTES && field->wire_type != WIRE_GROUP;
}

/* Both need five free stack slots. */
void scalar_push_number(lua_State *lua, const protobuf_field_t *field, uint64_t number);
void scalar_push_default(lua_State *lua, const protobuf_field_t *field);

/* Reads the value on top of the stack. */
bool scalar_read_number(lua_State *lua, const protobuf_field_t *field, uint64_t *number,
                        GError **error);

/* False if the field holds only UTF-8, and these bytes are not. */
bool scalar_accepts_bytes(const protobuf_field_t *field, view_t bytes);

/* Sets the field's default from its descriptor's terminated text, which it changes and keeps. */
bool scalar_parse_default(protobuf_field_t *field, char *text, size_t length);
