#include "common/lua/json/keys.h"

/* Its address names the list in the registry. */
static char name;

static void push_new_list(lua_State *lua)
{
    lua_createtable(lua, 1 << JSON_KEY_BITS, 0);
    json_keys_t *self = memset(lua_newuserdata(lua, sizeof *self), 0, sizeof *self);
    for (size_t i = 0; i < G_N_ELEMENTS(self->keys); i++)
        self->keys[i].length = UINT16_MAX; /* No text matches that. */
    lua_rawseti(lua, -2, 0);
    lua_pushlightuserdata(lua, &name);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, LUA_REGISTRYINDEX);
}

json_keys_t *json_keys_push_list(lua_State *lua)
{
    lua_pushlightuserdata(lua, &name);
    lua_rawget(lua, LUA_REGISTRYINDEX);
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        push_new_list(lua);
    }
    lua_rawgeti(lua, -1, 0);
    json_keys_t *self = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    return self;
}

/* A key is in one of two places. The depth counts, since one name often holds different things at
 * different depths. */
static int pair_for(view_t text, int depth)
{
    uint64_t hash = (uint64_t)depth;
    for (size_t i = 0; i < text.length; i += sizeof hash)
        hash = (hash + json_word_load(text.data + i, text.length - i)) * 0x9e3779b97f4a7c15;
    return (int)(hash >> (64 - JSON_KEY_BITS + 1));
}

int json_keys_find(const json_keys_t *self, view_t text, const char *end, int depth)
{
    int first = 2 * pair_for(text, depth);
    for (int index = first; index < first + 2; index++) {
        if (json_key_is_at(&self->keys[index], text.data, end))
            return index;
    }
    return -1;
}

int json_keys_add(json_keys_t *self, view_t text, int depth, lua_State *lua, int list)
{
    int pair = pair_for(text, depth);
    int index = 2 * pair + self->older[pair];
    self->older[pair] = !self->older[pair];
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, list, index + 1);
    memcpy(self->keys[index].text, text.data, text.length + 1);
    self->keys[index].length = (uint16_t)text.length;
    return index;
}
