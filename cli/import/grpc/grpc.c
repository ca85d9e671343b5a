#include "cli/import/grpc/grpc.h"

#include "cli/import/grpc/sample.h"
#include "common/base/text.h"
#include "common/protobuf/descriptor.h"

enum { MAX_METHODS = 5000 };

static char *origin_of(const char *url, GError **error)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GRegex) pattern =
        g_regex_new("^grpc(s?://(?:[\\w.-]+|\\[[\\da-f:.]+\\]):\\d{1,5})/?\\z",
                    G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    if (g_regex_match(pattern, url, 0, &match))
        return g_match_info_expand_references(match, "http\\L\\1", NULL);
    error_set(error, "the address of a server is grpc://HOST:PORT, or grpcs://HOST:PORT for TLS");
    return NULL;
}

static const char *write_task(lua_writer_t *writer, const protobuf_method_t *method)
{
    const char *name = writer_string(writer, method->name);
    const char *message = sample_message(writer, method->input), *body;
    if (method->client_streaming || method->server_streaming)
        body = writer_format(writer, "local s = u:grpc_stream(api, %s)\ns:send(%s)\n%s%s", name,
                             message, method->client_streaming ? "s:finish()\n" : "",
                             method->server_streaming
                                 ? "for _ = 1, 10 do\n"
                                   "  if not s:receive { timeout = 1 } then break end\n"
                                   "end\n"
                                   "s:close()\n"
                                 : "for _ in s:messages() do end\n");
    else
        body = writer_format(writer, "u:grpc(api, %s, %s)\n", name, message);
    return writer_block(writer, writer_format(writer, "{ name = %s, run = function(u)", name), body,
                        "end }");
}

static const char *write_class(lua_writer_t *writer, const char *host,
                               const reflection_options_t *server, const GPtrArray *tasks)
{
    GPtrArray *fields = writer_list(writer);
    writer_push(fields, "name = \"client\"");
    writer_add(writer, fields, "host = %s", writer_string(writer, host));
    if (server->insecure)
        writer_push(fields, "http = { insecure = true }");
    else if (server->ca_file)
        writer_add(writer, fields, "http = { ca_file = %s }",
                   writer_string(writer, writer_keep(writer, g_canonicalize_filename(
                                                                 server->ca_file, NULL))));
    writer_push(fields, "wait = 1");
    writer_add(writer, fields, "tasks = %s", writer_tall_table(writer, tasks));
    return writer_tall_table(writer, fields);
}

/* The files may hold other services than those that the server offers. */
static bool add_tasks(lua_writer_t *writer, const protobuf_schema_t *schema,
                      const GPtrArray *offered, GPtrArray *tasks, GPtrArray *gaps, GError **error)
{
    g_autoptr(GHashTable) missing = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < offered->len; i++)
        g_hash_table_add(missing, offered->pdata[i]);
    for (guint i = 0; i < schema->services->len; i++) {
        const protobuf_service_t *service = schema->services->pdata[i];
        if (!g_hash_table_remove(missing, service->name))
            continue;
        for (size_t j = 0; j < service->method_count; j++) {
            writer_push(tasks, write_task(writer, &service->methods[j]));
            if (tasks->len > MAX_METHODS || writer_overflowed(writer))
                return error_set(error, "too much for one scenario: the limit is %d methods",
                                 MAX_METHODS);
        }
    }
    for (guint i = 0; i < offered->len; i++) {
        g_autofree char *name = text_printable(view_of(offered->pdata[i]));
        if (g_hash_table_remove(missing, offered->pdata[i]))
            g_ptr_array_add(gaps, g_strdup_printf("the server does not describe %.200s", name));
    }
    return tasks->len > 0 || error_set(error, "the server describes no method to call");
}

static char *write_scenario(lua_writer_t *writer, const char *set_name, const char *class,
                            const GPtrArray *gaps)
{
    GPtrArray *marks = writer_list(writer);
    for (guint i = 0; i < gaps->len; i++)
        writer_push(marks, writer_comment(
                               writer, writer_format(writer, "TODO: %s", (char *)gaps->pdata[i])));
    return g_strdup_printf(
        "-- Calls every method of a gRPC server with made-up values. Before you run it, put in "
        "real\n"
        "-- ones, and remove the methods that change or delete what you want to keep.\n"
        "%slocal throng = require \"throng\"\n\nlocal api = throng.proto(%s)\n\nthrong.user %s\n",
        writer_join(writer, marks, ""), writer_string(writer, set_name), class);
}

bool grpc_import(const import_options_t *options, const reflection_options_t *server,
                 const char *set_name, GString *set, import_result_t *result, GError **error)
{
    g_autoptr(GPtrArray) offered = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) gaps = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *origin = origin_of(options->path, error);
    protobuf_schema_t *schema = origin && reflection_ask(origin, server, offered, set, error)
                                    ? protobuf_schema_load((view_t){set->str, set->len}, error)
                                    : NULL;
    lua_writer_t *writer = lua_writer_new();
    GPtrArray *tasks = writer_list(writer);
    bool done = schema && add_tasks(writer, schema, offered, tasks, gaps, error);
    if (done) {
        const char *class =
            write_class(writer, options->host ? options->host : origin, server, tasks);
        *result = (import_result_t){write_scenario(writer, set_name, class, gaps),
                                    g_ptr_array_ref(gaps), g_ptr_array_new_with_free_func(g_free)};
    } else {
        g_prefix_error(error, "%s: ", options->path);
    }
    lua_writer_destroy(&writer);
    protobuf_schema_destroy(&schema);
    return done;
}
