/* Lua values to JSON text. */
#pragma once

#include <lua.h>

#include "common/base/error.h"

/* Appends the value at `index` to `out`. */
bool lua_json_encode(lua_State *lua, int index, GString *out, GError **error);
