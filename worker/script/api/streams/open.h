/* The functions that open each kind of stream, for streams.lua. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg open_functions[];
