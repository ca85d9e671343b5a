/* Help for C functions that scripts call. A Lua error unwinds past C frames without running their
 * cleanups, so such functions hold no memory of their own across a call that may raise. */
#pragma once

#include <lauxlib.h>

#include "worker/script/users/state.h"

/* Sets the functions in the table on top of the stack, each bound to the runtime. */
void binding_set_functions(runtime_t *runtime, const luaL_Reg *functions);

static inline runtime_t *binding_runtime(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(1));
}

/* The string at `index`, which is valid while that value is reachable. */
static inline view_t binding_view(lua_State *lua, int index)
{
    view_t text;
    text.data = lua_tolstring(lua, index, &text.length);
    return text;
}

/* The same, after raising an error unless it is a string. */
view_t binding_string(lua_State *lua, int index, const char *what);

static inline void binding_push_view(lua_State *lua, view_t text)
{
    lua_pushlstring(lua, text.data, text.length);
}

/* Reads a number of `unit`s, or text with units. False if it is neither, or negative. */
bool binding_to_duration(lua_State *lua, int index, usec_t unit, usec_t *duration);
usec_t binding_duration(lua_State *lua, int index, usec_t unit, const char *what);

/* Makes a type whose metatable, which scripts cannot reach, is the table popped from the stack. */
object_type_t binding_new_type(lua_State *lua);

/* The userdata at `index` if it has that type, else NULL. */
void *binding_object(lua_State *lua, int index, const object_type_t *type);

/* These raise an error that starts with the script's file and line. */
_Noreturn void binding_raise(lua_State *lua, const char *format, ...) G_GNUC_PRINTF(2, 3);
_Noreturn void binding_raise_error(lua_State *lua, GError *error); /* frees `error` */
_Noreturn void binding_raise_type(lua_State *lua, int index, const char *what, const char *wanted);
_Noreturn void binding_raise_unknown(lua_State *lua, int index, const char *what,
                                     const char *const *known);

/* The position in the NULL-terminated `known` of the key at `index`, which must be there. */
int binding_key(lua_State *lua, int index, const char *what, const char *const *known);
