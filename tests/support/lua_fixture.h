/* A Lua state with the JSON module and the helpers in the global `throng`, for tests in Lua. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <lauxlib.h>
#include <lualib.h>

#include "common/lua/helpers.h"
#include "common/lua/json.h"

static inline void run_lua(lua_State *lua, const char *code)
{
    if (luaL_dostring(lua, code))
        fail_msg("%s", lua_tostring(lua, -1));
}

static inline int open_lua(void **state)
{
    lua_State *lua = *state = luaL_newstate();
    luaL_openlibs(lua);
    lua_newtable(lua);
    helpers_register(lua);
    lua_json_push_module(lua);
    lua_setfield(lua, -2, "json");
    lua_setglobal(lua, "throng");
    run_lua(lua, "json = throng.json\n"
                 "function same(a, b) assert(a == b, tostring(a) .. ' ~= ' .. tostring(b)) end\n"
                 "function raises(part, ...)\n"
                 "  local ok, message = pcall(...)\n"
                 "  assert(not ok and message:find(part, 1, true), message)\n"
                 "end");
    return 0;
}

static inline int close_lua(void **state)
{
    lua_close(*state);
    return 0;
}
