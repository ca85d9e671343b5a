#include "worker/script/api/http/params.h"

#include <math.h>

#include "worker/script/users/binding.h"

typedef struct {
    size_t offset; /* in the body's own text */
    view_t bytes;
} lent_t;

struct params {
    GArray *lent, *parts; /* of lent_t and http_body_part_t */
    int lent_strings;     /* a reference to their list */
    GPtrArray *texts;
    GArray *names; /* of view_t */
    GString *out;
    size_t start; /* of the fields in `out` */
    char boundary[40];
};

/* Appends the value on top of the stack. `name` has no data for a part that names itself. */
typedef void append_fn(params_t *self, lua_State *lua, view_t name);

params_t *params_new(void)
{
    params_t *self = g_new0(params_t, 1);
    self->texts = g_ptr_array_new_with_free_func(g_free);
    self->lent = g_array_new(FALSE, FALSE, sizeof(lent_t));
    self->parts = g_array_new(FALSE, FALSE, sizeof(http_body_part_t));
    self->lent_strings = LUA_NOREF;
    self->names = g_array_new(FALSE, FALSE, sizeof(view_t));
    return self;
}

void params_destroy(params_t **self)
{
    params_t *params = g_steal_pointer(self);
    if (!params)
        return;
    g_ptr_array_unref(params->texts);
    g_array_unref(params->names);
    g_array_unref(params->lent);
    g_array_unref(params->parts);
    g_free(params);
}

int params_take_lent(params_t *self)
{
    int reference = self->lent_strings;
    self->lent_strings = LUA_NOREF;
    return reference;
}

void params_forget(params_t *self, lua_State *lua)
{
    if (self->lent->len > 0)
        g_array_set_size(self->lent, 0);
    if (self->lent_strings != LUA_NOREF)
        luaL_unref(lua, LUA_REGISTRYINDEX, params_take_lent(self));
    if (self->texts->len > 0)
        g_ptr_array_set_size(self->texts, 0);
}

static view_t keep(params_t *self, char *text)
{
    g_ptr_array_add(self->texts, text);
    return view_of(text);
}

view_t params_join(params_t *self, const char *prefix, view_t text)
{
    return keep(self, g_strconcat(prefix, text.data, NULL));
}

view_t params_text(params_t *self, lua_State *lua, int index, const char *what)
{
    int type = lua_type(lua, index);
    if (type == LUA_TSTRING)
        return binding_view(lua, index);
    if (type == LUA_TBOOLEAN)
        return view_of(lua_toboolean(lua, index) ? "true" : "false");
    /* Lua itself would write a long id with an exponent. */
    double number = lua_tonumber(lua, index);
    if (type == LUA_TNUMBER && number == floor(number) && fabs(number) < 0x1p63)
        return keep(self, g_strdup_printf("%" G_GINT64_FORMAT, (gint64)number));
    if (type == LUA_TNUMBER)
        lua_pushvalue(lua, index);
    else if (type != LUA_TUSERDATA || !luaL_callmeta(lua, index, "__tostring"))
        binding_raise_type(lua, index, what, "a string, number or boolean");
    view_t text = keep(self, g_strdup(lua_isstring(lua, -1) ? lua_tostring(lua, -1) : ""));
    lua_pop(lua, 1);
    return text;
}

/* Appends the value on top of the stack, or each item if it is a list, and pops it. */
static void append_each(params_t *self, lua_State *lua, view_t name, append_fn *append)
{
    int value = lua_gettop(lua);
    int count = lua_istable(lua, value) ? (int)lua_objlen(lua, value) : 0;
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(lua, value, i);
        append(self, lua, name);
        lua_settop(lua, value);
    }
    lua_pushnil(lua);
    if (count == 0 && (!lua_istable(lua, value) || lua_next(lua, value))) {
        lua_settop(lua, value);
        append(self, lua, name);
    }
    lua_settop(lua, value - 1);
}

static gint compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(((const view_t *)a)->data, ((const view_t *)b)->data);
}

static void walk_by_name(params_t *self, lua_State *lua, int table, append_fn *append)
{
    g_array_set_size(self->names, 0);
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        view_t name = binding_string(lua, -2, "the name of a field");
        g_array_append_val(self->names, name);
    }
    g_array_sort(self->names, compare_names);
    for (guint i = 0; i < self->names->len; i++) {
        view_t name = g_array_index(self->names, view_t, i);
        lua_pushlstring(lua, name.data, name.length);
        lua_rawget(lua, table);
        append_each(self, lua, name, append);
    }
}

static void walk_list(params_t *self, lua_State *lua, int list, append_fn *append)
{
    int top = lua_gettop(lua), count = (int)lua_objlen(lua, list);
    for (lua_pushnil(lua); lua_next(lua, list); lua_pop(lua, 1)) {
        if (lua_type(lua, -2) != LUA_TNUMBER || !lua_istable(lua, -1))
            binding_raise(lua, "give fields by name, { a = 1 }, or as pairs, { { \"a\", 1 } }");
    }
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(lua, list, i);
        if (lua_istable(lua, -1) && lua_objlen(lua, -1) > 0) {
            lua_rawgeti(lua, top + 1, 1);
            lua_rawgeti(lua, top + 1, 2);
            append_each(self, lua, params_text(self, lua, -2, "the name of a field"), append);
        } else {
            append(self, lua, (view_t){0});
        }
        lua_settop(lua, top);
    }
}

static void walk(params_t *self, lua_State *lua, int table, GString *out, append_fn *append)
{
    self->out = out;
    self->start = out->len;
    if (lua_objlen(lua, table) > 0)
        walk_list(self, lua, table, append);
    else
        walk_by_name(self, lua, table, append);
}

static bool is_unreserved(char byte)
{
    return g_ascii_isalnum(byte) || byte == '-' || byte == '.' || byte == '_' || byte == '~';
}

static bool is_quotable(char byte)
{
    return byte != '"' && byte != '\r' && byte != '\n';
}

G_ALWAYS_INLINE static inline void append_escaped(GString *out, view_t text, bool (*is_safe)(char))
{
    static const char digits[] = "0123456789ABCDEF";
    size_t start = out->len;
    char *end = g_string_set_size(out, start + 3 * text.length)->str + start;
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (is_safe((char)byte))
            *end++ = (char)byte;
        else
            end = mempcpy(end, (char[]){'%', digits[byte / 16], digits[byte % 16]}, 3);
    }
    *end = '\0';
    out->len = (size_t)(end - out->str);
}

static void append_pair(params_t *self, lua_State *lua, view_t name)
{
    if (!name.data)
        binding_raise(lua, "a field in a list must be a pair, { name, value }");
    if (self->out->len > self->start)
        g_string_append_c(self->out, '&');
    append_escaped(self->out, name, is_unreserved);
    g_string_append_c(self->out, '=');
    append_escaped(self->out, params_text(self, lua, -1, name.data), is_unreserved);
}

void params_append_encoded(params_t *self, lua_State *lua, int index, const char *what,
                           GString *out)
{
    if (lua_type(lua, index) == LUA_TSTRING)
        g_string_append_len(out, lua_tostring(lua, index), (gssize)lua_objlen(lua, index));
    else if (lua_istable(lua, index))
        walk(self, lua, index, out, append_pair);
    else
        binding_raise_type(lua, index, what, "a table or a string");
}

/* If the string on top of the stack came from throng.file, the file's name without its folder. */
static view_t find_filename(lua_State *lua)
{
    int value = lua_gettop(lua);
    const char *path = NULL;
    luaL_findtable(lua, LUA_REGISTRYINDEX, SCENARIO_FILES, 0);
    if (lua_type(lua, value) == LUA_TSTRING && lua_objlen(lua, value) > 0) {
        lua_pushvalue(lua, value);
        lua_rawget(lua, -2);
        path = lua_tostring(lua, -1);
    }
    lua_settop(lua, value);
    const char *slash = path ? strrchr(path, '/') : NULL;
    return path ? view_of(slash ? slash + 1 : path) : (view_t){0};
}

/* As params_text, for a value that append_bytes is to be given. */
static view_t read_bytes(params_t *self, lua_State *lua, int index, const char *what)
{
    view_t bytes = params_text(self, lua, index, what);
    if (bytes.length < HTTP_MIN_LENT_BYTES)
        return bytes;
    if (lua_type(lua, index) == LUA_TSTRING)
        lua_pushvalue(lua, index);
    else /* its text lasts only until the next request is read */
        lua_pushlstring(lua, bytes.data, bytes.length);
    bytes = binding_view(lua, -1);
    if (self->lent_strings == LUA_NOREF) {
        lua_createtable(lua, 1, 0);
        self->lent_strings = luaL_ref(lua, LUA_REGISTRYINDEX);
    }
    lua_rawgeti(lua, LUA_REGISTRYINDEX, self->lent_strings);
    lua_insert(lua, -2);
    lua_rawseti(lua, -2, (int)lua_objlen(lua, -2) + 1);
    lua_pop(lua, 1);
    return bytes;
}

static void append_bytes(params_t *self, view_t bytes, GString *out)
{
    if (bytes.length < HTTP_MIN_LENT_BYTES)
        http_text_append(out, bytes);
    else
        g_array_append_vals(self->lent, &(lent_t){out->len, bytes}, 1);
}

void params_append_string(params_t *self, lua_State *lua, int index, GString *out)
{
    append_bytes(self, read_bytes(self, lua, index, "body"), out);
}

void params_set_body(params_t *self, const GString *body, http_request_t *request)
{
    g_array_set_size(self->parts, 2 * self->lent->len + 1);
    http_body_part_t *parts = (void *)self->parts->data;
    size_t count = 0, from = 0;
    for (guint i = 0; i < self->lent->len; i++) {
        const lent_t *lent = &g_array_index(self->lent, lent_t, i);
        parts[count++] = (http_body_part_t){{body->str + from, lent->offset - from}, false};
        parts[count++] = (http_body_part_t){lent->bytes, true};
        from = lent->offset;
    }
    parts[count++] = (http_body_part_t){{body->str + from, body->len - from}, false};
    request->body = parts;
    request->body_part_count = count;
}

enum { PART_VALUE, PART_NAME, PART_FILENAME, PART_TYPE, PART_KEY_COUNT };

static void read_part(params_t *self, lua_State *lua, view_t part[PART_KEY_COUNT])
{
    static const char *const keys[] = {"value", "name", "filename", "content_type", NULL};
    int table = lua_gettop(lua);
    if (!lua_istable(lua, table)) {
        part[PART_VALUE] = read_bytes(self, lua, table, "a part of multipart");
        part[PART_FILENAME] = find_filename(lua);
        return;
    }
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        int key = binding_key(lua, -2, "key of a part", keys);
        part[key] = (key == PART_VALUE ? read_bytes : params_text)(self, lua, -1, keys[key]);
    }
}

static const char *guess_type(const char *filename)
{
    static const char *const types[][2] = {
        {".csv", "text/csv"},        {".gif", "image/gif"},       {".html", "text/html"},
        {".jpeg", "image/jpeg"},     {".jpg", "image/jpeg"},      {".json", "application/json"},
        {".pdf", "application/pdf"}, {".png", "image/png"},       {".txt", "text/plain"},
        {".webp", "image/webp"},     {".xml", "application/xml"}, {".zip", "application/zip"},
    };
    const char *extension = strrchr(filename, '.');
    for (size_t i = 0; extension && i < G_N_ELEMENTS(types); i++) {
        if (g_ascii_strcasecmp(extension, types[i][0]) == 0)
            return types[i][1];
    }
    return "application/octet-stream";
}

static void append_part(params_t *self, lua_State *lua, view_t name)
{
    view_t part[PART_KEY_COUNT] = {[PART_NAME] = name};
    read_part(self, lua, part);
    if (!part[PART_NAME].data || !part[PART_VALUE].data)
        binding_raise(lua, "a part of multipart needs a name and a value, but got nil");
    const char *type = part[PART_TYPE].data;
    if (type && strpbrk(type, "\r\n"))
        binding_raise(lua, "the content_type of a part cannot hold a line break");
    GString *out = self->out;
    g_string_append_printf(out, "--%s\r\nContent-Disposition: form-data; name=\"", self->boundary);
    append_escaped(out, part[PART_NAME], is_quotable);
    if (part[PART_FILENAME].data) {
        g_string_append(out, "\"; filename=\"");
        append_escaped(out, part[PART_FILENAME], is_quotable);
        type = type ? type : guess_type(part[PART_FILENAME].data);
    }
    g_string_append(out, "\"\r\n");
    if (type)
        g_string_append_printf(out, "Content-Type: %s\r\n", type);
    g_string_append(out, "\r\n");
    append_bytes(self, part[PART_VALUE], out);
    g_string_append(out, "\r\n");
}

view_t params_append_multipart(params_t *self, lua_State *lua, int index, GString *out)
{
    if (!lua_istable(lua, index))
        binding_raise_type(lua, index, "multipart", "a table");
    g_snprintf(self->boundary, sizeof self->boundary, "throng%08x%08x%08x", g_random_int(),
               g_random_int(), g_random_int());
    walk(self, lua, index, out, append_part);
    g_string_append_printf(out, "--%s--\r\n", self->boundary);
    return params_join(self, "multipart/form-data; boundary=", view_of(self->boundary));
}
