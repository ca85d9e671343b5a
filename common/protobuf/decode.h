/* Protobuf bytes to Lua values, in the forms that docs/grpc.md gives. */
#pragma once

#include <lua.h>

#include "common/protobuf/schema.h"

/* Pushes one value, or nothing on failure. Bad input raises no Lua error. The value keeps no
 * pointer to the bytes or the schema. */
bool protobuf_decode(lua_State *lua, const protobuf_message_t *type, view_t bytes, GError **error);
