/* The small functions of the module: UUIDs, base64, hashes, HMAC, URL encoding and the time. */
#pragma once

#include <lua.h>

/* Sets them in the table on top of the stack. */
void helpers_register(lua_State *lua);
