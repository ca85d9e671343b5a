#include "common/lua/json.h"

#include <lauxlib.h>

#include "common/lua/json/types.h"

static void push_message(lua_State *lua, GError *error)
{
    lua_pushstring(lua, error->message);
    g_error_free(error);
}

static int encode(lua_State *lua)
{
    luaL_checkany(lua, 1);
    GError *error = NULL;
    GString *text = g_string_new(NULL);
    bool encoded = lua_json_encode(lua, 1, text, &error);
    lua_pushlstring(lua, text->str, text->len);
    g_string_free(text, TRUE);
    if (encoded)
        return 1;
    push_message(lua, error);
    return luaL_error(lua, "%s", lua_tostring(lua, -1));
}

static int decode(lua_State *lua)
{
    view_t text = {0};
    text.data = luaL_checklstring(lua, 1, &text.length);
    GError *error = NULL;
    if (lua_json_decode(lua, text, &error))
        return 1;
    lua_pushnil(lua);
    push_message(lua, error);
    return 2;
}

static int array(lua_State *lua)
{
    if (lua_isnoneornil(lua, 1)) {
        lua_newtable(lua);
    } else {
        luaL_checktype(lua, 1, LUA_TTABLE);
        lua_settop(lua, 1);
    }
    json_push_array_mark(lua);
    if (lua_getmetatable(lua, -2)) {
        luaL_argcheck(lua, lua_rawequal(lua, -1, -2), 1, "the table already has a metatable");
        lua_pop(lua, 1);
    }
    lua_setmetatable(lua, -2);
    return 1;
}

void lua_json_push_module(lua_State *lua)
{
    static const luaL_Reg FUNCTIONS[] = {
        {"encode", encode}, {"decode", decode}, {"array", array}, {NULL, NULL}};
    lua_newtable(lua);
    luaL_setfuncs(lua, FUNCTIONS, 0);
    lua_pushlightuserdata(lua, NULL);
    lua_setfield(lua, -2, "null");
}
