#include "worker/script/api/streams/streams.h"

#include "common/base/embed.h"
#include "worker/script/api/streams/handle.h"
#include "worker/script/api/streams/messages.h"
#include "worker/script/api/streams/open.h"
#include "worker/script/api/streams/receiving.h"
#include "worker/script/api/streams/rpc.h"
#include "worker/script/api/streams/sending.h"

EMBED(streams_source, "worker/script/api/streams/streams.lua");

void streams_push_methods(runtime_t *runtime, lua_State *lua)
{
    const luaL_Reg *const lists[] = {open_functions, message_functions, receiving_functions,
                                     sending_functions, rpc_functions};
    handles_register(runtime, lua);
    luaL_loadbuffer(lua, streams_source, strlen(streams_source), "=streams");
    lua_newtable(lua);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        lua_pushlightuserdata(lua, runtime);
        luaL_setfuncs(lua, lists[i], 1);
    }
    lua_call(lua, 1, 1);
}

void streams_destroy(runtime_t *runtime)
{
    handles_destroy(runtime);
}
