#include "common/lua/json/encode.h"

#include <math.h>

#include "common/base/text.h"
#include "common/lua/json/number.h"
#include "common/lua/json/shape.h"
#include "common/lua/json/types.h"
#include "common/lua/json/writer.h"

/* The text is outside the sandbox's memory limit, and tables that share parts can blow it up. */
enum { MAX_MEGABYTES = 256 };
enum { FEW_KEYS = 64, SPARE_STACK_SLOTS = 6, STACK_STEP = 16, MAX_PATH_LENGTH = 120 };
/* Members wait on the Lua stack, which saves looking them up, until it is this high. */
enum { MAX_STACK = 512 };

typedef struct {
    lua_State *lua;
    json_writer_t out;
    int top, room; /* of the stack: its height, and the height that it is known to allow */
    view_t *keys;  /* of the table being read: `few_keys`, until one has more */
    view_t *few_keys;
    size_t key_capacity;
    json_shapes_t shapes;
    const void **ancestors;
    int depth;
    char *problem;
    GString *path; /* to the problem, built on the way back up */
} encoder_t;

static bool encode_table(encoder_t *self, int table);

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

JSON_INLINE bool write_text(encoder_t *self, const char *text)
{
    json_write(&self->out, view_of(text));
    return true;
}

static bool encode_number(encoder_t *self, double number)
{
    if (!isfinite(number))
        return fail(self, isnan(number) ? "NaN" : "infinity");
    self->out.at = json_number_write(json_writer_reserve(&self->out, JSON_NUMBER_SPACE), number);
    return true;
}

static bool encode_string(encoder_t *self, view_t text)
{
    return json_write_string(&self->out, text) || fail(self, "a string that is not UTF-8");
}

static view_t string_at(lua_State *lua, int index)
{
    size_t length;
    const char *data = lua_tolstring(lua, index, &length);
    return (view_t){data, length};
}

/* Failure may leave more on the stack. */
JSON_INLINE bool encode_value(encoder_t *self, int index, int type)
{
    if (json_writer_length(&self->out) > (size_t)MAX_MEGABYTES * 1000 * 1000)
        return fail_with(self, g_strdup_printf("more than %d MB", MAX_MEGABYTES));
    if (type == LUA_TSTRING)
        return encode_string(self, string_at(self->lua, index));
    if (type == LUA_TNUMBER)
        return encode_number(self, lua_tonumber(self->lua, index));
    if (type == LUA_TTABLE)
        return encode_table(self, index);
    if (type == LUA_TBOOLEAN)
        return lua_toboolean(self->lua, index) ? write_text(self, "true")
                                               : write_text(self, "false");
    if (type == LUA_TNIL || (type == LUA_TLIGHTUSERDATA && !lua_touserdata(self->lua, index)))
        return write_text(self, "null");
    view_t digits = json_big_integer_digits(self->lua, index);
    if (!digits.data)
        return fail_with(self, g_strdup_printf("a %s", lua_typename(self->lua, type)));
    json_write(&self->out, digits);
    return true;
}

static bool encode_array(encoder_t *self, int table, size_t count)
{
    int item = ++self->top;
    write_text(self, "[");
    for (size_t i = 1; i <= count; i++) {
        if (i > 1)
            write_text(self, ",");
        lua_rawgeti(self->lua, table, (int)i);
        int type = lua_type(self->lua, item);
        if (type == LUA_TNIL)
            return fail(self, "a table with gaps in its numbering (fill them with "
                              "throng.json.null, or use strings as keys)");
        if (!encode_value(self, item, type)) {
            g_autofree char *step = g_strdup_printf("[%zu]", i);
            g_string_prepend(self->path, step);
            return false;
        }
        lua_pop(self->lua, 1);
    }
    return write_text(self, "]");
}

static bool encode_key(encoder_t *self, json_member_t *member)
{
    if (member->length > 0) {
        json_write_again(&self->out, member->offset, member->length);
        return true;
    }
    size_t offset = json_writer_length(&self->out);
    if (!encode_string(self, member->key))
        return false;
    write_text(self, ":");
    member->offset = (uint32_t)offset;
    member->length = (uint32_t)(json_writer_length(&self->out) - offset);
    return true;
}

/* The keys and values that wait on the stack are those above `base`. */
static bool encode_member(encoder_t *self, int table, int base, json_member_t *member)
{
    if (!encode_key(self, member))
        return false;
    int top = self->top, value = base + 2 * ((int)member->position + 1);
    if (value > top) {
        lua_pushlstring(self->lua, member->key.data, member->key.length);
        lua_rawget(self->lua, table);
        value = ++self->top;
    }
    if (!encode_value(self, value, lua_type(self->lua, value))) {
        g_autofree char *step = text_printable(member->key);
        g_string_prepend_c(g_string_prepend(self->path, step), '.');
        return false;
    }
    if (value > top)
        lua_settop(self->lua, self->top = top);
    return true;
}

/* Sorted, because the order of a Lua table changes from run to run and signatures must not. */
static bool encode_object(encoder_t *self, int table, int base, size_t count)
{
    json_shape_t *shape = json_shapes_take(&self->shapes, self->keys, count);
    bool encoded = write_text(self, "{");
    for (size_t i = 0; i < count && encoded; i++) {
        if (i > 0)
            write_text(self, ",");
        encoded = encode_member(self, table, base, &shape->members[i]);
    }
    json_shapes_give_back(&self->shapes, shape);
    return encoded && write_text(self, "}");
}

static bool has_spare_stack(encoder_t *self)
{
    if (self->top + SPARE_STACK_SLOTS > self->room && lua_checkstack(self->lua, STACK_STEP))
        self->room = lua_gettop(self->lua) + STACK_STEP;
    return self->top + SPARE_STACK_SLOTS <= self->room;
}

static void grow_keys(encoder_t *self)
{
    if (self->keys == self->few_keys)
        self->keys = g_memdup2(self->keys, self->key_capacity * sizeof *self->keys);
    self->key_capacity *= 4;
    self->keys = g_renew(view_t, self->keys, self->key_capacity);
}

/* Takes the key and value from lua_next, and leaves the key on top for its next call. */
static void add_member(encoder_t *self, size_t position)
{
    if (position == self->key_capacity)
        grow_keys(self);
    view_t *key = &self->keys[position];
    key->data = lua_tolstring(self->lua, -2, &key->length);
    if (self->top < MAX_STACK && has_spare_stack(self)) {
        self->top += 2;
        lua_pushvalue(self->lua, -2);
    } else {
        lua_pop(self->lua, 1);
    }
}

static bool is_marked_as_array(lua_State *lua, int table)
{
    if (!lua_getmetatable(lua, table))
        return false;
    json_push_array_mark(lua);
    bool marked = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return marked;
}

static bool encode_entries(encoder_t *self, int table)
{
    int base = self->top;
    size_t named = 0;
    size_t numbered = 0;
    for (lua_pushnil(self->lua); lua_next(self->lua, table);) {
        int type = lua_type(self->lua, -2);
        if (type == LUA_TSTRING) {
            add_member(self, named++);
        } else if (type == LUA_TNUMBER) {
            numbered++;
            lua_pop(self->lua, 1);
        } else {
            return fail_with(self, g_strdup_printf("a %s as a key", lua_typename(self->lua, type)));
        }
    }
    if (numbered == 0 && !is_marked_as_array(self->lua, table))
        return encode_object(self, table, base, named);
    return named == 0 ? encode_array(self, table, numbered)
                      : fail(self, "a list that also has named keys");
}

static bool encode_table(encoder_t *self, int table)
{
    const void *address = lua_topointer(self->lua, table);
    for (int i = 0; i < self->depth; i++) {
        if (self->ancestors[i] == address)
            return fail(self, "a table that contains itself");
    }
    if (self->depth == JSON_MAX_DEPTH || !has_spare_stack(self))
        return fail_with(self, g_strdup_printf("tables nested over %d deep", JSON_MAX_DEPTH));
    int top = self->top;
    self->ancestors[self->depth++] = address;
    bool encoded = encode_entries(self, table);
    self->depth--;
    lua_settop(self->lua, self->top = top);
    return encoded;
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
    view_t keys[FEW_KEYS];
    size_t length = out->len;
    int top = lua_gettop(lua);
    encoder_t encoder = {.lua = lua,
                         .out = json_writer_begin(out),
                         .top = top + 1,
                         .keys = keys,
                         .few_keys = keys,
                         .key_capacity = FEW_KEYS,
                         .ancestors = ancestors};
    lua_pushvalue(lua, index);
    bool encoded = encode_value(&encoder, top + 1, lua_type(lua, -1));
    lua_settop(lua, top);
    json_writer_end(&encoder.out);
    json_shapes_clear(&encoder.shapes);
    if (encoder.keys != keys)
        g_free(encoder.keys);
    if (encoded)
        return true;
    report(&encoder, error);
    g_free(encoder.problem);
    g_string_free(encoder.path, TRUE);
    g_string_truncate(out, length);
    return false;
}
