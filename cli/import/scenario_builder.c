#include "cli/import/scenario_builder.h"

#include <lauxlib.h>

#include "common/base/embed.h"
#include "common/base/text.h"

EMBED(import_helpers, "cli/import/helpers.lua");

enum { LINTED_WIDTH = 100, LONGEST_NAME = 180 };

draft_t *draft_new(const import_options_t *options)
{
    draft_t *self = g_new0(draft_t, 1);
    self->code = code_new();
    self->options = options;
    self->gaps = g_ptr_array_new_with_free_func(g_free);
    self->notes = g_ptr_array_new_with_free_func(g_free);
    self->said = g_hash_table_new(g_str_hash, g_str_equal);
    return self;
}

void draft_destroy(draft_t **self)
{
    g_hash_table_unref((*self)->said);
    g_ptr_array_unref((*self)->gaps);
    g_ptr_array_unref((*self)->notes);
    code_destroy(&(*self)->code);
    g_clear_pointer(self, g_free);
}

static void say_once(draft_t *self, GPtrArray *list, const char *text)
{
    g_autofree char *line = text_printable(view_of(text));
    if (g_hash_table_contains(self->said, line))
        return;
    g_hash_table_add(self->said, line);
    g_ptr_array_add(list, g_steal_pointer(&line));
}

void draft_gap(draft_t *self, const char *text)
{
    say_once(self, self->gaps, text);
}

void draft_note(draft_t *self, const char *text)
{
    say_once(self, self->notes, text);
}

const char *draft_mark(draft_t *self, const char *statements)
{
    if (self->marked == self->gaps->len)
        return statements;
    GPtrArray *lines = code_list(self->code);
    while (self->marked < self->gaps->len)
        code_add(self->code, lines, "-- TODO: not imported: %s\n",
                 (char *)self->gaps->pdata[self->marked++]);
    code_push(lines, statements);
    return code_join(self->code, lines, "");
}

const char *draft_name(draft_t *self, const char *label)
{
    g_autofree char *name = text_printable(view_of(label));
    if (strlen(name) > LONGEST_NAME)
        *g_utf8_find_prev_char(name, name + LONGEST_NAME) = '\0';
    return code_string(self->code, code_unique(self->code, "class", name, " "));
}

const char *draft_request(draft_t *self, const char *method, const char *target,
                          const GPtrArray *options)
{
    static const char *const usual[] = {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", NULL};
    code_t *code = self->code;
    const char *arguments =
        options->len ? code_format(code, "%s, %s", target, code_table(code, options)) : target;
    if (!g_strv_contains(usual, method))
        return code_format(code, "u:request(%s, %s)", code_string(code, method), arguments);
    return code_format(code, "u:%s(%s)", code_keep(code, g_ascii_strdown(method, -1)), arguments);
}

const char *draft_class(draft_t *self, GPtrArray *keys, const char *on_start, const char *body)
{
    code_t *code = self->code;
    if (*on_start)
        code_add(code, keys, "on_start = %s", code_function(code, "u", on_start));
    code_push(keys, "tasks = { { name = \"flow\", run = flow } }");
    const char *head = code_uses(body, "u") ? "local function flow(u)" : "local function flow()";
    return code_format(code, "%s\nthrong.user %s\n", code_block(code, head, body, "end\n"),
                       code_tall_table(code, keys));
}

/* A helper is a paragraph of helpers.lua, and calls only those above it. */
static const char *with_helpers(code_t *code, const char *body)
{
    g_auto(GStrv) paragraphs = g_strsplit(import_helpers, "\n\n", -1);
    g_autoptr(GRegex) declaration =
        g_regex_new("^local (?:function )?(\\w+)", G_REGEX_MULTILINE, 0, NULL);
    const char *helpers = "";
    for (guint i = g_strv_length(paragraphs) - 1; i > 0; i--) {
        g_autoptr(GMatchInfo) match = NULL;
        g_regex_match(declaration, paragraphs[i], 0, &match);
        g_autofree char *name = g_match_info_fetch(match, 1);
        if (code_uses(helpers, name) || code_uses(body, name))
            helpers = code_format(code, "%s\n\n%s", g_strchomp(paragraphs[i]), helpers);
    }
    return code_format(code, "%s%s", helpers, body);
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

static const char *heading(draft_t *self)
{
    code_t *code = self->code;
    g_autofree char *name = g_path_get_basename(self->options->path);
    GPtrArray *lines = code_list(code);
    code_push(lines, code_comment(code, code_format(code, "Imported from %s.", name)));
    if (self->gaps->len)
        code_push(lines, "-- INCOMPLETE: what is missing is marked TODO below.\n");
    for (guint i = 0; i < self->notes->len; i++)
        code_add(code, lines, "-- Note: %s\n", (char *)self->notes->pdata[i]);
    return code_join(code, lines, "");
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

bool draft_finish(draft_t *self, const char *body, import_result_t *result, GError **error)
{
    code_t *code = self->code;
    if (code_overflowed(code))
        return error_set(error, "%s: the scenario would be too large; import it in parts",
                         self->options->path);
    const char *rest = with_helpers(code, draft_mark(self, body));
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
