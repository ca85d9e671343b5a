/* throng.pack and throng.unpack, which take the formats of Lua 5.3's string.pack. */
#pragma once

#include <lua.h>

/* Sets both in the table on top of the stack. */
void pack_register(lua_State *lua);
