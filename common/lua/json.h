/* JSON to and from Lua values. Neither direction raises a Lua error for bad input. */
#pragma once

#include <lua.h>

#include "common/base/error.h"
#include "common/base/view.h"

/* Pushes one value, or nothing on failure. */
bool lua_json_decode(lua_State *lua, view_t text, GError **error);

/* Appends the value at `index` to `out`. */
bool lua_json_encode(lua_State *lua, int index, GString *out, GError **error);

/* Pushes the table throng.json: encode, decode, null and array. */
void lua_json_push_module(lua_State *lua);
