/* Sending and receiving on an open stream, for streams.lua. A function that has to wait gives false
 * and a number, and is then called again with that number. Times are microseconds. */
#pragma once

#include <lauxlib.h>

extern const luaL_Reg message_functions[];
