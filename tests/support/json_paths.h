/* Compares decoding JSON by a path with indexing the whole decoded value. */
#pragma once

#include "common/base/rng.h"
#include "common/lua/json.h"

/* Mostly a key of the value at `index`, and otherwise one that it may not have. */
static inline void json_push_random_step(lua_State *lua, int index, rng_t *rng)
{
    uint64_t choice = rng_below(rng, 8), seen = 0;
    if (choice % 2)
        lua_pushinteger(lua, (lua_Integer)rng_below(rng, 4));
    else
        lua_pushstring(lua, rng_below(rng, 2) ? "a" : "1");
    if (choice < 2 || !lua_istable(lua, index))
        return;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        if (rng_below(rng, ++seen) == 0)
            lua_copy(lua, -2, -3);
    }
}

static inline bool json_values_equal(lua_State *lua, int a, int b)
{
    if (!lua_istable(lua, a))
        return lua_rawequal(lua, a, b);
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    return lua_json_encode(lua, a, first, NULL) && lua_json_encode(lua, b, second, NULL) &&
           g_string_equal(first, second);
}

/* Tries each length of one random path. A text that is refused must be refused in the same words.
 */
static inline bool json_paths_agree(lua_State *lua, view_t text, rng_t *rng)
{
    enum { MAX_STEPS = 4 };
    g_autoptr(GError) whole_error = NULL;
    int expected = lua_gettop(lua) + 1;
    bool valid = lua_json_decode(lua, text, &whole_error), agree = true;
    lua_settop(lua, expected);
    for (int count = 1; count <= MAX_STEPS && agree; count++) {
        json_push_random_step(lua, expected, rng);
        lua_pushvalue(lua, -1);
        if (lua_istable(lua, expected)) {
            lua_rawget(lua, expected);
        } else {
            lua_pop(lua, 1);
            lua_pushnil(lua);
        }
        lua_replace(lua, expected);

        g_autoptr(GError) error = NULL;
        agree = lua_json_decode_path(lua, text, expected + 1, count, &error) == valid &&
                lua_gettop(lua) == expected + count + valid &&
                (valid ? json_values_equal(lua, expected, lua_gettop(lua))
                       : g_str_equal(error->message, whole_error->message));
        lua_settop(lua, expected + count);
    }
    lua_settop(lua, expected - 1);
    return agree;
}
