#include "cli/import/har/values.h"

#include "cli/import/har/correlation/url_parts.h"
#include "cli/import/har/correlation/words.h"

/* A URL of the main host has to follow -H, or the server may redirect to the recorded site. */
static const char *on_main_host(har_t *self, const char *value, int depth);

static const char *convert_part(har_t *self, const url_part_t *part, int depth)
{
    if (part->from_end < 0)
        return supplies_take_segment(self->supplies, part->name, part->value);
    const char *lua = supplies_take_field(self->supplies, part->name, part->value);
    lua = lua || depth > 0 ? lua : on_main_host(self, part->value, depth + 1);
    return lua ? writer_format(self->writer, "throng.url_encode(%s)", lua) : NULL;
}

/* Adds what lies between two values. A row's name must not show a credential, so it ends at one. */
static void add_text(har_t *self, GPtrArray *parts, view_t text, GString *row)
{
    g_autofree char *copy = g_strndup(text.data, text.length);
    size_t clean = secrets_add_text(self->secrets, parts, copy);
    g_string_append_len(row, copy, (gssize)clean);
    g_string_append(row, clean < text.length ? "...?" : "");
}

static const char *convert_url(har_t *self, const char *url, int depth, GString *row)
{
    GPtrArray *parts = writer_list(self->writer);
    g_autoptr(GArray) pieces = url_parts(url);
    size_t done = 0;
    for (guint i = 0; i < pieces->len && !writer_overflowed(self->writer); i++) {
        const url_part_t *piece = &g_array_index(pieces, url_part_t, i);
        const char *lua = convert_part(self, piece, depth);
        if (!lua)
            continue;
        add_text(self, parts, (view_t){url + done, piece->start - done}, row);
        writer_push(parts, lua);
        g_string_append(row, ":id");
        done = piece->end;
    }
    add_text(self, parts, view_of(url + done), row);
    return writer_concat(self->writer, parts);
}

const char *har_url(har_t *self, const char *url, const char **row)
{
    g_autoptr(GString) name = g_string_new(NULL);
    const char *lua = convert_url(self, url, 0, name);
    g_string_truncate(name, strcspn(name->str, "?"));
    bool is_as_recorded =
        view_equal((view_t){name->str, name->len}, (view_t){url, strcspn(url, "?")});
    *row = is_as_recorded ? NULL : writer_string(self->writer, name->str);
    return lua;
}

static const char *on_main_host(har_t *self, const char *value, int depth)
{
    const char *rest =
        g_str_has_prefix(value, self->main_origin) ? value + strlen(self->main_origin) : NULL;
    if (!rest || !strchr("/?#", *rest))
        return NULL;
    if (!*rest)
        return "origin_of(u:url())";
    g_autoptr(GString) unused = g_string_new(NULL);
    const char *fragment = strchrnul(rest, '#');
    g_autofree char *target = g_strndup(rest, (size_t)(fragment - rest));
    const char *lua =
        writer_format(self->writer, "u:url(%s)", convert_url(self, target, depth, unused));
    return *fragment
               ? writer_format(self->writer, "%s .. %s", lua, secrets_text(self->secrets, fragment))
               : lua;
}

const char *har_value(har_t *self, const char *name, const char *value)
{
    const char *lua = supplies_take_field(self->supplies, name, value);
    if (lua || (lua = on_main_host(self, value, 0)))
        return lua;
    const char *row = NULL;
    bool is_path = *value == '/' && !words_are_credential(name, value) && !strpbrk(value, " \n");
    return is_path ? har_url(self, value, &row) : secrets_field(self->secrets, name, value);
}
