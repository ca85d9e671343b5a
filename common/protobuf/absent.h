/* What a decoded message gives for a field that it did not hold. A metatable for each type supplies
 * these, so that absent fields cost nothing to decode, and stay absent when encoded again. */
#pragma once

#include <lua.h>

#include "common/protobuf/schema.h"

/* Pushes the table in which this state keeps the metatables. */
void absent_push_metatables(lua_State *lua);

/* Pushes the metatable of a type, which also lists the names of its fields, in order from 1.
 * `metatables` is the absolute index of the table above. Needs ten free stack slots. */
void absent_push_metatable(lua_State *lua, int metatables, const protobuf_message_t *type);
