/* RFC 8259, read straight onto the Lua stack. This runs for each reply, where a library would
 * allocate a parser or a tree every time, and would round or refuse long ids. */
#include "common/lua/json/decode.h"

#include "common/lua/json/keys.h"
#include "common/lua/json/token.h"
#include "common/lua/json/types.h"
#include "common/lua/json/utf8.h"

/* A double holds 15 digits, but Lua rounds to 14 when it joins a number to a string. */
enum { PRINTED_DIGITS = 14, STACK_SLOTS_FOR_A_LEVEL = 8, SHORT_STRING = 1024 };
/* An object with more members is a map, whose keys do not repeat. */
enum { MAX_REMEMBERED_MEMBERS = 128 };
enum { SMALL_TABLE = 8 };

/* What to do with a value. The grammar is written once, and the compiler makes a copy of it for
 * each of these. */
typedef enum {
    CHECK, /* only validate it */
    BUILD, /* push it */
    SEEK,  /* it is on the path: look for the next step in it */
} action_t;

typedef struct {
    json_reader_t reader;
    lua_State *lua;
    json_keys_t *keys;
    int result, array_mark, key_list, path; /* stack indices */
    int path_length, depth;
} parser_t;

/* Where to find and to leave the guesses for a table, and for the tables that are its items. */
typedef struct {
    json_guess_t *table, *item;
} guess_t;

static const guess_t NO_GUESS;

static const char *check_container(parser_t *self, const char *at);
static const char *build_container(parser_t *self, const char *at, guess_t guess);
static const char *follow_path(parser_t *self, const char *at);

static const char *fail(parser_t *self, const char *at, const char *problem)
{
    return json_fail(&self->reader, at, problem);
}

/* Not inlined, to keep its buffer out of the frames that recurse. */
G_GNUC_NO_INLINE static void push_unescaped(lua_State *lua, view_t text)
{
    char buffer[SHORT_STRING + JSON_BLOCK];
    char *out =
        text.length > SHORT_STRING ? lua_newuserdata(lua, text.length + JSON_BLOCK) : buffer;
    size_t length = json_unescape(text, out);
    lua_pushlstring(lua, out, length);
    if (out != buffer)
        lua_remove(lua, -2);
}

JSON_INLINE void push_string(lua_State *lua, json_string_t string)
{
    if (string.has_escapes)
        push_unescaped(lua, string.text);
    else
        lua_pushlstring(lua, string.text.data, string.text.length);
}

JSON_INLINE void push_number(lua_State *lua, json_number_t number)
{
    if (!number.whole)
        lua_pushnumber(lua, json_number_to_double(&number));
    else if (number.digit_count > PRINTED_DIGITS)
        json_push_big_integer(lua, number.text);
    else
        lua_pushnumber(lua, (number.text.data[0] == '-' ? -1 : 1) * (double)(int64_t)number.digits);
}

JSON_INLINE const char *parse_word(parser_t *self, const char *at, action_t action)
{
    bool null = json_has_word(&self->reader, at, "null");
    bool is_false = json_has_word(&self->reader, at, "false");
    if (!null && !is_false && !json_has_word(&self->reader, at, "true"))
        return fail(self, at, "expected a value");
    if (action == BUILD && null)
        lua_pushlightuserdata(self->lua, NULL);
    else if (action == BUILD)
        lua_pushboolean(self->lua, !is_false);
    return at + 4 + is_false;
}

/* To check or to build. */
JSON_INLINE const char *parse_value(parser_t *self, const char *at, action_t action, guess_t guess)
{
    unsigned char next;
    at = json_skip_space(&self->reader, at, &next);
    if (next == '"') {
        json_string_t string;
        if ((at = json_read_string(&self->reader, at + 1, &string)) && action == BUILD)
            push_string(self->lua, string);
        return at;
    }
    if ((next >= '0' && next <= '9') || next == '-') {
        json_number_t number;
        if ((at = json_read_number(&self->reader, at, &number)) && action == BUILD)
            push_number(self->lua, number);
        return at;
    }
    if (next == '[' || next == '{')
        return action == BUILD ? build_container(self, at, guess) : check_container(self, at);
    return parse_word(self, at, action);
}

static int step_index(const parser_t *self)
{
    return self->path + self->depth - 1;
}

static bool is_step(parser_t *self, json_string_t key, view_t step)
{
    if (!key.has_escapes)
        return view_equal(key.text, step);
    push_unescaped(self->lua, key.text);
    bool equal = lua_rawequal(self->lua, -1, step_index(self));
    lua_pop(self->lua, 1);
    return equal;
}

JSON_INLINE guess_t guess_from(json_guesses_t *guesses)
{
    return (guess_t){&guesses->value, &guesses->item};
}

/* Returns what is remembered of the key, or NULL. */
G_GNUC_NO_INLINE static json_key_t *push_unexpected_key(parser_t *self, json_string_t string,
                                                        int position, uint16_t *expected)
{
    if (string.text.length > JSON_MAX_KEY || position > MAX_REMEMBERED_MEMBERS) {
        push_string(self->lua, string);
        return NULL;
    }
    int index = json_keys_find(self->keys, string.text, self->reader.end, self->depth);
    if (index >= 0) {
        lua_rawgeti(self->lua, self->key_list, index + 1);
    } else {
        push_string(self->lua, string);
        index = json_keys_add(self->keys, string.text, self->depth, self->lua, self->key_list);
    }
    *expected = (uint16_t)index;
    return &self->keys->keys[index];
}

/* From just after the opening quote. Moves `expected` on to the guess at the next key. */
JSON_INLINE const char *build_key(parser_t *self, const char *at, int position, uint16_t **expected,
                                  guess_t *guess)
{
    json_key_t *key = &self->keys->keys[**expected];
    json_string_t string;
    if (G_LIKELY(json_key_is_at(key, at, self->reader.end))) {
        at += key->length + 1;
        lua_rawgeti(self->lua, self->key_list, **expected + 1);
    } else if ((at = json_read_string(&self->reader, at, &string))) {
        key = push_unexpected_key(self, string, position, *expected);
    }
    *expected = key ? &key->next_key : *expected;
    *guess = guess_from(key ? &key->guesses : &self->keys->others);
    return at;
}

/* These two start inside a container that is not empty, and count its entries. */
JSON_INLINE const char *parse_items(parser_t *self, const char *at, action_t action, guess_t guess,
                                    int *count)
{
    double step = action == SEEK ? lua_tonumber(self->lua, step_index(self)) : 0;
    guess.table = guess.item;
    for (unsigned char next;; at++) {
        ++*count;
        at = action == SEEK && *count == step ? follow_path(self, at)
                                              : parse_value(self, at, action, guess);
        if (!at)
            return NULL;
        if (action == BUILD)
            lua_rawseti(self->lua, -2, *count);
        at = json_skip_space(&self->reader, at, &next);
        if (next != ',')
            return next == ']' ? at + 1 : fail(self, at, "expected , or ]");
    }
}

JSON_INLINE const char *parse_members(parser_t *self, const char *at, action_t action,
                                      guess_t guess, int *count)
{
    uint16_t *expected = action == BUILD ? &guess.table->first_key : NULL;
    view_t step = {0};
    if (action == SEEK)
        step.data = lua_tolstring(self->lua, step_index(self), &step.length);
    for (unsigned char next;; at++) {
        ++*count;
        json_string_t key;
        at = json_skip_space(&self->reader, at, &next);
        if (next != '"')
            return fail(self, at, "expected a key in double quotes");
        at = action == BUILD ? build_key(self, at + 1, *count, &expected, &guess)
                             : json_read_string(&self->reader, at + 1, &key);
        if (!at)
            return NULL;
        at = json_skip_space(&self->reader, at, &next);
        if (next != ':')
            return fail(self, at, "expected :");
        at = action == SEEK && is_step(self, key, step) ? follow_path(self, at + 1)
                                                        : parse_value(self, at + 1, action, guess);
        if (!at)
            return NULL;
        if (action == BUILD)
            lua_rawset(self->lua, -3);
        at = json_skip_space(&self->reader, at, &next);
        if (next != ',')
            return next == '}' ? at + 1 : fail(self, at, "expected , or }");
    }
}

static void push_table(parser_t *self, bool is_list, int size)
{
    lua_createtable(self->lua, is_list ? size : 0, is_list ? 0 : size);
    if (is_list) {
        lua_pushvalue(self->lua, self->array_mark);
        lua_setmetatable(self->lua, -2);
    }
}

/* Growing a table costs more than a few spare slots do. A large size is used once, and only if the
 * text has room for it, so wrong guesses waste little. */
static int take_size(json_guess_t *guess, ptrdiff_t bytes_left)
{
    int size = guess->size;
    guess->size = MIN(size, SMALL_TABLE);
    return size > 0 && size <= bytes_left / 2 ? size : SMALL_TABLE / 2;
}

JSON_INLINE const char *parse_container(parser_t *self, const char *at, action_t action,
                                        guess_t guess)
{
    if (self->depth == JSON_MAX_DEPTH ||
        (action == BUILD && !lua_checkstack(self->lua, STACK_SLOTS_FOR_A_LEVEL)))
        return fail(self, at, "nested too deeply");
    bool is_list = *at == '[';
    unsigned char next;
    at = json_skip_space(&self->reader, at + 1, &next);
    if (next == (is_list ? ']' : '}')) {
        if (action == BUILD)
            push_table(self, is_list, 0);
        return at + 1;
    }
    if (action == BUILD)
        push_table(self, is_list, take_size(guess.table, self->reader.end - at));
    int count = 0;
    self->depth++;
    at = is_list ? parse_items(self, at, action, guess, &count)
                 : parse_members(self, at, action, guess, &count);
    self->depth--;
    if (action == BUILD)
        guess.table->size = (uint16_t)CLAMP(count, guess.table->size, UINT16_MAX);
    return at;
}

static const char *check_container(parser_t *self, const char *at)
{
    return parse_container(self, at, CHECK, NO_GUESS);
}

static const char *build_container(parser_t *self, const char *at, guess_t guess)
{
    return parse_container(self, at, BUILD, guess);
}

/* For a value that the path leads to or through. */
static const char *follow_path(parser_t *self, const char *at)
{
    if (self->depth == self->path_length) {
        if ((at = parse_value(self, at, BUILD, guess_from(&self->keys->root))))
            lua_replace(self->lua, self->result);
        return at;
    }
    /* The last of repeated keys wins, even if the path goes no further in it. */
    lua_pushnil(self->lua);
    lua_replace(self->lua, self->result);
    unsigned char next;
    at = json_skip_space(&self->reader, at, &next);
    if (next == (lua_type(self->lua, self->path + self->depth) == LUA_TSTRING ? '{' : '['))
        return parse_container(self, at, SEEK, NO_GUESS);
    return parse_value(self, at, CHECK, NO_GUESS);
}

static bool parse_text(parser_t *self, view_t text)
{
    /* One pass for UTF-8 spares each string its own. The reader stops where that finds a fault. */
    const char *at = text.data, *end = at + text.length;
    self->reader.end = end;
    if (!json_is_utf8(text)) {
        const char *valid = at;
        while (!g_utf8_validate_len(valid, (size_t)(end - valid), &self->reader.end) &&
               *self->reader.end == '\0')
            valid = self->reader.end + 1;
    }
    if (json_has_word(&self->reader, at, "\xef\xbb\xbf"))
        at += 3;
    if (!(at = follow_path(self, at)))
        return false;
    unsigned char next;
    at = json_skip_space(&self->reader, at, &next);
    return at == end || fail(self, at, "more text follows the value");
}

bool lua_json_decode_path(lua_State *lua, view_t text, int first, int count, GError **error)
{
    if (text.length == 0)
        return error_set(error, "invalid JSON: the text is empty");
    int top = lua_gettop(lua);
    parser_t parser = {.lua = lua,
                       .result = top + 1,
                       .array_mark = top + 2,
                       .key_list = top + 3,
                       .path = first,
                       .path_length = count};
    lua_pushnil(lua);
    json_push_array_mark(lua);
    parser.keys = json_keys_push_list(lua);
    bool parsed = parse_text(&parser, text);
    lua_settop(lua, top + parsed);
    if (parsed)
        return true;
    size_t offset = (size_t)(parser.reader.problem_at - text.data);
    if (offset == text.length)
        return error_set(error, "invalid JSON: the text ends too soon");
    return error_set(error, "invalid JSON at byte %zu: %s", offset + 1, parser.reader.problem);
}

bool lua_json_decode(lua_State *lua, view_t text, GError **error)
{
    return lua_json_decode_path(lua, text, 0, 0, error);
}
