#include "common/lua/json/encode.h"

#include <math.h>

#include "common/base/text.h"
#include "common/lua/json/types.h"

/* The text is outside the sandbox's memory limit, and tables that share parts can blow it up. */
enum { MAX_MEGABYTES = 256 };
enum { FEW_KEYS = 32, STACK_SLOTS_FOR_A_LEVEL = 6, MAX_PATH_LENGTH = 120 };

typedef struct {
    lua_State *lua;
    GString *out;
    const void **ancestors;
    int depth;
    char *problem;
    GString *path; /* to the problem, built on the way back up */
} encoder_t;

static bool encode_value(encoder_t *self);

/* Takes over `problem`. */
static bool fail_with(encoder_t *self, char *problem)
{
    self->problem = problem;
    self->path = g_string_new(NULL);
    return false;
}

static bool fail(encoder_t *self, const char *problem)
{
    return fail_with(self, g_strdup(problem));
}

static void append_integer(GString *out, int64_t number)
{
    char text[24];
    char *at = text + sizeof text;
    uint64_t rest = (uint64_t)llabs(number);
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    g_string_append_len(out, at, text + sizeof text - at);
}

static bool encode_number(encoder_t *self, double number)
{
    static const char *const FORMATS[] = {"%.15g", "%.16g", "%.17g"};
    if (!isfinite(number))
        return fail(self, isnan(number) ? "NaN" : "infinity");
    if (fabs(number) < 0x1p63 && number == (double)(int64_t)number) {
        append_integer(self->out, (int64_t)number);
        return true;
    }
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, FORMATS[i], number), NULL) == number)
            break;
    }
    g_string_append(self->out, text);
    return true;
}

static void append_escape(GString *out, char c)
{
    static const char SPECIAL[] = "\"\\\b\f\n\r\t";
    static const char LETTERS[] = "\"\\bfnrt";
    const char *special = memchr(SPECIAL, c, sizeof SPECIAL - 1);
    g_string_append_c(out, '\\');
    if (special)
        g_string_append_c(out, LETTERS[special - SPECIAL]);
    else
        g_string_append_printf(out, "u%04x", (unsigned)c);
}

static bool encode_string(encoder_t *self, view_t text)
{
    g_string_append_c(self->out, '"');
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        const char *start = at;
        unsigned char seen = 0;
        for (; at < end && (unsigned char)*at >= ' ' && *at != '"' && *at != '\\'; at++)
            seen |= (unsigned char)*at;
        if (seen >= 0x80 && !g_utf8_validate_len(start, (gsize)(at - start), NULL))
            return fail(self, "a string that is not UTF-8");
        g_string_append_len(self->out, start, at - start);
        if (at < end)
            append_escape(self->out, *at++);
    }
    g_string_append_c(self->out, '"');
    return true;
}

static view_t string_at(lua_State *lua, int index)
{
    view_t text = {0};
    text.data = lua_tolstring(lua, index, &text.length);
    return text;
}

static bool encode_array(encoder_t *self, size_t count)
{
    g_string_append_c(self->out, '[');
    for (size_t i = 1; i <= count; i++) {
        if (i > 1)
            g_string_append_c(self->out, ',');
        lua_rawgeti(self->lua, -1, (int)i);
        if (lua_isnil(self->lua, -1))
            return fail(self, "a table with gaps in its numbering (fill them with "
                              "throng.json.null, or use strings as keys)");
        if (!encode_value(self)) {
            g_autofree char *step = g_strdup_printf("[%zu]", i);
            g_string_prepend(self->path, step);
            return false;
        }
        lua_pop(self->lua, 1);
    }
    g_string_append_c(self->out, ']');
    return true;
}

static int compare_keys(const void *left, const void *right)
{
    const view_t *a = left;
    const view_t *b = right;
    int order = memcmp(a->data, b->data, MIN(a->length, b->length));
    return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
}

static bool encode_member(encoder_t *self, view_t key)
{
    if (!encode_string(self, key))
        return false;
    g_string_append_c(self->out, ':');
    lua_pushlstring(self->lua, key.data, key.length);
    lua_rawget(self->lua, -2);
    if (!encode_value(self)) {
        g_autofree char *step = text_printable(key);
        g_string_prepend_c(g_string_prepend(self->path, step), '.');
        return false;
    }
    lua_pop(self->lua, 1);
    return true;
}

/* Sorted, because the order of a Lua table changes from run to run and signatures must not. */
static bool encode_object(encoder_t *self, size_t count)
{
    view_t few[FEW_KEYS];
    g_autofree view_t *many = count > FEW_KEYS ? g_new(view_t, count) : NULL;
    view_t *keys = many ? many : few;
    size_t found = 0;
    for (lua_pushnil(self->lua); lua_next(self->lua, -2); lua_pop(self->lua, 1))
        keys[found++] = string_at(self->lua, -2);
    qsort(keys, found, sizeof *keys, compare_keys);

    g_string_append_c(self->out, '{');
    for (size_t i = 0; i < found; i++) {
        if (i > 0)
            g_string_append_c(self->out, ',');
        if (!encode_member(self, keys[i]))
            return false;
    }
    g_string_append_c(self->out, '}');
    return true;
}

static bool is_marked_as_array(lua_State *lua)
{
    if (!lua_getmetatable(lua, -1))
        return false;
    json_push_array_mark(lua);
    bool marked = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return marked;
}

static bool encode_entries(encoder_t *self)
{
    size_t named = 0;
    size_t numbered = 0;
    for (lua_pushnil(self->lua); lua_next(self->lua, -2); lua_pop(self->lua, 1)) {
        int type = lua_type(self->lua, -2);
        if (type != LUA_TSTRING && type != LUA_TNUMBER)
            return fail_with(self, g_strdup_printf("a %s as a key", lua_typename(self->lua, type)));
        named += type == LUA_TSTRING;
        numbered += type == LUA_TNUMBER;
    }
    if (numbered == 0 && !is_marked_as_array(self->lua))
        return encode_object(self, named);
    return named == 0 ? encode_array(self, numbered)
                      : fail(self, "a list that also has named keys");
}

static bool encode_table(encoder_t *self)
{
    const void *table = lua_topointer(self->lua, -1);
    for (int i = 0; i < self->depth; i++) {
        if (self->ancestors[i] == table)
            return fail(self, "a table that contains itself");
    }
    if (self->depth == JSON_MAX_DEPTH || !lua_checkstack(self->lua, STACK_SLOTS_FOR_A_LEVEL))
        return fail_with(self, g_strdup_printf("tables nested over %d deep", JSON_MAX_DEPTH));
    self->ancestors[self->depth++] = table;
    bool encoded = encode_entries(self);
    self->depth--;
    return encoded;
}

static view_t literal_text(lua_State *lua, int type)
{
    if (type == LUA_TBOOLEAN)
        return view_of(lua_toboolean(lua, -1) ? "true" : "false");
    if (type == LUA_TNIL || (type == LUA_TLIGHTUSERDATA && !lua_touserdata(lua, -1)))
        return view_of("null");
    return json_big_integer_digits(lua, -1);
}

/* Encodes the value on top of the stack. Failure may leave more above it. */
static bool encode_value(encoder_t *self)
{
    if (self->out->len > (size_t)MAX_MEGABYTES * 1000 * 1000)
        return fail_with(self, g_strdup_printf("more than %d MB", MAX_MEGABYTES));
    int type = lua_type(self->lua, -1);
    if (type == LUA_TSTRING)
        return encode_string(self, string_at(self->lua, -1));
    if (type == LUA_TNUMBER)
        return encode_number(self, lua_tonumber(self->lua, -1));
    if (type == LUA_TTABLE)
        return encode_table(self);
    view_t text = literal_text(self->lua, type);
    if (!text.data)
        return fail_with(self, g_strdup_printf("a %s", lua_typename(self->lua, type)));
    g_string_append_len(self->out, text.data, (gssize)text.length);
    return true;
}

static void report(const encoder_t *self, GError **error)
{
    const char *path = self->path->str + (self->path->str[0] == '.');
    if (*path && self->path->len <= MAX_PATH_LENGTH)
        error_set(error, "JSON cannot hold %s, found at %s", self->problem, path);
    else
        error_set(error, "JSON cannot hold %s", self->problem);
}

bool lua_json_encode(lua_State *lua, int index, GString *out, GError **error)
{
    const void *ancestors[JSON_MAX_DEPTH];
    encoder_t encoder = {.lua = lua, .out = out, .ancestors = ancestors};
    size_t length = out->len;
    int top = lua_gettop(lua);
    lua_pushvalue(lua, index);
    bool encoded = encode_value(&encoder);
    lua_settop(lua, top);
    if (encoded)
        return true;
    report(&encoder, error);
    g_free(encoder.problem);
    g_string_free(encoder.path, TRUE);
    g_string_truncate(out, length);
    return false;
}
