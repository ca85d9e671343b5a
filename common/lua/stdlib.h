/* The part of Lua's standard library that scenarios get, and stand-ins that explain the rest. */
#pragma once

#include <lua.h>

/* `halted` tells Lua whether the sandbox is ending the running code. */
void stdlib_open(lua_State *lua, lua_CFunction halted);

/* Why a standard module such as "io" is not offered, or NULL if it is not one of those. */
const char *stdlib_withheld(const char *name);

/* `print`: its arguments as one line of the log. */
int stdlib_print(lua_State *lua);
