/* JSON to and from Lua values. Neither direction raises a Lua error for bad input. */
#pragma once

#include "common/lua/json/decode.h"
#include "common/lua/json/encode.h"

/* Pushes the table throng.json: encode, decode, null and array. */
void lua_json_push_module(lua_State *lua);
