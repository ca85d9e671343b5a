#include "cli/local/url_scenario.h"

#include "common/base/text.h"
#include "common/plan/settings.h"

#define SCENARIO_NAME "url.lua"

static const char *path_of(const char *url)
{
    const char *authority = strstr(url, "://");
    authority = authority ? authority + strlen("://") : url;
    return authority + strcspn(authority, "/?#");
}

char *url_scenario_host(const char *url, GError **error)
{
    g_autofree char *host = g_strndup(url, (size_t)(path_of(url) - url));
    return settings_check_host(host, error) ? g_steal_pointer(&host) : NULL;
}

static bool is_token(const char *text)
{
    return g_regex_match_simple("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$", text,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

static void append_literal(GString *lua, const char *before, view_t text, const char *after)
{
    g_autofree char *literal = text_lua_literal(text);
    g_string_append_printf(lua, "%s%s%s", before, literal, after);
}

static bool append_headers(GString *lua, const GPtrArray *headers, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_string_append(lua, headers->len ? "options.headers = {}\n" : "");
    for (guint i = 0; i < headers->len; i++) {
        g_auto(GStrv) parts = g_strsplit(headers->pdata[i], ":", 2);
        if (g_strv_length(parts) != 2 || !is_token(parts[0]))
            return error_set(error, "--header: write it as 'Name: value'");
        if (strpbrk(parts[1], "\r\n"))
            return error_set(error, "--header: the value of %s has a line break", parts[0]);
        if (!g_hash_table_add(seen, g_ascii_strdown(parts[0], -1)))
            return error_set(error, "--header: %s is given twice; join the values", parts[0]);
        append_literal(lua, "options.headers[", view_of(parts[0]), "] = ");
        append_literal(lua, "", view_of(g_strstrip(parts[1])), "\n");
    }
    return true;
}

static bool append_body(GString *lua, const url_request_t *request, GError **error)
{
    if (request->body && request->body_file)
        return error_set(error, "--body and --body-file both give the body: use only one");
    if (request->body)
        append_literal(lua, "options.body = ", view_of(request->body), "\n");
    if (!request->body_file)
        return true;
    g_autofree char *content = NULL;
    size_t length;
    if (!g_file_get_contents(request->body_file, &content, &length, error)) {
        g_prefix_error(error, "--body-file: ");
        return false;
    }
    append_literal(lua, "options.body = ", (view_t){content, length}, "\n");
    return true;
}

static bool append_class(GString *lua, const char *url, const url_request_t *request,
                         GError **error)
{
    const char *usual = request->body || request->body_file ? "POST" : "GET";
    g_autofree char *method = g_ascii_strup(request->method ? request->method : usual, -1);
    if (!is_token(method))
        return error_set(error, "--method: \"%s\" is not an HTTP method", request->method);
    const char *rest = path_of(url);
    if (strpbrk(rest, " \t\r\n"))
        return error_set(error, "the URL has a space or line break; write a space as %%20");
    g_autofree char *path =
        g_strdup_printf("%s%.*s", *rest == '/' ? "" : "/", (int)strcspn(rest, "#"), rest);

    /* A request without options takes the quicker path through the runtime. */
    g_string_append(lua, "options = next(options) and options\n");
    append_literal(lua, "local function request(u) u:request(", view_of(method), ", ");
    append_literal(lua, "", view_of(path), ", options) end\n");
    g_string_append(lua, "throng.user { name = \"user\", "
                         "tasks = { { name = \"request\", run = request } } }\n");
    return true;
}

bundle_t *url_scenario_new(const char *url, const url_request_t *request, GError **error)
{
    g_autoptr(GString) lua = g_string_new("local throng = require \"throng\"\n"
                                          "local options = {}\n");
    if (!append_headers(lua, request->headers, error) || !append_body(lua, request, error) ||
        !append_class(lua, url, request, error))
        return NULL;
    g_autoptr(GBytes) content = g_string_free_to_bytes(g_steal_pointer(&lua));
    bundle_t *bundle = bundle_new();
    if (!bundle_add(bundle, SCENARIO_NAME, content, error))
        bundle_destroy(&bundle);
    return bundle;
}
