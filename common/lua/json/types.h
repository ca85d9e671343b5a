/* What the JSON decoder and encoder share: the values that Lua has no type for. */
#pragma once

#include <lua.h>
#include <stdint.h>

#include "common/base/view.h"

enum { JSON_MAX_DEPTH = 200 };

/* Pushes the metatable that marks a table as an array, even when it is empty. */
void json_push_array_mark(lua_State *lua);

/* Pushes a whole number that Lua would round. The same digits give the same object, so
 * these compare equal and serve as keys. Needs five free stack slots. */
void json_push_big_integer(lua_State *lua, view_t digits);

/* The digits of such a number, or a view of NULL for any other value. */
view_t json_big_integer_digits(lua_State *lua, int index);
