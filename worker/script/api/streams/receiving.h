/* Waiting for messages and for the answers to calls, for streams.lua. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg receiving_functions[];
