/* Modules that are written in Lua and built into the program. Each is compiled on first use. */
#pragma once

#include <lauxlib.h>

/* The source is run with three arguments: the table of helper functions such as `hmac` and `json`;
 * raise(message), whose error names the script's line; and a table of `natives`. It returns a
 * table of functions. */
typedef struct {
    const char *name, *source;
    const luaL_Reg *natives; /* may be NULL */
} builtin_t;

/* Pushes that table. */
void builtin_push_module(lua_State *lua, const builtin_t *module);

/* Pushes one of the module's functions. */
void builtin_push(lua_State *lua, const builtin_t *module, const char *function);

/* Pushes a function that stands for it, and may wait as it does, but loads nothing yet. */
void builtin_push_lazy(lua_State *lua, const builtin_t *module, const char *function);
