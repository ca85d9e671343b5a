#include "worker/script/api/http/reply_use.h"

#include <lauxlib.h>
#include <lualib.h>

#include "common/base/embed.h"
#include "common/base/invariant.h"

EMBED(reply_use_source, "worker/script/api/http/reply_use.lua");

/* The stack of its own state. FILES has a function for each chunk's name. */
enum { STUDY = 1, FILES = 2 };

struct reply_use {
    const bundle_t *bundle;
    /* Reading bytecode takes the jit library, which the sandbox must not have. No script runs here.
     */
    lua_State *lua;
};

reply_use_t *reply_use_new(const bundle_t *bundle)
{
    reply_use_t *self = g_new(reply_use_t, 1);
    *self = (reply_use_t){.bundle = bundle};
    return self;
}

void reply_use_destroy(reply_use_t **self)
{
    if (*self && (*self)->lua)
        lua_close((*self)->lua);
    g_clear_pointer(self, g_free);
}

static lua_State *open_state(void)
{
    lua_State *lua = luaL_newstate();
    INVARIANT(lua);
    luaL_openlibs(lua);
    int status = luaL_loadstring(lua, reply_use_source);
    INVARIANT(status == LUA_OK);
    lua_call(lua, 0, 1);
    lua_newtable(lua);
    return lua;
}

/* False if the chunk is none of the scenario's files. */
static bool push_file(const reply_use_t *self, const char *chunk_name)
{
    lua_State *lua = self->lua;
    lua_settop(lua, FILES);
    lua_getfield(lua, FILES, chunk_name);
    if (!lua_isnil(lua, -1))
        return true;
    GBytes *file = bundle_find(self->bundle, chunk_name + 1);
    size_t length = 0;
    const char *text = file ? g_bytes_get_data(file, &length) : NULL;
    lua_pushvalue(lua, STUDY);
    if (!text || luaL_loadbufferx(lua, text, length, chunk_name, "t") != LUA_OK)
        return false;
    lua_call(lua, 1, 1);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, FILES, chunk_name);
    return true;
}

bool reply_use_may_read(reply_use_t *self, lua_State *thread)
{
    lua_Debug call, caller;
    if (!lua_getstack(thread, 0, &call) || !lua_getinfo(thread, "n", &call) ||
        g_strcmp0(call.namewhat, "method") != 0 || !lua_getstack(thread, 1, &caller) ||
        !lua_getinfo(thread, "Sl", &caller) || caller.source[0] != '@')
        return true;
    if (!self->lua)
        self->lua = open_state();
    if (!push_file(self, caller.source))
        return true;
    lua_pushinteger(self->lua, caller.currentline);
    lua_pushstring(self->lua, call.name);
    lua_call(self->lua, 2, 1);
    return lua_toboolean(self->lua, -1);
}
