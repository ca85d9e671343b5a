/* throng.jwt: signed JSON Web Tokens. */
#pragma once

#include <lua.h>

/* Sets it in the table on top of the stack. */
void jwt_register(lua_State *lua);
