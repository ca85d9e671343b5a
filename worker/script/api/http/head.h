/* A reply's head as Lua values. */
#pragma once

#include <lua.h>

#include "common/base/view.h"

/* Pushes header lines as a table like r.headers. */
void reply_push_headers(lua_State *lua, view_t head);

/* Pushes the list r.redirects, from the field of that name in an http_reply_t. */
void reply_push_redirects(lua_State *lua, view_t redirects);
