#include "common/lua/builtin.h"

#include "common/lua/helpers.h"
#include "common/lua/json.h"
#include "common/lua/sandbox.h"

/* In Lua, because a coroutine cannot yield through a call made from C. */
static const char LAZY[] = "local find = ...; return function(...) return find()(...) end";

static int raise_in_script(lua_State *lua)
{
    const char *message = luaL_checkstring(lua, 1);
    char *where = sandbox_where(lua);
    lua_pushfstring(lua, "%s%s%s", where ? where : "", where ? ": " : "", message);
    g_free(where);
    return lua_error(lua);
}

static void load(lua_State *lua, const builtin_t *module)
{
    const char *name = lua_pushfstring(lua, "=%s", module->name);
    if (luaL_loadbuffer(lua, module->source, strlen(module->source), name) != LUA_OK)
        lua_error(lua);
    lua_remove(lua, -2);
    lua_newtable(lua);
    helpers_register(lua);
    lua_json_push_module(lua);
    lua_setfield(lua, -2, "json");
    lua_pushcfunction(lua, raise_in_script);
    lua_newtable(lua);
    if (module->natives)
        luaL_setfuncs(lua, module->natives, 0);
    lua_call(lua, 3, 1);
}

void builtin_push_module(lua_State *lua, const builtin_t *module)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, module->name);
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        load(lua, module);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, LUA_REGISTRYINDEX, module->name);
    }
}

void builtin_push(lua_State *lua, const builtin_t *module, const char *function)
{
    builtin_push_module(lua, module);
    lua_getfield(lua, -1, function);
    lua_remove(lua, -2);
}

static int find(lua_State *lua)
{
    builtin_push(lua, lua_touserdata(lua, lua_upvalueindex(1)),
                 lua_tostring(lua, lua_upvalueindex(2)));
    return 1;
}

void builtin_push_lazy(lua_State *lua, const builtin_t *module, const char *function)
{
    luaL_loadbuffer(lua, LAZY, sizeof LAZY - 1, "=builtin");
    lua_pushlightuserdata(lua, (void *)module);
    lua_pushstring(lua, function);
    lua_pushcclosure(lua, find, 2);
    lua_call(lua, 1, 1);
}
