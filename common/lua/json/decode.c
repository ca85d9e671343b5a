/* RFC 8259, read straight onto the Lua stack. This runs for each reply, where a library would
 * allocate a parser or a tree every time, and would round or refuse long ids. */
#include "common/lua/json/decode.h"

#include <lauxlib.h>
#include <math.h>

#include "common/lua/json/types.h"

/* A double holds 15 digits, but Lua rounds to 14 when it joins a number to a string. */
enum { EXACT_DIGITS = 15, PRINTED_DIGITS = 14, STACK_SLOTS_FOR_A_LEVEL = 8, END = -1 };

typedef struct {
    lua_State *lua;
    const char *at, *end;
    int array_mark; /* stack index */
    int depth;
    const char *problem;
} json_parser_t;

static bool parse_value(json_parser_t *self);

static bool fail(json_parser_t *self, const char *problem)
{
    self->problem = problem;
    return false;
}

static int peek(const json_parser_t *self)
{
    return self->at < self->end ? (unsigned char)*self->at : END;
}

static bool take(json_parser_t *self, char expected)
{
    bool found = peek(self) == expected;
    self->at += found;
    return found;
}

static bool take_word(json_parser_t *self, const char *word)
{
    size_t length = strlen(word);
    if ((size_t)(self->end - self->at) < length || memcmp(self->at, word, length) != 0)
        return false;
    self->at += length;
    return true;
}

static inline int skip_space(json_parser_t *self)
{
    int c = peek(self);
    for (; c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t'); c = peek(self))
        self->at++;
    return c;
}

static inline bool take_token(json_parser_t *self, char expected)
{
    skip_space(self);
    return take(self, expected);
}

/* Returns how many there were. `value` means nothing once they overflow it. */
static size_t take_digits(json_parser_t *self, uint64_t *value)
{
    const char *start = self->at;
    for (int c = peek(self); c >= '0' && c <= '9'; c = peek(self)) {
        *value = *value * 10 + (uint64_t)(c - '0');
        self->at++;
    }
    return (size_t)(self->at - start);
}

static bool push_long_number(json_parser_t *self, const char *start)
{
    lua_pushlstring(self->lua, start, (size_t)(self->at - start));
    double number = g_ascii_strtod(lua_tostring(self->lua, -1), NULL);
    lua_pop(self->lua, 1);
    lua_pushnumber(self->lua, number);
    if (isfinite(number))
        return true;
    self->at = start;
    return fail(self, "a number is too large");
}

static bool parse_exponent(json_parser_t *self)
{
    uint64_t unused = 0;
    if (!take(self, '+'))
        take(self, '-');
    return take_digits(self, &unused) > 0 || fail(self, "expected a digit");
}

static bool parse_number(json_parser_t *self)
{
    static const double POWERS[EXACT_DIGITS] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    const char *start = self->at;
    double sign = take(self, '-') ? -1 : 1;
    uint64_t digits = 0;
    size_t whole = take(self, '0') ? 1 : take_digits(self, &digits);
    if (whole == 0)
        return fail(self, self->at == start ? "expected a value" : "expected a digit");
    bool has_point = take(self, '.');
    size_t decimals = has_point ? take_digits(self, &digits) : 0;
    if (has_point && decimals == 0)
        return fail(self, "expected a digit");
    if (take(self, 'e') || take(self, 'E'))
        return parse_exponent(self) && push_long_number(self, start);

    /* One division of two exact doubles is correctly rounded. */
    if (!has_point && whole > PRINTED_DIGITS)
        json_push_big_integer(self->lua, (view_t){start, (size_t)(self->at - start)});
    else if (whole + decimals <= EXACT_DIGITS)
        lua_pushnumber(self->lua, sign * (double)digits / POWERS[decimals]);
    else
        return push_long_number(self, start);
    return true;
}

/* Moves to the next quote or backslash. */
static bool take_plain_text(json_parser_t *self, view_t *text)
{
    const char *start = self->at;
    const char *at = start;
    unsigned char seen = 0;
    for (; at < self->end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' '; at++)
        seen |= (unsigned char)*at;
    self->at = at;
    *text = (view_t){start, (size_t)(at - start)};
    if (seen >= 0x80 && !g_utf8_validate_len(start, text->length, &self->at))
        return fail(self, "a string is not UTF-8");
    return peek(self) >= ' ' || fail(self, "a string holds a control character");
}

static bool take_code_unit(json_parser_t *self, gunichar *unit)
{
    *unit = 0;
    for (int i = 0; i < 4; i++, self->at++) {
        int digit = g_ascii_xdigit_value((char)peek(self));
        if (digit < 0)
            return fail(self, "expected four hex digits after \\u");
        *unit = *unit << 4 | (gunichar)digit;
    }
    return true;
}

/* Half a surrogate pair is valid JSON but has no UTF-8 form, so it becomes U+FFFD. */
static gunichar join_surrogates(json_parser_t *self, gunichar high)
{
    const char *start = self->at;
    gunichar low = 0;
    if (high < 0xdc00 && take_word(self, "\\u") && take_code_unit(self, &low) &&
        (low & 0xfc00) == 0xdc00)
        return 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
    self->at = start;
    return 0xfffd;
}

static bool parse_escape(json_parser_t *self, luaL_Buffer *buffer)
{
    static const char LETTERS[] = "\"\\/bfnrt";
    static const char MEANINGS[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(LETTERS, peek(self), sizeof LETTERS - 1);
    if (letter) {
        self->at++;
        luaL_addchar(buffer, MEANINGS[letter - LETTERS]);
        return true;
    }
    gunichar character = 0;
    if (!take(self, 'u'))
        return fail(self, "unknown escape");
    if (!take_code_unit(self, &character))
        return false;
    if ((character & 0xf800) == 0xd800)
        character = join_surrogates(self, character);
    char bytes[6];
    luaL_addlstring(buffer, bytes, (size_t)g_unichar_to_utf8(character, bytes));
    return true;
}

/* Not inlined, to keep its large buffer out of the frames that recurse. */
G_GNUC_NO_INLINE static bool parse_escaped_string(json_parser_t *self, view_t text)
{
    luaL_Buffer buffer;
    luaL_buffinit(self->lua, &buffer);
    luaL_addlstring(&buffer, text.data, text.length);
    while (take(self, '\\')) {
        if (!parse_escape(self, &buffer) || !take_plain_text(self, &text))
            return false;
        luaL_addlstring(&buffer, text.data, text.length);
    }
    luaL_pushresult(&buffer);
    return take(self, '"');
}

/* From just after the opening quote. */
static bool parse_string(json_parser_t *self)
{
    view_t text;
    if (!take_plain_text(self, &text))
        return false;
    if (!take(self, '"'))
        return parse_escaped_string(self, text);
    lua_pushlstring(self->lua, text.data, text.length);
    return true;
}

static bool parse_array(json_parser_t *self)
{
    bool empty = take_token(self, ']');
    lua_createtable(self->lua, empty ? 0 : 4, 0);
    lua_pushvalue(self->lua, self->array_mark);
    lua_setmetatable(self->lua, -2);
    if (empty)
        return true;
    int count = 0;
    do {
        if (!parse_value(self))
            return false;
        lua_rawseti(self->lua, -2, ++count);
    } while (take_token(self, ','));
    return take(self, ']') || fail(self, "expected , or ]");
}

static bool parse_member(json_parser_t *self)
{
    if (!take_token(self, '"'))
        return fail(self, "expected a key in double quotes");
    return parse_string(self) && (take_token(self, ':') || fail(self, "expected :")) &&
           parse_value(self);
}

static bool parse_object(json_parser_t *self)
{
    bool empty = take_token(self, '}');
    lua_createtable(self->lua, 0, empty ? 0 : 8);
    if (empty)
        return true;
    do {
        if (!parse_member(self))
            return false;
        lua_rawset(self->lua, -3);
    } while (take_token(self, ','));
    return take(self, '}') || fail(self, "expected , or }");
}

static bool parse_container(json_parser_t *self)
{
    if (self->depth == JSON_MAX_DEPTH || !lua_checkstack(self->lua, STACK_SLOTS_FOR_A_LEVEL))
        return fail(self, "nested too deeply");
    self->depth++;
    bool parsed = *self->at++ == '[' ? parse_array(self) : parse_object(self);
    self->depth--;
    return parsed;
}

static bool parse_value(json_parser_t *self)
{
    int c = skip_space(self);
    if (take(self, '"'))
        return parse_string(self);
    if (c == '[' || c == '{')
        return parse_container(self);
    if (c >= 'a' && (take_word(self, "true") || take_word(self, "false")))
        lua_pushboolean(self->lua, c == 't');
    else if (c == 'n' && take_word(self, "null"))
        lua_pushlightuserdata(self->lua, NULL);
    else
        return parse_number(self);
    return true;
}

bool lua_json_decode(lua_State *lua, view_t text, GError **error)
{
    if (text.length == 0)
        return error_set(error, "invalid JSON: the text is empty");
    json_push_array_mark(lua);
    json_parser_t parser = {lua, text.data, text.data + text.length, .array_mark = lua_gettop(lua)};
    take_word(&parser, "\xef\xbb\xbf");
    if (parse_value(&parser) &&
        (skip_space(&parser) == END || fail(&parser, "more text follows the value"))) {
        lua_replace(lua, parser.array_mark);
        return true;
    }
    lua_settop(lua, parser.array_mark - 1);
    if (parser.at == parser.end)
        return error_set(error, "invalid JSON: the text ends too soon");
    return error_set(error, "invalid JSON at byte %td: %s", parser.at - text.data + 1,
                     parser.problem);
}

bool lua_json_decode_path(lua_State *lua, view_t text, int first, int count, GError **error)
{
    if (!lua_json_decode(lua, text, error))
        return false;
    for (int step = first; step < first + count; step++) {
        if (lua_istable(lua, -1)) {
            lua_pushvalue(lua, step);
            lua_rawget(lua, -2);
        } else {
            lua_pushnil(lua);
        }
        lua_remove(lua, -2);
    }
    return true;
}
