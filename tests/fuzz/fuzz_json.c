/* Whatever decodes also encodes, and that text is a fixed point of decoding and encoding.
 * Decoding by a path accepts the same texts, and finds the same values. */
#include <lauxlib.h>
#include <stdint.h>

#include "tests/support/json_paths.h"

static bool recode(lua_State *lua, view_t text, GString *out)
{
    bool decoded = lua_json_decode(lua, text, NULL);
    g_assert_true(lua_gettop(lua) == decoded);
    g_assert_true(!decoded || lua_json_encode(lua, 1, out, NULL));
    lua_settop(lua, 0);
    return decoded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static lua_State *lua;
    if (!lua)
        lua = luaL_newstate();
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    if (recode(lua, (view_t){(const char *)data, size}, first)) {
        g_assert_true(recode(lua, view_of(first->str), second));
        g_assert_true(g_string_equal(first, second));
    }
    rng_t rng = rng_seeded(size, 0);
    g_assert_true(json_paths_agree(lua, (view_t){(const char *)data, size}, &rng));
    return 0;
}
