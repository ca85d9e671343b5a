#include "master/web/api.h"

#include "common/base/error.h"
#include "master/web/prometheus.h"
#include "master/web/response.h"

static void relay(web_request_t *request, json_t *answer, const char *error, unsigned error_status)
{
    if (error)
        web_request_reply(request, error_status, response_error(error));
    else
        web_request_reply(request, MHD_HTTP_OK, response_json(json_incref(answer)));
}

static void relay_query(web_request_t *request, json_t *answer, const char *error)
{
    relay(request, answer, error, MHD_HTTP_NOT_FOUND);
}

static void relay_command(web_request_t *request, json_t *answer, const char *error)
{
    relay(request, answer, error, MHD_HTTP_BAD_REQUEST);
}

typedef struct {
    const char *verb;
    const char *parameters; /* those of the query that are passed on */
} forwarded_t;

/* A query that fails has found nothing, and a command that fails is refused. */
static void serve_forwarded(web_request_t *request)
{
    const web_route_t *route = web_request_route(request);
    const forwarded_t *command = route->data;
    g_auto(GStrv) arguments = web_request_arguments(request, command->parameters);
    web_request_ask(request, command->verb, arguments,
                    g_str_equal(route->method, "GET") ? relay_query : relay_command);
}

static bool add_option(GPtrArray *arguments, const char *name, const json_t *value, GError **error)
{
    if (json_is_null(value))
        return true;
    if (json_is_array(value) || json_is_object(value))
        return error_set(error, "\"%s\" must be a text, number or boolean, or a list of them",
                         name);
    g_autofree char *text = json_is_string(value)
                                ? g_strdup(json_string_value(value))
                                : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    g_autofree char *option = g_strdelimit(g_strdup(name), "_", '-');
    g_ptr_array_add(arguments, g_strconcat(option, "=", text, NULL));
    return true;
}

static bool add_options(GPtrArray *arguments, const char *name, const json_t *values,
                        GError **error)
{
    if (!json_is_array(values))
        return add_option(arguments, name, values, error);
    for (size_t i = 0; i < json_array_size(values); i++) {
        if (!add_option(arguments, name, json_array_get(values, i), error))
            return false;
    }
    return true;
}

/* The master knows only load options by these names, and none of those is a path. */
static bool parse_options(GPtrArray *arguments, view_t body, GError **error)
{
    if (body.length == 0)
        return true;
    json_error_t problem;
    json_auto_t *options = json_loadb(body.data, body.length, JSON_REJECT_DUPLICATES, &problem);
    if (!options)
        return error_set(error, "the body is not JSON: line %d, column %d: %s", problem.line,
                         problem.column, problem.text);
    if (!json_is_object(options))
        return error_set(error, "the body must be a JSON object, such as {\"users\": 10}");
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        if (!add_options(arguments, json_object_iter_key(at), json_object_iter_value(at), error))
            return false;
    }
    return true;
}

static void serve_start(web_request_t *request)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (!parse_options(arguments, web_request_body(request), &error)) {
        relay_command(request, NULL, error->message);
        return;
    }
    g_ptr_array_add(arguments, NULL);
    web_request_ask(request, "start", (char **)arguments->pdata, relay_command);
}

static void reply_metrics(web_request_t *request, json_t *metrics, const char *error G_GNUC_UNUSED)
{
    web_request_reply(request, MHD_HTTP_OK,
                      response_text(PROMETHEUS_CONTENT_TYPE, prometheus_text(metrics)));
}

static void serve_metrics(web_request_t *request)
{
    web_request_ask(request, "metrics", NULL, reply_metrics);
}

const web_route_t api_routes[] = {
    {"GET", "/api/status", serve_forwarded, &(forwarded_t){"status", ""}},
    {"GET", "/api/stats", serve_forwarded, &(forwarded_t){"stats-text", "brief outline run"}},
    {"GET", "/api/result", serve_forwarded, &(forwarded_t){"result", "run"}},
    {"GET", "/api/request", serve_forwarded, &(forwarded_t){"request", "method name"}},
    {"GET", "/api/runs", serve_forwarded, &(forwarded_t){"runs", ""}},
    {"POST", "/api/start", serve_start, NULL},
    {"POST", "/api/stop", serve_forwarded, &(forwarded_t){"stop", "teardown"}},
    {"POST", "/api/reset", serve_forwarded, &(forwarded_t){"reset", ""}},
    {"POST", "/api/quit", serve_forwarded, &(forwarded_t){"quit", ""}},
    {"GET", "/metrics", serve_metrics, NULL},
    {0},
};
