/* A script's access to the bundle. While it loads, each file that it asks for joins the bundle;
 * afterwards it sees only those, so that it behaves the same wherever it runs. */
#include <lauxlib.h>

#include "common/base/embed.h"
#include "common/lua/builtin.h"
#include "common/lua/stdlib.h"
#include "common/scenario/loader.h"
#include "common/scenario/proto.h"

#define MODULES "throng.required" /* registry: name -> value; false while the module runs */
#define FILES "throng.contents"   /* registry: path -> content */
#define NOT_SENT                                                                                   \
    "Workers get the files that the scenario reads while it loads, or names in a plain string"

EMBED(llm_source, "common/scenario/llm.lua");

static const builtin_t llm_module = {"throng.llm", llm_source, NULL};

static GBytes *find_file(scenario_t *self, const char *name, GError **error)
{
    if (self->drafts)
        return bundle_get(self->bundle, name, error);
    GBytes *content = bundle_find(self->bundle, name);
    if (!content)
        error_set(error, "%s is not among the scenario's files. " NOT_SENT, name);
    return content;
}

static view_t view_of_file(const scenario_t *self, const char *name)
{
    view_t text;
    text.data = g_bytes_get_data(bundle_find(self->bundle, name), &text.length);
    return text.data ? text : view_of("");
}

/* Pushes the file's chunk. */
bool sources_compile(scenario_t *self, lua_State *lua, const char *name, GError **error)
{
    view_t text = view_of_file(self, name);
    if (text.length > 0 && text.data[0] == LUA_SIGNATURE[0])
        return error_set(error, "%s:1: this is compiled Lua; a scenario must be text", name);
    if (memchr(text.data, '\0', MIN(text.length, 4)))
        return error_set(error, "%s:1: this is not UTF-8 text; if it is UTF-16, save it as UTF-8",
                         name);
    g_autofree char *chunk_name = g_strconcat("@", name, NULL);
    if (luaL_loadbufferx(lua, text.data, text.length, chunk_name, "t") != 0) {
        error_set(error, "%s", lua_tostring(lua, -1));
        lua_pop(lua, 1);
        return false;
    }
    if (!g_ptr_array_find_with_equal_func(self->scripts, name, g_str_equal, NULL))
        g_ptr_array_add(self->scripts, g_strdup(name));
    return true;
}

/* The name of the module's file, for g_free. */
static char *find_module(scenario_t *self, const char *module, GError **error)
{
    const char *advice = stdlib_withheld(module);
    if (advice) {
        error_set(error, "%s is not available in a scenario: %s", module, advice);
        return NULL;
    }
    g_autofree char *stem = g_strdelimit(g_strdup(module), ".", '/');
    g_autofree char *file = g_strconcat(stem, ".lua", NULL);
    g_autofree char *index = g_strconcat(stem, "/init.lua", NULL);
    if (*stem == '/')
        error_set(error, "module \"%s\": write \"a.b\" for a/b.lua, below the scenario's folder",
                  module);
    else if (find_file(self, file, NULL))
        return g_steal_pointer(&file);
    else if (find_file(self, index, NULL))
        return g_steal_pointer(&index);
    else
        error_set(error, "module \"%s\" not found: there is no %s or %s beside the scenario%s",
                  module, file, index, self->drafts ? "" : ". " NOT_SENT);
    return NULL;
}

/* Frees `error` and raises its message, after the caller's place unless it has its own. */
static int raise_error(lua_State *lua, GError *error, bool located)
{
    char *where = located ? NULL : sandbox_where(lua);
    lua_pushfstring(lua, "%s%s%s", where ? where : "", where ? ": " : "", error->message);
    g_free(where);
    g_error_free(error);
    return lua_error(lua);
}

/* Pushes the cache that the registry holds under `name`, then its entry for the first argument. */
static void push_cached(lua_State *lua, const char *name)
{
    lua_settop(lua, 1);
    luaL_findtable(lua, LUA_REGISTRYINDEX, name, 0);
    lua_pushvalue(lua, 1);
    lua_rawget(lua, 2);
}

/* Stores the value on top of the stack as that entry, and leaves it there. */
static int keep_cached(lua_State *lua)
{
    lua_pushvalue(lua, 1);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, 2);
    return 1;
}

static bool push_built_in(lua_State *lua, const char *module)
{
    static const char *const standard[] = {"bit",    "coroutine", "math", "os",
                                           "string", "table",     NULL};
    if (g_str_equal(module, "throng"))
        lua_getfield(lua, LUA_REGISTRYINDEX, SCENARIO_MODULE);
    else if (g_str_equal(module, llm_module.name))
        builtin_push_module(lua, &llm_module);
    else if (g_strv_contains(standard, module))
        lua_getglobal(lua, module);
    else
        return false;
    return true;
}

static void push_module_chunk(lua_State *lua, const char *module)
{
    scenario_t *self = lua_touserdata(lua, lua_upvalueindex(1));
    GError *error = NULL;
    char *file = find_module(self, module, &error);
    bool found = file != NULL;
    bool compiled = found && sources_compile(self, lua, file, &error);
    g_free(file);
    if (!compiled)
        raise_error(lua, error, found);
}

int sources_require(lua_State *lua)
{
    const char *module = luaL_checkstring(lua, 1);
    push_cached(lua, MODULES);
    if (lua_toboolean(lua, -1) || push_built_in(lua, module))
        return 1;
    if (!lua_isnil(lua, -1))
        return luaL_error(lua, "module \"%s\" requires itself, or failed when first required",
                          module);
    push_module_chunk(lua, module);
    lua_pushboolean(lua, false);
    keep_cached(lua);
    lua_pop(lua, 1);
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 1);
    if (!lua_toboolean(lua, -1))
        lua_pushboolean(lua, true);
    return keep_cached(lua);
}

int sources_file(lua_State *lua)
{
    scenario_t *self = lua_touserdata(lua, lua_upvalueindex(1));
    const char *path = luaL_checkstring(lua, 1);
    push_cached(lua, FILES);
    if (!lua_isnil(lua, -1))
        return 1;
    GError *error = NULL;
    GBytes *content = find_file(self, path, &error);
    if (!content)
        return raise_error(lua, error, false);
    sandbox_allow_memory(self->sandbox, (int64_t)g_bytes_get_size(content));
    luaL_findtable(lua, LUA_REGISTRYINDEX, SCENARIO_FILES, 0);
    sandbox_push_content(self->sandbox, lua, content);
    lua_pushvalue(lua, -1);
    lua_pushvalue(lua, 1);
    lua_rawset(lua, -4);
    return keep_cached(lua);
}

/* The groups of the pattern below. */
enum { GROUP_FUNCTION = 1, GROUP_ARGUMENT = 3, GROUP_METHOD = 6, GROUP_OWN_GRPC };

/* A scenario with a function of its own named grpc may mean anything by the strings in a call. */
typedef struct {
    GError *first_unknown;
    bool has_own_grpc;
} methods_t;

/* Matches a call with a literal argument, and also comments and strings so as to step over them. */
static const GRegex *mention_pattern(void)
{
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(
            &pattern,
            g_regex_new("(?<![\\w:])(require|file)\\s*+[(,]?\\s*+([\"'])([^\"'\\\\\\n]++)\\2"
                        "|:(?:get|post|put|patch|delete|head|websocket)\\s*+\\(?\\s*+(?=[\"']/)"
                        "|:stream\\s*+\\(\\s*+[\"'][A-Z]++[\"']\\s*+,\\s*+(?=[\"']/)"
                        "|(?:--)?\\[(=*+)\\[(?:[^\\]]++|\\](?!\\4\\]))*+\\]\\4\\]"
                        "|--[^\\r\\n]*+"
                        "|\"(?:[^\"\\\\]++|\\\\.)*+\"|'(?:[^'\\\\]++|\\\\.)*+'"
                        "|:grpc(?:_stream)?\\s*+\\(\\s*+(?:[\\w.]|\\[[^][\\n]*+\\])++\\s*+,"
                        "\\s*+([\"'])([^\"'\\\\\\n]*+)\\5(?=\\s*+[,)])"
                        "|\\b(function\\s++[\\w.]+[.:]grpc(?:_stream)?\\b"
                        "|grpc(?:_stream)?\\s*+=\\s*+function\\b)",
                        G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL));
    return pattern;
}

/* One that is missing is no error yet: the code that names it may never run. */
static bool gather_module(scenario_t *self, const char *module, GError **error)
{
    lua_State *lua = sandbox_state(self->sandbox);
    int top = lua_gettop(lua);
    bool is_built_in = g_str_equal(module, llm_module.name) || push_built_in(lua, module);
    g_autofree char *file = is_built_in ? NULL : find_module(self, module, NULL);
    bool ok = !file || g_ptr_array_find_with_equal_func(self->scripts, file, g_str_equal, NULL) ||
              sources_compile(self, lua, file, error);
    lua_settop(lua, top);
    return ok;
}

static char *place_after(const char *file, view_t before)
{
    size_t line = 1;
    for (size_t i = 0; i < before.length; i++)
        line += before.data[i] == '\n';
    return g_strdup_printf("%s:%zu", file, line);
}

static void note_path(scenario_t *self, const char *file, view_t before)
{
    if (!self->first_path_at)
        self->first_path_at = place_after(file, before);
}

static void note_method(scenario_t *self, const char *file, view_t before, view_t name,
                        methods_t *methods)
{
    if (methods->first_unknown ||
        scenario_proto_check_method(sandbox_state(self->sandbox), name, &methods->first_unknown))
        return;
    g_autofree char *place = place_after(file, before);
    g_prefix_error(&methods->first_unknown, "%s: ", place);
}

bool scenario_check_host(const scenario_t *self, GError **error)
{
    for (size_t i = 0; i < self->plan.class_count; i++)
        if (self->plan.classes[i].host)
            return true;
    return !self->first_path_at ||
           error_set(error,
                     "%s: this request has no host to go to; give -H URL, or the class a host",
                     self->first_path_at);
}

/* A view of NULL if the group took no part in the match. */
static view_t view_of_group(const GMatchInfo *match, int group)
{
    int start = -1, end = -1;
    g_match_info_fetch_pos(match, group, &start, &end);
    return (view_t){start < 0 ? NULL : g_match_info_get_string(match) + start,
                    (size_t)(end - start)};
}

static bool gather_from(scenario_t *self, const char *file, methods_t *methods, GError **error)
{
    view_t text = view_of_file(self, file);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(mention_pattern(), text.data, (gssize)text.length, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *function = g_match_info_fetch(match, GROUP_FUNCTION);
        g_autofree char *argument = g_match_info_fetch(match, GROUP_ARGUMENT);
        view_t whole = view_of_group(match, 0), method = view_of_group(match, GROUP_METHOD);
        view_t before = {text.data, (size_t)((method.data ? method : whole).data - text.data)};
        if (method.data)
            note_method(self, file, before, method, methods);
        else if (view_of_group(match, GROUP_OWN_GRPC).data)
            methods->has_own_grpc = true;
        else if (whole.data[0] == ':')
            note_path(self, file, before);
        else if (g_strcmp0(function, "file") == 0)
            bundle_get(self->bundle, argument, NULL);
        else if (g_strcmp0(function, "require") == 0 && !gather_module(self, argument, error))
            return false;
    }
    return true;
}

bool sources_gather(scenario_t *self, GError **error)
{
    methods_t methods = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < self->scripts->len; i++)
        ok = gather_from(self, self->scripts->pdata[i], &methods, error);
    if (ok && methods.first_unknown && !methods.has_own_grpc)
        ok = error_set(error, "%s", methods.first_unknown->message);
    g_clear_error(&methods.first_unknown);
    return ok;
}
