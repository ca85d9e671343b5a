/* Reads and pushes the values of binary formats, with 64-bit integers exact. Nothing here raises a
 * Lua error, or changes a value on the stack. */
#pragma once

#include <lua.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/view.h"

typedef union {
    float number;
    uint32_t bits;
} float_bits_t;

typedef union {
    double number;
    uint64_t bits;
} double_bits_t;

/* The string at `index`, which is terminated. */
static inline view_t value_view(lua_State *lua, int index)
{
    view_t text;
    text.data = lua_tolstring(lua, index, &text.length);
    return text;
}

/* Whether it is throng.json.null. */
static inline bool value_is_null(lua_State *lua, int index)
{
    return lua_islightuserdata(lua, index) && !lua_touserdata(lua, index);
}

/* Short and printable, for a message. The caller frees it. */
char *value_describe(lua_State *lua, int index);

/* Fails with "expected EXPECTED, not ...". */
bool value_reject(lua_State *lua, int index, const char *expected, GError **error);

/* Pushes what the JSON decoder makes of the same digits. Needs five free stack slots. */
void value_push_integer(lua_State *lua, uint64_t bits, bool is_signed);

/* Takes a number, a big integer or a string of digits that fits `width` bits, of at most 64. */
bool value_to_integer(lua_State *lua, int index, int width, bool is_signed, uint64_t *bits,
                      GError **error);

/* Takes a number, a string that holds one, or a big integer that a double holds exactly. */
bool value_to_real(lua_State *lua, int index, double *real, GError **error);
