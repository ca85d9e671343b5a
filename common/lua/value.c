#include "common/lua/value.h"

#include <inttypes.h>
#include <lauxlib.h>
#include <math.h>

#include "common/base/text.h"
#include "common/lua/json/types.h"

/* From here on, Lua rounds a number when it joins it to a string. */
#define FIRST_BIG_INTEGER UINT64_C(100000000000000)
/* From here on, a number may not be the one that the script wrote. */
#define FIRST_INEXACT 0x1p53

enum { SHOWN_BYTES = 60 };

typedef struct {
    bool negative;
    uint64_t magnitude;
} integer_t;

char *value_describe(lua_State *lua, int index)
{
    int type = lua_type(lua, index);
    view_t digits = json_big_integer_digits(lua, index);
    if (digits.data)
        return g_strndup(digits.data, MIN(digits.length, SHOWN_BYTES));
    if (type == LUA_TNIL || type == LUA_TNONE || value_is_null(lua, index))
        return g_strdup(type == LUA_TLIGHTUSERDATA ? "null" : "nil");
    if (type == LUA_TBOOLEAN)
        return g_strdup(lua_toboolean(lua, index) ? "true" : "false");
    if (type == LUA_TNUMBER)
        return isnan(lua_tonumber(lua, index)) ? g_strdup("NaN")
                                               : g_strdup_printf("%.14g", lua_tonumber(lua, index));
    if (type != LUA_TSTRING)
        return g_strdup_printf("a %s", luaL_typename(lua, index));
    view_t text = value_view(lua, index);
    return text.length > SHOWN_BYTES ? g_strdup_printf("a string of %zu bytes", text.length)
                                     : text_lua_literal(text);
}

bool value_reject(lua_State *lua, int index, const char *expected, GError **error)
{
    g_autofree char *actual = value_describe(lua, index);
    return error_set(error, "expected %s, not %s", expected, actual);
}

void value_push_integer(lua_State *lua, uint64_t bits, bool is_signed)
{
    bool negative = is_signed && (int64_t)bits < 0;
    uint64_t magnitude = negative ? -bits : bits;
    if (magnitude < FIRST_BIG_INTEGER) {
        lua_pushnumber(lua, (double)(int64_t)bits);
        return;
    }
    char text[24];
    char *at = text + sizeof text;
    for (; magnitude > 0; magnitude /= 10)
        *--at = (char)('0' + magnitude % 10);
    if (negative)
        *--at = '-';
    json_push_big_integer(lua, (view_t){at, (size_t)(text + sizeof text - at)});
}

static bool parse_integer(view_t text, integer_t *integer)
{
    *integer = (integer_t){.negative = text.length > 0 && text.data[0] == '-'};
    for (size_t i = integer->negative; i < text.length; i++)
        if (!g_ascii_isdigit(text.data[i]) ||
            __builtin_mul_overflow(integer->magnitude, 10, &integer->magnitude) ||
            __builtin_add_overflow(integer->magnitude, text.data[i] - '0', &integer->magnitude))
            return false;
    return text.length > integer->negative;
}

static bool read_integer(lua_State *lua, int index, integer_t *integer)
{
    int type = lua_type(lua, index);
    if (type == LUA_TSTRING)
        return parse_integer(value_view(lua, index), integer);
    if (type != LUA_TNUMBER)
        return parse_integer(json_big_integer_digits(lua, index), integer);
    double number = lua_tonumber(lua, index);
    if (!(fabs(number) < FIRST_INEXACT) || number != (double)(int64_t)number)
        return false;
    *integer = (integer_t){number < 0, (uint64_t)(int64_t)fabs(number)};
    return true;
}

static bool reject_integer(lua_State *lua, int index, uint64_t lowest, uint64_t highest,
                           GError **error)
{
    double number = lua_type(lua, index) == LUA_TNUMBER ? lua_tonumber(lua, index) : 0;
    if (fabs(number) >= FIRST_INEXACT && number >= -(double)lowest && number <= (double)highest)
        return error_set(error,
                         "%.0f may have been rounded, as Lua's numbers are from 2^53 on; "
                         "write it as a string of digits",
                         number);
    g_autofree char *expected = g_strdup_printf("a whole number from %s%" PRIu64 " to %" PRIu64,
                                                lowest ? "-" : "", lowest, highest);
    return value_reject(lua, index, expected, error);
}

bool value_to_integer(lua_State *lua, int index, int width, bool is_signed, uint64_t *bits,
                      GError **error)
{
    uint64_t highest = UINT64_MAX >> (64 - width + is_signed);
    uint64_t lowest = is_signed ? highest + 1 : 0; /* its magnitude */
    integer_t integer;
    if (!read_integer(lua, index, &integer) ||
        integer.magnitude > (integer.negative ? lowest : highest))
        return reject_integer(lua, index, lowest, highest, error);
    *bits = integer.negative ? -integer.magnitude : integer.magnitude;
    return true;
}

bool value_to_real(lua_State *lua, int index, double *real, GError **error)
{
    if (lua_isnumber(lua, index)) {
        *real = lua_tonumber(lua, index);
        return true;
    }
    view_t digits = json_big_integer_digits(lua, index);
    integer_t integer;
    if (!parse_integer(digits, &integer) || integer.magnitude > (uint64_t)FIRST_INEXACT)
        return value_reject(lua, index, digits.data ? "a number of at most 2^53" : "a number",
                            error);
    *real = (integer.negative ? -1 : 1) * (double)integer.magnitude;
    return true;
}
