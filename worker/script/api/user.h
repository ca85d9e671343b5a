/* `u` as scripts see it: its methods, its fields and those that a script adds. */
#pragma once

#include "worker/script/users/user.h"

void user_object_register(runtime_t *runtime);

/* Pushes u.headers of the user at `index`, or nil if it has never been used. */
void user_object_push_headers(lua_State *lua, int index);
