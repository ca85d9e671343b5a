/* The methods of `u` for streams and gRPC. Their objects are in streams.lua. */
#pragma once

#include "worker/script/users/state.h"

/* Pushes a table of them. */
void streams_push_methods(runtime_t *runtime, lua_State *lua);

/* Drops the connections that are still saying goodbye. Call it once the users are gone. */
void streams_destroy(runtime_t *runtime);
