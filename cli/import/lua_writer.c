#include "cli/import/lua_writer.h"

#include "common/base/text.h"

enum { MOST_BYTES = 512 << 20, SHORT_LINE = 72, MOST_OPERANDS = 24, SECTION_BYTES = 24000 };

struct code {
    GPtrArray *strings, *lists;
    GHashTable *names; /* "purpose name" -> how often it was asked for */
    size_t bytes;
};

code_t *code_new(void)
{
    code_t *self = g_new0(code_t, 1);
    self->strings = g_ptr_array_new_with_free_func(g_free);
    self->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    self->names = g_hash_table_new(g_str_hash, g_str_equal);
    return self;
}

void code_destroy(code_t **self)
{
    g_hash_table_unref((*self)->names);
    g_ptr_array_unref((*self)->lists);
    g_ptr_array_unref((*self)->strings);
    g_clear_pointer(self, g_free);
}

bool code_overflowed(const code_t *self)
{
    return self->bytes > MOST_BYTES;
}

const char *code_keep(code_t *self, char *owned)
{
    if (owned) {
        self->bytes += strlen(owned) + 4 * sizeof(void *);
        g_ptr_array_add(self->strings, owned);
    }
    return owned;
}

const char *code_format(code_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return code_keep(self, text);
}

GPtrArray *code_list(code_t *self)
{
    GPtrArray *list = g_ptr_array_new();
    self->bytes += 8 * sizeof(void *);
    g_ptr_array_add(self->lists, list);
    return list;
}

void code_add(code_t *self, GPtrArray *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    code_push(list, code_keep(self, g_strdup_vprintf(format, arguments)));
    va_end(arguments);
}

const char *code_join(code_t *self, const GPtrArray *list, const char *separator)
{
    GString *out = g_string_new("");
    for (guint i = 0; i < list->len; i++)
        g_string_append(g_string_append(out, i ? separator : ""), list->pdata[i]);
    return code_keep(self, g_string_free(out, FALSE));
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

const char *code_string(code_t *self, const char *text)
{
    char *literal = text_lua_literal(view_of(text));
    if (strchr(text, '"') && !strchr(text, '\''))
        requote(literal);
    return code_keep(self, literal);
}

const char *code_comment(code_t *self, const char *text)
{
    GString *out = g_string_new("");
    for (const char *end; *text; text = end + (*end != '\0')) {
        end = text + strcspn(text, "\r\n");
        g_autofree char *line = g_strstrip(text_printable((view_t){text, (size_t)(end - text)}));
        /* The linter would take such a comment for an order. */
        const char *guard = g_str_has_prefix(line, "luacheck:") ? "- " : "";
        if (*line)
            g_string_append_printf(out, "-- %s%s\n", guard, line);
    }
    return code_keep(self, g_string_free(out, FALSE));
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

const char *code_field(code_t *self, const char *table, const char *key)
{
    if (is_name(key))
        return code_format(self, "%s.%s", table, key);
    return code_format(self, "%s[%s]", table, code_string(self, key));
}

const char *code_entry(code_t *self, const char *key, const char *value)
{
    return code_format(self, "%s = %s", is_name(key) ? key : code_field(self, "", key), value);
}

void code_add_text(code_t *self, GPtrArray *parts, const char *text)
{
    while (*text && !code_overflowed(self)) {
        size_t length = strcspn(text, "\n");
        length += text[length] == '\n';
        g_autofree char *line = g_strndup(text, length);
        code_push(parts, code_string(self, line));
        text += length;
    }
}

const char *code_unique(code_t *self, const char *purpose, const char *name, const char *separator)
{
    char *key = (char *)code_format(self, "%s %s", purpose, name);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(self->names, key)) + 1;
    g_hash_table_insert(self->names, key, GUINT_TO_POINTER(count));
    if (count == 1)
        return key + strlen(purpose) + 1;
    return code_unique(self, purpose, code_format(self, "%s%s%u", name, separator, count),
                       separator);
}

const char *code_number(code_t *self, double number)
{
    return code_format(self, "%.15g", number);
}

static bool is_short(const char *lua)
{
    return strlen(lua) <= SHORT_LINE && !strchr(lua, '\n');
}

const char *code_concat(code_t *self, const GPtrArray *parts)
{
    if (parts->len <= 1)
        return parts->len ? parts->pdata[0] : "\"\"";
    const char *line = code_join(self, parts, " .. ");
    if (parts->len <= MOST_OPERANDS && (is_short(line) || !strstr(line, "\\n")))
        return line;
    return code_format(self, "table.concat %s", code_tall_table(self, parts));
}

const char *code_table(code_t *self, const GPtrArray *items)
{
    const char *line = code_join(self, items, ", ");
    if (items->len == 0)
        return "{}";
    return is_short(line) ? code_format(self, "{ %s }", line) : code_tall_table(self, items);
}

const char *code_tall_table(code_t *self, const GPtrArray *items)
{
    return code_block(self, "{", code_format(self, "%s,\n", code_join(self, items, ",\n")), "}");
}

const char *code_block(code_t *self, const char *head, const char *body, const char *tail)
{
    GString *out = g_string_append_c(g_string_new(head), '\n');
    for (const char *at = body; *at; at++) {
        if (out->str[out->len - 1] == '\n' && *at != '\n')
            g_string_append(out, "  ");
        g_string_append_c(out, *at);
    }
    return code_keep(self, g_string_free(g_string_append(out, tail), FALSE));
}

const char *code_function(code_t *self, const char *parameter, const char *body)
{
    const char *used = *parameter && code_uses(body, parameter) ? parameter : "";
    return code_block(self, code_format(self, "function(%s)", used), body, "end");
}

const char *code_sequence(code_t *self, const GPtrArray *statements)
{
    const char *whole = code_join(self, statements, "");
    if (strlen(whole) <= SECTION_BYTES || code_uses(whole, "return") || code_uses(whole, "break"))
        return whole;
    GPtrArray *sections = code_list(self);
    g_autoptr(GString) section = g_string_new("");
    for (guint i = 0; i < statements->len; i++) {
        g_string_append(section, statements->pdata[i]);
        if (section->len < SECTION_BYTES && i + 1 < statements->len)
            continue;
        code_add(self, sections, "section(%s)\n", code_function(self, "", section->str));
        g_string_truncate(section, 0);
    }
    return code_join(self, sections, "");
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

bool code_uses(const char *lua, const char *name)
{
    for (const char *at = lua, *end; *at; at = end) {
        end = token_end(at);
        bool is_field = at > lua && (at[-1] == '.' || at[-1] == ':');
        if (!is_field && view_equal((view_t){at, (size_t)(end - at)}, view_of(name)) &&
            strncmp(end, " = ", 3) != 0)
            return true;
    }
    return false;
}
