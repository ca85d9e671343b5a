#include "common/protobuf/absent.h"

#include <lauxlib.h>

#include "common/lua/json/types.h"
#include "common/protobuf/scalar.h"

#define METATABLES "throng.protobuf.metatables" /* registry: the id of a type -> metatable */

/* Beside plain defaults, a type's table of defaults holds the address of one of these for a list
 * or a map, and the names of its members for a oneof. */
static const char EMPTY_LIST, EMPTY_MAP;

/* The message keeps it, so that a script can add to it. */
static int push_empty(lua_State *lua, bool is_list)
{
    lua_newtable(lua);
    if (is_list) {
        json_push_array_mark(lua);
        lua_setmetatable(lua, -2);
    }
    lua_pushvalue(lua, 2);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, 1);
    return 1;
}

static int push_member_name(lua_State *lua, int members)
{
    for (lua_pushnil(lua); lua_next(lua, members); lua_pop(lua, 2)) {
        lua_pushvalue(lua, -1);
        lua_rawget(lua, 1);
        if (!lua_isnil(lua, -1)) {
            lua_pop(lua, 1);
            return 1;
        }
    }
    return 0;
}

static int index_message(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 2);
    lua_pushvalue(lua, 2);
    lua_rawget(lua, lua_upvalueindex(1));
    if (lua_islightuserdata(lua, 3))
        return push_empty(lua, lua_touserdata(lua, 3) == &EMPTY_LIST);
    return lua_istable(lua, 3) ? push_member_name(lua, 3) : 1;
}

static void add_member(lua_State *lua, const protobuf_field_t *field)
{
    if (luaL_findtable(lua, -1, field->oneof, 0))
        return;
    lua_pushstring(lua, field->name.data);
    lua_rawseti(lua, -2, (int)lua_objlen(lua, -2) + 1);
    lua_pop(lua, 1);
}

static void push_defaults(lua_State *lua, const protobuf_message_t *type)
{
    lua_newtable(lua);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const protobuf_field_t *field = &type->fields[i];
        if (field->oneof)
            add_member(lua, field);
        if (field->repeated)
            lua_pushlightuserdata(lua, (void *)(field->map ? &EMPTY_MAP : &EMPTY_LIST));
        else if (!field->has_presence || (field->has_default && !field->oneof))
            scalar_push_default(lua, field);
        else
            continue;
        lua_setfield(lua, -2, field->name.data);
    }
}

void absent_push_metatables(lua_State *lua)
{
    luaL_newmetatable(lua, METATABLES);
}

void absent_push_metatable(lua_State *lua, int metatables, const protobuf_message_t *type)
{
    lua_rawgeti(lua, metatables, type->id);
    if (!lua_isnil(lua, -1))
        return;
    lua_pop(lua, 1);
    lua_createtable(lua, (int)type->field_count, 2);
    for (uint32_t i = 0; i < type->field_count; i++) {
        lua_pushstring(lua, type->fields[i].name.data);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    push_defaults(lua, type);
    lua_pushcclosure(lua, index_message, 1);
    lua_setfield(lua, -2, "__index");
    lua_pushboolean(lua, false);
    lua_setfield(lua, -2, "__metatable");
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, metatables, type->id);
}
