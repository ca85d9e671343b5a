/* Lua values to protobuf bytes, from the forms that docs/grpc.md gives. */
#pragma once

#include <lua.h>

#include "common/protobuf/schema.h"

/* Appends the message at `index` to `out`, or nothing on failure; nil is an empty message. It
 * raises no Lua error and runs no metamethod. */
bool protobuf_encode(lua_State *lua, int index, const protobuf_message_t *type, GString *out,
                     GError **error);
