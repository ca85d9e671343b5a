/* JSON text to Lua values. The text needs no terminator. */
#pragma once

#include <lua.h>

#include "common/base/error.h"
#include "common/base/view.h"

/* Pushes one value, or nothing on failure. */
bool lua_json_decode(lua_State *lua, view_t text, GError **error);

/* Accepts the same texts, but pushes only the value at a path, or nil if there is none. The path
 * is the `count` stack values from the absolute index `first`: strings are keys, and whole numbers
 * are positions in a list, from 1. */
bool lua_json_decode_path(lua_State *lua, view_t text, int first, int count, GError **error);
