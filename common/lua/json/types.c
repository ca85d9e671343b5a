#include "common/lua/json/types.h"

#include <glib.h>
#include <lauxlib.h>
#include <math.h>

#define ARRAY_TYPE "throng.json.array"
#define BIG_INTEGER_TYPE "throng.json.integer"
#define BIG_INTEGERS "throng.json.integers"

void json_push_array_mark(lua_State *lua)
{
    luaL_newmetatable(lua, ARRAY_TYPE);
}

view_t json_big_integer_digits(lua_State *lua, int index)
{
    const char *digits = luaL_testudata(lua, index, BIG_INTEGER_TYPE);
    return (view_t){digits, digits ? lua_objlen(lua, index) : 0};
}

static void push_as_text(lua_State *lua, int index)
{
    view_t text = json_big_integer_digits(lua, index);
    if (!text.data)
        text.data = luaL_checklstring(lua, index, &text.length);
    lua_pushlstring(lua, text.data, text.length);
}

static int big_integer_tostring(lua_State *lua)
{
    push_as_text(lua, 1);
    return 1;
}

static int big_integer_concat(lua_State *lua)
{
    lua_settop(lua, 2);
    push_as_text(lua, 1);
    push_as_text(lua, 2);
    lua_concat(lua, 2);
    return 1;
}

/* A time in microseconds is long too, so one that a double holds exactly can be reckoned with. */
static double operand(lua_State *lua, int index)
{
    if (!json_big_integer_digits(lua, index).data)
        return luaL_checknumber(lua, index);
    push_as_text(lua, index);
    if (fabs(lua_tonumber(lua, -1)) >= 0x1p53)
        luaL_error(lua, "%s is too large to calculate with exactly", lua_tostring(lua, -1));
    return lua_tonumber(lua, -1);
}

/* The upvalue is the operator's sign, with "l" for <=. */
static int big_integer_calculate(lua_State *lua)
{
    char sign = (char)lua_tointeger(lua, lua_upvalueindex(1));
    double a = operand(lua, 1), b = operand(lua, 2);
    if (sign == '<' || sign == 'l')
        lua_pushboolean(lua, sign == '<' ? a < b : a <= b);
    else if (sign == '+' || sign == '-')
        lua_pushnumber(lua, sign == '+' ? a + b : a - b);
    else if (sign == '*' || sign == '/')
        lua_pushnumber(lua, sign == '*' ? a * b : a / b);
    else
        lua_pushnumber(lua, a - floor(a / b) * b);
    return 1;
}

static void set_big_integer_methods(lua_State *lua)
{
    static const luaL_Reg METHODS[] = {
        {"__tostring", big_integer_tostring}, {"__concat", big_integer_concat}, {NULL, NULL}};
    static const char *const OPERATORS[] = {"__add", "__sub", "__mul", "__div",
                                            "__mod", "__lt",  "__le"};
    static const char SIGNS[] = "+-*/%<l";
    luaL_setfuncs(lua, METHODS, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATORS); i++) {
        lua_pushinteger(lua, SIGNS[i]);
        lua_pushcclosure(lua, big_integer_calculate, 1);
        lua_setfield(lua, -2, OPERATORS[i]);
    }
}

static void push_new_big_integer(lua_State *lua, view_t digits)
{
    memcpy(lua_newuserdata(lua, digits.length), digits.data, digits.length);
    if (luaL_newmetatable(lua, BIG_INTEGER_TYPE))
        set_big_integer_methods(lua);
    lua_setmetatable(lua, -2);
}

static void push_living_big_integers(lua_State *lua)
{
    if (!luaL_newmetatable(lua, BIG_INTEGERS))
        return;
    lua_newtable(lua);
    lua_pushliteral(lua, "v");
    lua_setfield(lua, -2, "__mode");
    lua_setmetatable(lua, -2);
}

void json_push_big_integer(lua_State *lua, view_t digits)
{
    push_living_big_integers(lua);
    lua_pushlstring(lua, digits.data, digits.length);
    lua_rawget(lua, -2);
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        push_new_big_integer(lua, digits);
        lua_pushlstring(lua, digits.data, digits.length);
        lua_pushvalue(lua, -2);
        lua_rawset(lua, -4);
    }
    lua_remove(lua, -2);
}
