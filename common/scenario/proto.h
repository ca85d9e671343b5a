/* The object that throng.proto returns. */
#pragma once

#include <lua.h>

#include "common/protobuf/schema.h"

/* The schema of the object at `index`, or NULL for any other value. It lasts until the Lua state
 * is closed, whether or not the script keeps the object. */
const protobuf_schema_t *scenario_proto_schema(lua_State *lua, int index);

/* Fails if the scenario has loaded schemas, and none of them has the method. */
bool scenario_proto_check_method(lua_State *lua, view_t name, GError **error);
