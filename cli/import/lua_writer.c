#include "cli/import/lua_writer.h"

#include <math.h>

#include "common/base/text.h"

enum { MAX_BYTES = 512 << 20, SHORT_LINE = 72, MAX_OPERANDS = 24, SECTION_BYTES = 24000 };

struct lua_writer {
    GPtrArray *strings, *lists;
    GHashTable *names; /* "purpose name" -> how often it was asked for */
    size_t bytes;
};

lua_writer_t *lua_writer_new(void)
{
    lua_writer_t *self = g_new0(lua_writer_t, 1);
    self->strings = g_ptr_array_new_with_free_func(g_free);
    self->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    self->names = g_hash_table_new(g_str_hash, g_str_equal);
    return self;
}

void lua_writer_destroy(lua_writer_t **self)
{
    g_hash_table_unref((*self)->names);
    g_ptr_array_unref((*self)->lists);
    g_ptr_array_unref((*self)->strings);
    g_clear_pointer(self, g_free);
}

bool writer_overflowed(const lua_writer_t *self)
{
    return self->bytes > MAX_BYTES;
}

const char *writer_keep(lua_writer_t *self, char *owned)
{
    if (owned) {
        self->bytes += strlen(owned) + 4 * sizeof(void *);
        g_ptr_array_add(self->strings, owned);
    }
    return owned;
}

const char *writer_format(lua_writer_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return writer_keep(self, text);
}

GPtrArray *writer_list(lua_writer_t *self)
{
    GPtrArray *list = g_ptr_array_new();
    self->bytes += 8 * sizeof(void *);
    g_ptr_array_add(self->lists, list);
    return list;
}

void writer_add(lua_writer_t *self, GPtrArray *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    writer_push(list, writer_keep(self, g_strdup_vprintf(format, arguments)));
    va_end(arguments);
}

const char *writer_join(lua_writer_t *self, const GPtrArray *list, const char *separator)
{
    GString *out = g_string_new("");
    for (guint i = 0; i < list->len; i++)
        g_string_append(g_string_append(out, i ? separator : ""), list->pdata[i]);
    return writer_keep(self, g_string_free(out, FALSE));
}

/* JSON and HTML read better between single quotes, where their own need no backslash. */
static void requote(char *literal)
{
    char *to = literal;
    for (const char *from = literal; *from; from++) {
        if (*from == '\\' && *++from != '"')
            *to++ = '\\';
        *to++ = *from;
    }
    literal[0] = to[-1] = '\'';
    *to = '\0';
}

const char *writer_string(lua_writer_t *self, const char *text)
{
    char *literal = text_lua_literal(view_of(text));
    if (strchr(text, '"') && !strchr(text, '\''))
        requote(literal);
    return writer_keep(self, literal);
}

const char *writer_comment(lua_writer_t *self, const char *text)
{
    GString *out = g_string_new("");
    for (const char *end; *text; text = end + (*end != '\0')) {
        end = text + strcspn(text, "\r\n");
        g_autofree char *raw = g_strstrip(g_strndup(text, (size_t)(end - text)));
        g_autofree char *line = text_escaped(view_of(raw));
        /* The linter would take such a comment for an order. */
        const char *guard = g_str_has_prefix(line, "luacheck:") ? "- " : "";
        if (*line)
            g_string_append_printf(out, "-- %s%s\n", guard, line);
    }
    return writer_keep(self, g_string_free(out, FALSE));
}

static bool is_name_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static bool is_name(const char *text)
{
    static const char *const keywords[] = {
        "and",      "break",  "do",   "else", "elseif", "end",   "false", "for",
        "function", "goto",   "if",   "in",   "local",  "nil",   "not",   "or",
        "repeat",   "return", "then", "true", "until",  "while", NULL};
    for (const char *at = text; *at; at++)
        if (!is_name_character(*at))
            return false;
    return *text && !g_ascii_isdigit(*text) && !g_strv_contains(keywords, text);
}

const char *writer_field(lua_writer_t *self, const char *table, const char *key)
{
    if (is_name(key))
        return writer_format(self, "%s.%s", table, key);
    return writer_format(self, "%s[%s]", table, writer_string(self, key));
}

const char *writer_entry(lua_writer_t *self, const char *key, const char *value)
{
    return writer_format(self, "%s = %s", is_name(key) ? key : writer_field(self, "", key), value);
}

void writer_add_text(lua_writer_t *self, GPtrArray *parts, const char *text)
{
    while (*text && !writer_overflowed(self)) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        g_autofree char *line = g_strndup(text, length);
        writer_push(parts, writer_string(self, line));
        text += length;
    }
}

const char *writer_unique(lua_writer_t *self, const char *purpose, const char *name,
                          const char *separator)
{
    char *key = (char *)writer_format(self, "%s %s", purpose, name);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(self->names, key)) + 1;
    g_hash_table_insert(self->names, key, GUINT_TO_POINTER(count));
    if (count == 1)
        return key + strlen(purpose) + 1;
    return writer_unique(self, purpose, writer_format(self, "%s%s%u", name, separator, count),
                         separator);
}

const char *writer_number(lua_writer_t *self, double number)
{
    return writer_format(self, number == floor(number) && fabs(number) < 1e19 ? "%.0f" : "%.15g",
                         number);
}

static bool is_short(const char *lua)
{
    return strlen(lua) <= SHORT_LINE && !strchr(lua, '\n');
}

/* Joins the parts that make up each line of a text. */
static GPtrArray *lines_of(lua_writer_t *self, const GPtrArray *parts)
{
    GPtrArray *lines = writer_list(self), *line = writer_list(self);
    for (guint i = 0; i < parts->len; i++) {
        const char *part = parts->pdata[i];
        writer_push(line, part);
        if (g_str_has_suffix(part, "\\n\"") || g_str_has_suffix(part, "\\n'") ||
            line->len == MAX_OPERANDS || i + 1 == parts->len) {
            writer_push(lines, writer_join(self, line, " .. "));
            g_ptr_array_set_size(line, 0);
        }
    }
    return lines;
}

const char *writer_concat(lua_writer_t *self, const GPtrArray *parts)
{
    if (parts->len <= 1)
        return parts->len ? parts->pdata[0] : "\"\"";
    const char *line = writer_join(self, parts, " .. ");
    if (parts->len <= MAX_OPERANDS && (is_short(line) || !strstr(line, "\\n")))
        return line;
    return writer_format(self, "table.concat %s", writer_tall_table(self, lines_of(self, parts)));
}

const char *writer_table(lua_writer_t *self, const GPtrArray *items)
{
    const char *line = writer_join(self, items, ", ");
    if (items->len == 0)
        return "{}";
    return is_short(line) ? writer_format(self, "{ %s }", line) : writer_tall_table(self, items);
}

const char *writer_tall_table(lua_writer_t *self, const GPtrArray *items)
{
    return writer_block(self, "{", writer_format(self, "%s,\n", writer_join(self, items, ",\n")),
                        "}");
}

const char *writer_block(lua_writer_t *self, const char *head, const char *body, const char *tail)
{
    GString *out = g_string_append_c(g_string_new(head), '\n');
    for (const char *at = body; *at; at++) {
        if (out->str[out->len - 1] == '\n' && *at != '\n')
            g_string_append(out, "  ");
        g_string_append_c(out, *at);
    }
    return writer_keep(self, g_string_free(g_string_append(out, tail), FALSE));
}

const char *writer_function(lua_writer_t *self, const char *parameter, const char *body)
{
    const char *used = *parameter && writer_uses(body, parameter) ? parameter : "";
    return writer_block(self, writer_format(self, "function(%s)", used), body, "end");
}

const char *writer_sequence(lua_writer_t *self, const GPtrArray *statements)
{
    const char *whole = writer_join(self, statements, "");
    if (strlen(whole) <= SECTION_BYTES || writer_uses(whole, "return") ||
        writer_uses(whole, "break") || writer_uses(whole, "goto"))
        return whole;
    GPtrArray *sections = writer_list(self);
    g_autoptr(GString) section = g_string_new("");
    for (guint i = 0; i < statements->len; i++) {
        g_string_append(section, statements->pdata[i]);
        if (section->len < SECTION_BYTES && i + 1 < statements->len)
            continue;
        writer_add(self, sections, "section(%s)\n", writer_function(self, "", section->str));
        g_string_truncate(section, 0);
    }
    return writer_join(self, sections, "");
}

static const char *token_end(const char *at)
{
    if (at[0] == '-' && at[1] == '-')
        return at + strcspn(at, "\n");
    const char *end = at + 1;
    if (*at == '"' || *at == '\'') {
        while (*end && *end != *at)
            end += end[0] == '\\' && end[1] ? 2 : 1;
        return *end ? end + 1 : end;
    }
    while (is_name_character(*at) && is_name_character(*end))
        end++;
    return end;
}

/* The next name or keyword from `*at` on that is neither a field nor being assigned; or none. */
static view_t next_use(const char *lua, const char **at)
{
    while (**at) {
        const char *start = *at;
        *at = token_end(start);
        bool is_field = start > lua && (start[-1] == '.' || start[-1] == ':');
        if (is_name_character(*start) && !is_field && strncmp(*at, " = ", 3) != 0)
            return (view_t){start, (size_t)(*at - start)};
    }
    return (view_t){0};
}

bool writer_uses(const char *lua, const char *name)
{
    const char *at = lua;
    view_t use;
    while ((use = next_use(lua, &at)).data)
        if (view_equal(use, view_of(name)))
            return true;
    return false;
}

void writer_collect_uses(const char *lua, GHashTable *names)
{
    const char *at = lua;
    view_t use;
    while ((use = next_use(lua, &at)).data)
        g_hash_table_add(names, g_strndup(use.data, use.length));
}
