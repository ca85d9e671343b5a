#include "cli/import/scenario_builder.h"

#include <lauxlib.h>

#include "common/base/embed.h"
#include "common/base/text.h"

EMBED(import_helpers, "cli/import/helpers.lua");

enum { LINTED_WIDTH = 100, MAX_NAME_LENGTH = 180 };

scenario_builder_t *builder_new(const import_options_t *options)
{
    scenario_builder_t *self = g_new0(scenario_builder_t, 1);
    self->writer = lua_writer_new();
    self->options = options;
    self->gaps = g_ptr_array_new_with_free_func(g_free);
    self->notes = g_ptr_array_new_with_free_func(g_free);
    self->said = g_hash_table_new(g_str_hash, g_str_equal);
    self->helpers = writer_list(self->writer);
    writer_push(self->helpers, import_helpers);
    return self;
}

void builder_destroy(scenario_builder_t **self)
{
    g_hash_table_unref((*self)->said);
    g_ptr_array_unref((*self)->gaps);
    g_ptr_array_unref((*self)->notes);
    lua_writer_destroy(&(*self)->writer);
    g_clear_pointer(self, g_free);
}

static void say_once(scenario_builder_t *self, GPtrArray *list, const char *text)
{
    g_autofree char *line = text_escaped(view_of(text));
    if (g_hash_table_contains(self->said, line))
        return;
    g_hash_table_add(self->said, line);
    g_ptr_array_add(list, g_steal_pointer(&line));
}

void builder_gap(scenario_builder_t *self, const char *text)
{
    say_once(self, self->gaps, text);
}

void builder_note(scenario_builder_t *self, const char *text)
{
    say_once(self, self->notes, text);
}

const char *builder_mark(scenario_builder_t *self, const char *statements)
{
    if (self->marked == self->gaps->len)
        return statements;
    GPtrArray *lines = writer_list(self->writer);
    while (self->marked < self->gaps->len)
        writer_add(self->writer, lines, "-- TODO: not imported: %s\n",
                   (char *)self->gaps->pdata[self->marked++]);
    writer_push(lines, statements);
    return writer_join(self->writer, lines, "");
}

const char *builder_need_hosts(scenario_builder_t *self, const GPtrArray *origins)
{
    if (origins->len == 0 || self->options->third_party)
        return "";
    return writer_format(self->writer, "need_hosts %s\n", writer_table(self->writer, origins));
}

const char *builder_name(scenario_builder_t *self, const char *label)
{
    g_autofree char *name = text_escaped(view_of(label));
    if (strlen(name) > MAX_NAME_LENGTH)
        *g_utf8_find_prev_char(name, name + MAX_NAME_LENGTH) = '\0';
    return writer_string(self->writer, writer_unique(self->writer, "class", name, " "));
}

const char *builder_request(scenario_builder_t *self, const char *method, const char *target,
                            const GPtrArray *options)
{
    static const char *const usual[] = {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", NULL};
    lua_writer_t *writer = self->writer;
    const char *arguments =
        options->len ? writer_format(writer, "%s, %s", target, writer_table(writer, options))
                     : target;
    if (!g_strv_contains(usual, method))
        return writer_format(writer, "u:request(%s, %s)", writer_string(writer, method), arguments);
    return writer_format(writer, "u:%s(%s)", writer_keep(writer, g_ascii_strdown(method, -1)),
                         arguments);
}

const char *builder_class(scenario_builder_t *self, GPtrArray *keys, const char *on_start,
                          const char *body)
{
    lua_writer_t *writer = self->writer;
    if (*on_start)
        writer_add(writer, keys, "on_start = %s", writer_function(writer, "u", on_start));
    writer_push(keys, "tasks = { { name = \"flow\", run = flow } }");
    const char *head = writer_uses(body, "u") ? "local function flow(u)" : "local function flow()";
    return writer_format(writer, "%s\nthrong.user %s\n", writer_block(writer, head, body, "end\n"),
                         writer_tall_table(writer, keys));
}

static char *declared_name(const char *paragraph)
{
    const char *name =
        g_str_has_prefix(paragraph, "local ") ? paragraph : strstr(paragraph, "\nlocal ");
    name = strchr(name, ' ') + 1;
    name += g_str_has_prefix(name, "function ") ? strlen("function ") : 0;
    return g_strndup(name, strcspn(name, " ("));
}

/* A helper is a paragraph of a source, and calls only those above it or in earlier sources. */
static const char *with_helpers(scenario_builder_t *self, const char *body)
{
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    writer_collect_uses(body, used);
    const char *helpers = "";
    for (guint source = self->helpers->len; source-- > 0;) {
        g_auto(GStrv) paragraphs = g_strsplit(self->helpers->pdata[source], "\n\n", -1);
        for (guint i = g_strv_length(paragraphs) - 1; i > 0; i--) {
            g_autofree char *name = declared_name(paragraphs[i]);
            if (!g_hash_table_contains(used, name))
                continue;
            writer_collect_uses(paragraphs[i], used);
            helpers = writer_format(self->writer, "%s\n\n%s", g_strchomp(paragraphs[i]), helpers);
        }
    }
    return writer_format(self->writer, "%s%s", helpers, body);
}

static bool has_long_line(const char *text)
{
    for (size_t width = 0; *text; text++) {
        width = *text == '\n' ? 0 : width + 1;
        if (width > LINTED_WIDTH)
            return true;
    }
    return false;
}

static const char *heading(scenario_builder_t *self)
{
    lua_writer_t *writer = self->writer;
    g_autofree char *name = g_path_get_basename(self->options->path);
    GPtrArray *lines = writer_list(writer);
    writer_push(lines, writer_comment(writer, writer_format(writer, "Imported from %s.", name)));
    if (self->gaps->len)
        writer_push(lines, "-- INCOMPLETE: what is missing is marked TODO below.\n");
    for (guint i = 0; i < self->notes->len; i++)
        writer_add(writer, lines, "-- Note: %s\n", (char *)self->notes->pdata[i]);
    return writer_join(writer, lines, "");
}

static bool check_compiles(const char *scenario, const char *path, GError **error)
{
    lua_State *lua = luaL_newstate();
    bool compiles = luaL_loadbuffer(lua, scenario, strlen(scenario), "=scenario") == 0;
    if (!compiles)
        error_set(error, "%s: too large for one Lua file (%s); import it in parts", path,
                  lua_tostring(lua, -1));
    lua_close(lua);
    return compiles;
}

bool builder_finish(scenario_builder_t *self, const char *body, import_result_t *result,
                    GError **error)
{
    lua_writer_t *writer = self->writer;
    if (writer_overflowed(writer))
        return error_set(error, "%s: the scenario would be too large; import it in parts",
                         self->options->path);
    const char *rest = with_helpers(self, builder_mark(self, body));
    const char *top = heading(self);
    bool wide = has_long_line(top) || has_long_line(rest);
    g_autofree char *scenario = g_strconcat(wide ? "-- luacheck: no max line length\n" : "", top,
                                            "local throng = require \"throng\"\n\n", rest, NULL);
    if (!check_compiles(scenario, self->options->path, error))
        return false;
    *result = (import_result_t){g_steal_pointer(&scenario), g_ptr_array_ref(self->gaps),
                                g_ptr_array_ref(self->notes)};
    return true;
}
