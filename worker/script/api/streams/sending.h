/* Sending messages, for streams.lua. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg sending_functions[];
