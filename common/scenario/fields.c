#include "common/scenario/fields.h"

#include <lauxlib.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/base/units.h"

#define MAX_NUMBER 1e9

enum { SHOWN_BYTES = 60, MAX_TEXTS = 100000 };

fields_t fields_inside(const fields_t *parent, const char *noun, ...)
{
    va_list arguments;
    va_start(arguments, noun);
    g_autofree char *text = g_strdup_vprintf(noun, arguments);
    va_end(arguments);
    fields_t self = *parent;
    self.table = lua_gettop(self.lua);
    if (*self.subject)
        g_strlcat(self.subject, ", ", sizeof self.subject);
    g_strlcat(self.subject, text, sizeof self.subject);
    return self;
}

bool fields_fail(const fields_t *self, const char *format, ...)
{
    if (!fields_ok(self))
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(view_of(cause));
    return error_set(self->error, "%s: %s%s%s", self->where, self->subject,
                     *self->subject ? ": " : "", printable);
}

static char *describe(lua_State *lua, int index)
{
    size_t length;
    switch (lua_type(lua, index)) {
    case LUA_TNIL:
        return g_strdup("nil");
    case LUA_TBOOLEAN:
        return g_strdup(lua_toboolean(lua, index) ? "true" : "false");
    case LUA_TNUMBER:
        return isnan(lua_tonumber(lua, index)) ? g_strdup("NaN")
                                               : g_strdup_printf("%.14g", lua_tonumber(lua, index));
    case LUA_TSTRING: {
        const char *text = lua_tolstring(lua, index, &length);
        return length > SHOWN_BYTES ? g_strdup_printf("a string of %zu bytes", length)
                                    : text_lua_literal((view_t){text, length});
    }
    default:
        return g_strdup_printf("a %s", luaL_typename(lua, index));
    }
}

bool fields_reject(const fields_t *self, const char *key, const char *expected)
{
    g_autofree char *actual = describe(self->lua, -1);
    return fields_fail(self, "%s must be %s, not %s", key, expected, actual);
}

char *fields_suggest(const char *word, const char *const *known)
{
    const char *nearest = text_nearest(word, known);
    return nearest ? g_strdup_printf("; did you mean \"%s\"?", nearest) : g_strdup("");
}

static bool is_position(lua_State *lua, int index, size_t count)
{
    double number = lua_type(lua, index) == LUA_TNUMBER ? lua_tonumber(lua, index) : 0;
    return number >= 1 && number <= (double)count && number == floor(number);
}

/* The key is on top of the stack, under its value. */
static void check_key(const fields_t *self, const char *const *keys)
{
    bool named = lua_type(self->lua, -2) == LUA_TSTRING;
    const char *key = named ? lua_tostring(self->lua, -2) : "";
    if (g_strv_contains(keys, key))
        return;
    g_autofree char *shown = describe(self->lua, named ? -2 : -1);
    g_autofree char *all = g_strjoinv(", ", (char **)keys);
    g_autofree char *suggestion = fields_suggest(key, keys);
    if (!named)
        fields_fail(self, "%s has no key; the keys are %s", shown, all);
    else if (*suggestion)
        fields_fail(self, "unknown key %s%s", shown, suggestion);
    else
        fields_fail(self, "unknown key %s; the keys are %s", shown, all);
}

bool fields_allow(const fields_t *self, const char *const *keys, size_t items)
{
    if (!lua_istable(self->lua, self->table)) {
        g_autofree char *actual = describe(self->lua, self->table);
        return fields_fail(self, "expected a table, not %s", actual);
    }
    for (lua_pushnil(self->lua); lua_next(self->lua, self->table); lua_pop(self->lua, 1))
        if (fields_ok(self) && !is_position(self->lua, -2, items))
            check_key(self, keys);
    return fields_ok(self);
}

bool fields_push(const fields_t *self, const char *key)
{
    if (!fields_ok(self) || !lua_istable(self->lua, self->table))
        return false;
    lua_getfield(self->lua, self->table, key);
    if (!lua_isnil(self->lua, -1))
        return true;
    lua_pop(self->lua, 1);
    return false;
}

bool fields_has(const fields_t *self, const char *key)
{
    if (!fields_push(self, key))
        return false;
    lua_pop(self->lua, 1);
    return true;
}

void fields_exclude(const fields_t *self, const char *key, const char *other)
{
    if (fields_has(self, key) && fields_has(self, other))
        fields_fail(self, "both %s and %s are set; keep one", key, other);
}

/* The length of the list on top of the stack. A nil in it would silently hide what follows. */
static size_t measure_list(const fields_t *self, const char *key, size_t most)
{
    lua_State *lua = self->lua;
    if (!lua_istable(lua, -1))
        return fields_reject(self, key, "a list in braces");
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        count++;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (lua_type(lua, -2) == LUA_TSTRING)
            fields_fail(self, "%s must be a list, { A, B }, but it has the key \"%s\"", key,
                        lua_tostring(lua, -2));
        else if (!is_position(lua, -2, count))
            fields_fail(self, "%s must be a list with no nil in it", key);
    }
    if (count > most)
        fields_fail(self, "%s has %s entries; the limit is %s", key,
                    units_count((int64_t)count).text, units_count((int64_t)most).text);
    return fields_ok(self) ? count : 0;
}

size_t fields_push_list(const fields_t *self, const char *key, size_t most)
{
    if (!fields_push(self, key))
        return 0;
    size_t count = measure_list(self, key, most);
    if (count == 0) {
        fields_fail(self, "%s is empty", key);
        lua_pop(self->lua, 1);
    }
    return count;
}

bool fields_boolean(const fields_t *self, const char *key, bool fallback)
{
    if (!fields_push(self, key))
        return fallback;
    if (!lua_isboolean(self->lua, -1))
        fields_reject(self, key, "true or false");
    bool value = lua_toboolean(self->lua, -1);
    lua_pop(self->lua, 1);
    return value;
}

/* The number on top of the stack; NaN, which is within no range, for anything else. */
static double top_number(const fields_t *self, const char *key)
{
    if (lua_type(self->lua, -1) == LUA_TNUMBER)
        return lua_tonumber(self->lua, -1);
    if (lua_isnumber(self->lua, -1))
        fields_fail(self, "%s must be a number, not a string; convert it with tonumber()", key);
    return NAN;
}

int64_t fields_integer(const fields_t *self, const char *key, int64_t min, int64_t max,
                       int64_t fallback)
{
    if (!fields_push(self, key))
        return fallback;
    double value = top_number(self, key);
    if (!(value >= (double)min && value <= (double)max && value == floor(value))) {
        g_autofree char *expected = g_strdup_printf("a whole number from %s to %s",
                                                    units_count(min).text, units_count(max).text);
        fields_reject(self, key, expected);
    }
    lua_pop(self->lua, 1);
    return fields_ok(self) ? (int64_t)value : fallback;
}

double fields_positive(const fields_t *self, const char *key, double fallback)
{
    if (!fields_push(self, key))
        return fallback;
    double value = top_number(self, key);
    if (!(value >= 1 / MAX_NUMBER && value <= MAX_NUMBER))
        fields_reject(self, key, "a number above 0, up to a billion");
    lua_pop(self->lua, 1);
    return fields_ok(self) ? value : fallback;
}

double fields_rate(const fields_t *self, const char *key, double fallback)
{
    if (!fields_push(self, key))
        return fallback;
    double value = NAN;
    if (lua_type(self->lua, -1) != LUA_TSTRING)
        value = top_number(self, key);
    else if (!units_parse_rate(lua_tostring(self->lua, -1), &value, NULL))
        value = NAN;
    if (!(value == 0 || (value >= 1 / MAX_NUMBER && value <= MAX_NUMBER)))
        fields_reject(self, key, "a rate such as 50, \"50/s\" or \"3000/m\", up to a billion");
    lua_pop(self->lua, 1);
    return fields_ok(self) ? value : fallback;
}

int fields_choice(const fields_t *self, const char *key, const char *const *choices, int fallback)
{
    if (!fields_push(self, key))
        return fallback;
    g_autofree char *actual = describe(self->lua, -1);
    g_autofree char *word = g_strdup(lua_tostring(self->lua, -1));
    lua_pop(self->lua, 1);
    for (int i = 0; choices[i]; i++)
        if (g_strcmp0(word, choices[i]) == 0)
            return i;
    g_autofree char *all = g_strjoinv("\", \"", (char **)choices);
    g_autofree char *suggestion = fields_suggest(word ? word : "", choices);
    fields_fail(self, "%s must be one of \"%s\", not %s%s", key, all, actual, suggestion);
    return fallback;
}

usec_t fields_pop_duration(const fields_t *self, const char *key)
{
    double seconds = NAN;
    usec_t parsed;
    if (lua_type(self->lua, -1) == LUA_TNUMBER)
        seconds = lua_tonumber(self->lua, -1);
    else if (lua_isstring(self->lua, -1) && lua_tostring(self->lua, -1)[0] == '-')
        seconds = -1;
    else if (lua_isstring(self->lua, -1) &&
             units_parse_duration(lua_tostring(self->lua, -1), &parsed, NULL))
        seconds = clock_seconds(parsed);

    if (isnan(seconds))
        fields_reject(self, key, "seconds or a duration such as \"250ms\" or \"1h30m\"");
    else if (seconds < 0)
        fields_fail(self, "%s cannot be negative", key);
    else if (seconds > clock_seconds(FIELDS_MAX_DURATION))
        fields_reject(self, key, "at most a year");
    lua_pop(self->lua, 1);
    return fields_ok(self) ? llround(seconds * SECOND) : 0;
}

usec_t fields_duration(const fields_t *self, const char *key, usec_t fallback)
{
    return fields_push(self, key) ? fields_pop_duration(self, key) : fallback;
}

usec_t fields_period(const fields_t *self, const char *key, usec_t fallback)
{
    if (!fields_push(self, key))
        return fallback;
    usec_t period = fields_pop_duration(self, key);
    if (period == 0)
        fields_fail(self, "%s must be longer than zero", key);
    return period;
}

int fields_function(const fields_t *self, const char *key)
{
    if (!fields_push(self, key))
        return 0;
    if (lua_isfunction(self->lua, -1))
        return luaL_ref(self->lua, LUA_REGISTRYINDEX);
    fields_reject(self, key, "a function");
    lua_pop(self->lua, 1);
    return 0;
}

char *fields_pop_text(const fields_t *self, const char *key)
{
    size_t length = 0;
    const char *text =
        lua_type(self->lua, -1) == LUA_TSTRING ? lua_tolstring(self->lua, -1, &length) : NULL;
    if (!text || strlen(text) != length)
        fields_reject(self, key, text ? "text" : "a string");
    else if (length == 0)
        fields_fail(self, "%s is empty", key);
    char *copy = fields_ok(self) ? g_strdup(text) : NULL;
    lua_pop(self->lua, 1);
    return copy;
}

char *fields_text(const fields_t *self, const char *key)
{
    return fields_push(self, key) ? fields_pop_text(self, key) : NULL;
}

char **fields_pop_texts(const fields_t *self, const char *key)
{
    bool lone = lua_type(self->lua, -1) == LUA_TSTRING;
    size_t count = lone ? 1 : measure_list(self, key, MAX_TEXTS);
    g_autofree char *entry = g_strdup_printf("an entry of %s", key);
    char **texts = g_new0(char *, count + 1);
    for (size_t i = 0; i < count && fields_ok(self); i++) {
        if (lone)
            lua_pushvalue(self->lua, -1);
        else
            lua_rawgeti(self->lua, -1, (int)i + 1);
        texts[i] = fields_pop_text(self, lone ? key : entry);
    }
    lua_pop(self->lua, 1);
    return texts;
}

char **fields_texts(const fields_t *self, const char *key)
{
    return fields_push(self, key) ? fields_pop_texts(self, key) : NULL;
}

char *fields_pop_name(const fields_t *self)
{
    g_autofree char *name = fields_pop_text(self, "name");
    if (!name)
        return NULL;
    g_autofree char *printable = text_escaped(view_of(name));
    if (strlen(name) > FIELDS_MAX_NAME)
        fields_fail(self, "name is longer than %d bytes", FIELDS_MAX_NAME);
    else if (!g_str_equal(name, printable))
        fields_fail(self, "name \"%s\" must be printable UTF-8", name);
    return fields_ok(self) ? g_steal_pointer(&name) : NULL;
}

char *fields_name(const fields_t *self, const char *fallback)
{
    if (fields_push(self, "name"))
        return fields_pop_name(self);
    if (!fallback)
        fields_fail(self, "name is missing");
    return fields_ok(self) ? g_strdup(fallback) : NULL;
}

static char *place_of_function(const fields_t *class)
{
    lua_Debug function;
    lua_getinfo(class->lua, ">S", &function);
    const char *colon = strrchr(class->where, ':');
    g_autofree char *file = g_strndup(class->where, colon ? (size_t)(colon - class->where) : 0);
    if (colon && g_str_equal(function.source + 1, file) &&
        function.linedefined >= strtol(colon + 1, NULL, 10))
        return g_strdup_printf("%s:%d", file, function.linedefined);
    return g_strdup(class->where);
}

fields_t fields_of_entry(const fields_t *class, const char *noun, size_t index, char **where)
{
    fields_t entry = fields_inside(class, "%s %zu", noun, index + 1);
    bool placed = fields_push(&entry, "run") && lua_isfunction(entry.lua, -1);
    entry.where = *where = placed ? place_of_function(class) : g_strdup(class->where);
    lua_settop(entry.lua, entry.table);
    g_autofree char *name = fields_has(&entry, "name") ? fields_name(&entry, NULL) : NULL;
    if (name) {
        entry = fields_inside(class, "%s \"%s\"", noun, name);
        entry.where = *where;
    }
    return entry;
}
