/* The arguments of a check method, whatever it is called on. */
#pragma once

#include "worker/script/users/state.h"

/* Judges the condition at index 2, whose label is at 3. If it fails, pushes the message. */
bool check_holds(lua_State *lua);
