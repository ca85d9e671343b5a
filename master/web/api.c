#include "master/web/api.h"

#include "common/base/error.h"
#include "master/web/prometheus.h"
#include "master/web/response.h"

static void relay(exchange_t *exchange, json_t *answer, const char *error, unsigned error_status)
{
    if (error)
        exchange_reply(exchange, error_status, response_error(error));
    else
        exchange_reply(exchange, MHD_HTTP_OK, response_json(json_incref(answer)));
}

static void relay_query(exchange_t *exchange, json_t *answer, const char *error)
{
    relay(exchange, answer, error, MHD_HTTP_NOT_FOUND);
}

static void relay_command(exchange_t *exchange, json_t *answer, const char *error)
{
    relay(exchange, answer, error, MHD_HTTP_BAD_REQUEST);
}

static void serve_status(exchange_t *exchange)
{
    exchange_ask(exchange, "status", NULL, relay_query);
}

static void serve_stats(exchange_t *exchange)
{
    char *arguments[] = {exchange_has_query(exchange, "brief") ? "brief" : NULL, NULL};
    exchange_ask(exchange, "stats", arguments, relay_query);
}

static void serve_result(exchange_t *exchange)
{
    exchange_ask(exchange, "result", NULL, relay_query);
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

static void serve_start(exchange_t *exchange)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (!parse_options(arguments, exchange_body(exchange), &error)) {
        relay_command(exchange, NULL, error->message);
        return;
    }
    g_ptr_array_add(arguments, NULL);
    exchange_ask(exchange, "start", (char **)arguments->pdata, relay_command);
}

static void serve_stop(exchange_t *exchange)
{
    exchange_ask(exchange, "stop", NULL, relay_command);
}

static void serve_reset(exchange_t *exchange)
{
    exchange_ask(exchange, "reset", NULL, relay_command);
}

static void serve_quit(exchange_t *exchange)
{
    exchange_ask(exchange, "quit", NULL, relay_command);
}

static void reply_metrics(exchange_t *exchange, json_t *status, json_t *summary)
{
    exchange_reply(exchange, MHD_HTTP_OK,
                   response_text(METRICS_CONTENT_TYPE, metrics_text(status, summary)));
}

static void serve_metrics(exchange_t *exchange)
{
    exchange_observe(exchange, true, reply_metrics);
}

const route_t api_routes[] = {
    {"GET", "/api/status", serve_status, NULL},
    {"GET", "/api/stats", serve_stats, NULL},
    {"GET", "/api/result", serve_result, NULL},
    {"POST", "/api/start", serve_start, NULL},
    {"POST", "/api/stop", serve_stop, NULL},
    {"POST", "/api/reset", serve_reset, NULL},
    {"POST", "/api/quit", serve_quit, NULL},
    {"GET", "/metrics", serve_metrics, NULL},
    {0},
};
