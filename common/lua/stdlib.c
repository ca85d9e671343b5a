#include "common/lua/stdlib.h"

#include <lauxlib.h>
#include <lualib.h>

#include "common/base/embed.h"
#include "common/base/log.h"
#include "common/base/view.h"

EMBED(stdlib_xpcall_source, "common/lua/xpcall.lua");

#define USE_FILES "read files with throng.file or throng.csv, and write with print"
#define USE_REQUIRE "load the scenario's modules with require"
#define STAY_INSIDE "a script cannot reach outside its worker"
#define KEEP_GUARDS "it would defeat the guards against stuck scripts"

typedef struct {
    const char *name, *advice;
} withheld_t;

static const withheld_t withheld[] = {
    {"io", USE_FILES},
    {"ffi", STAY_INSIDE},
    {"debug", KEEP_GUARDS},
    {"jit", KEEP_GUARDS},
    {"newproxy", KEEP_GUARDS},
    {"package", USE_REQUIRE},
    {"module", "return a table from the module's file"},
    {"dofile", USE_REQUIRE},
    {"loadfile", USE_REQUIRE},
    {"os.execute", STAY_INSIDE},
    {"os.remove", STAY_INSIDE},
    {"os.rename", STAY_INSIDE},
    {"os.tmpname", STAY_INSIDE},
    {"os.setlocale", STAY_INSIDE},
    {"os.exit", "end a user with u:stop(), or the test with on_error"},
    {"os.getenv", "pass values with -e KEY=VALUE and read them from throng.env"},
};

const char *stdlib_withheld(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(withheld); i++)
        if (g_str_equal(name, withheld[i].name))
            return withheld[i].advice;
    return NULL;
}

static int refuse(lua_State *lua)
{
    const withheld_t *entry = lua_touserdata(lua, 1);
    return luaL_error(lua, "%s is not available in a scenario: %s", entry->name, entry->advice);
}

static void withhold_all(lua_State *lua)
{
    static const luaL_Reg uses[] = {
        {"__index", refuse}, {"__newindex", refuse}, {"__call", refuse}, {NULL, NULL}};
    lua_getglobal(lua, "os");
    lua_newtable(lua);
    luaL_setfuncs(lua, uses, 0);
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    for (size_t i = 0; i < G_N_ELEMENTS(withheld); i++) {
        *(withheld_t *)lua_newuserdata(lua, sizeof(withheld_t)) = withheld[i];
        lua_pushvalue(lua, -2);
        lua_setmetatable(lua, -2);
        const char *dot = strchr(withheld[i].name, '.');
        lua_setfield(lua, dot ? -3 : LUA_GLOBALSINDEX, dot ? dot + 1 : withheld[i].name);
    }
    lua_pop(lua, 2);
}

int stdlib_print(lua_State *lua)
{
    int count = lua_gettop(lua);
    luaL_Buffer line;
    luaL_buffinit(lua, &line);
    for (int i = 1; i <= count; i++) {
        if (i > 1)
            luaL_addchar(&line, ' ');
        lua_getglobal(lua, "tostring");
        lua_pushvalue(lua, i);
        lua_call(lua, 1, 1);
        if (!lua_isstring(lua, -1))
            return luaL_error(lua, "__tostring must return a string");
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    log_info("%s", luaL_gsub(lua, lua_tostring(lua, -1), "\t", " "));
    return 0;
}

/* Bytecode is not verified, so `load` is always given the mode for text. A reader function is
 * refused: if the sandbox ended a stuck one, LuaJIT would leave the hooks off for good. */
static int load_text(lua_State *lua)
{
    luaL_checkstring(lua, 1);
    lua_settop(lua, 4);
    lua_pushliteral(lua, "t");
    lua_replace(lua, 3);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 4, LUA_MULTRET);
    return lua_gettop(lua);
}

static void replace_loaders(lua_State *lua)
{
    lua_getglobal(lua, "load");
    lua_pushcclosure(lua, load_text, 1);
    lua_pushvalue(lua, -1);
    lua_setglobal(lua, "load");
    lua_setglobal(lua, "loadstring");
}

static void replace_xpcall(lua_State *lua, lua_CFunction halted)
{
    luaL_loadbuffer(lua, stdlib_xpcall_source, strlen(stdlib_xpcall_source), "=xpcall");
    lua_pushcfunction(lua, halted);
    lua_call(lua, 1, 1);
    lua_setglobal(lua, "xpcall");
}

void stdlib_open(lua_State *lua, lua_CFunction halted)
{
    /* The compiler stays off because its library is never opened: compiled code runs no hooks. */
    static const lua_CFunction openers[] = {luaopen_base, luaopen_table, luaopen_string,
                                            luaopen_math, luaopen_bit,   luaopen_os};
    for (size_t i = 0; i < G_N_ELEMENTS(openers); i++) {
        lua_pushcfunction(lua, openers[i]);
        lua_call(lua, 0, 0);
    }
    withhold_all(lua);
    replace_loaders(lua);
    replace_xpcall(lua, halted);
    lua_register(lua, "print", stdlib_print);
}
