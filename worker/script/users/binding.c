#include "worker/script/users/binding.h"

#include <stdlib.h>

#include "common/base/text.h"
#include "common/base/units.h"

void binding_set_functions(runtime_t *runtime, const luaL_Reg *functions)
{
    lua_pushlightuserdata(runtime->lua, runtime);
    luaL_setfuncs(runtime->lua, functions, 1);
}

view_t binding_string(lua_State *lua, int index, const char *what)
{
    if (lua_type(lua, index) != LUA_TSTRING)
        binding_raise_type(lua, index, what, "a string");
    return binding_view(lua, index);
}

bool binding_to_duration(lua_State *lua, int index, usec_t unit, usec_t *duration)
{
    if (lua_type(lua, index) == LUA_TSTRING && !lua_isnumber(lua, index))
        return units_parse_duration(lua_tostring(lua, index), duration, NULL);
    double microseconds = lua_tonumber(lua, index) * (double)unit;
    if (!lua_isnumber(lua, index) || !(microseconds >= 0))
        return false;
    *duration = microseconds < (double)NEVER ? (usec_t)(microseconds + 0.5) : NEVER;
    return true;
}

usec_t binding_duration(lua_State *lua, int index, usec_t unit, const char *what)
{
    usec_t duration;
    if (binding_to_duration(lua, index, unit, &duration))
        return duration;
    const char *given = lua_isstring(lua, index)      ? lua_tostring(lua, index)
                        : lua_isnoneornil(lua, index) ? "nil"
                                                      : luaL_typename(lua, index);
    binding_raise(lua, "%s must be %s (0 or more) or text such as \"250ms\", got %.40s", what,
                  unit == SECOND ? "seconds" : "milliseconds", given);
}

object_type_t binding_new_type(lua_State *lua)
{
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    const void *address = lua_topointer(lua, -1);
    return (object_type_t){luaL_ref(lua, LUA_REGISTRYINDEX), address};
}

void *binding_object(lua_State *lua, int index, const object_type_t *type)
{
    void *object = lua_touserdata(lua, index);
    if (!object || !lua_getmetatable(lua, index))
        return NULL;
    bool matches = lua_topointer(lua, -1) == type->address;
    lua_pop(lua, 1);
    return matches ? object : NULL;
}

void binding_raise_error(lua_State *lua, GError *error)
{
    char message[1024];
    char *where = sandbox_where(lua);
    g_snprintf(message, sizeof message, "%s%s%s", where ? where : "", where ? ": " : "",
               error->message);
    g_free(where);
    g_error_free(error);
    lua_pushstring(lua, message);
    lua_error(lua);
    abort();
}

void binding_raise(lua_State *lua, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    GError *error = NULL;
    error_set(&error, "%s", message);
    binding_raise_error(lua, error);
}

void binding_raise_type(lua_State *lua, int index, const char *what, const char *wanted)
{
    binding_raise(lua, "%s must be %s, got %s", what, wanted,
                  lua_islightuserdata(lua, index) ? "null"
                  : lua_isnone(lua, index)        ? "nil"
                                                  : luaL_typename(lua, index));
}

void binding_raise_unknown(lua_State *lua, int index, const char *what, const char *const *known)
{
    if (lua_type(lua, index) != LUA_TSTRING)
        binding_raise(lua, "each %s needs a name, such as %s", what, known[0]);
    const char *key = lua_tostring(lua, index);
    const char *nearest = text_nearest(key, known);
    if (nearest)
        binding_raise(lua, "unknown %s \"%.60s\"; did you mean \"%s\"?", what, key, nearest);
    char choices[256] = "";
    for (; *known; known++) {
        g_strlcat(choices, *known, sizeof choices);
        g_strlcat(choices, known[1] ? ", " : "", sizeof choices);
    }
    binding_raise(lua, "unknown %s \"%.60s\"; the choices are %s", what, key, choices);
}

int binding_key(lua_State *lua, int index, const char *what, const char *const *known)
{
    if (lua_type(lua, index) == LUA_TSTRING) {
        const char *key = lua_tostring(lua, index);
        for (int i = 0; known[i]; i++) {
            if (key[0] == known[i][0] && strcmp(key, known[i]) == 0)
                return i;
        }
    }
    binding_raise_unknown(lua, index, what, known);
}
