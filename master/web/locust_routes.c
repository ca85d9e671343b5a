#include "master/web/locust_routes.h"

#include "common/plan/settings.h"
#include "master/report/csv.h"
#include "master/web/dashboard.h"
#include "master/web/form.h"
#include "master/web/locust_json.h"
#include "master/web/response.h"

static void reply_json(web_request_t *request, json_t *value)
{
    web_request_reply(request, MHD_HTTP_OK, response_json(value));
}

/* Locust's scripts read "success", since its status is 200 either way. */
static json_t *outcome(const char *error, const char *success)
{
    g_autofree char *message = g_utf8_make_valid(error ? error : success, -1);
    return json_pack("{sb ss}", "success", !error, "message", message);
}

/* As in Locust, an empty field is not given, and an unknown one is the scenario's own option. */
static bool add_swarm_field(GPtrArray *arguments, const char *field, GError **error)
{
    const char *value = strchr(field, '=') + 1;
    g_autofree char *name = g_strndup(field, (size_t)(value - 1 - field));
    if (!*value || g_str_equal(name, "profile"))
        return true;
    if (g_str_equal(name, "user_classes") || g_str_equal(name, "shape_class"))
        return error_set(error, "%s is not supported: the scenario picks classes and shapes", name);

    const char *option = g_str_equal(name, "user_count") ? "users" : g_strdelimit(name, "_", '-');
    g_ptr_array_add(arguments, option_find(settings_options, option)
                                   ? g_strconcat(option, "=", value, NULL)
                                   : g_strconcat("env=", field, NULL));
    return true;
}

static bool parse_swarm(GPtrArray *arguments, const web_request_t *request, GError **error)
{
    g_autoptr(GPtrArray) fields = form_parse(request);
    if (!fields)
        return error_set(error, "the body must be a form, such as user_count=10&spawn_rate=2");
    for (guint i = 0; i < fields->len; i++) {
        if (!add_swarm_field(arguments, fields->pdata[i], error))
            return false;
    }
    g_ptr_array_add(arguments, NULL);
    return true;
}

static void reply_swarming(web_request_t *request, json_t *status G_GNUC_UNUSED, json_t *summary)
{
    json_t *reply = outcome(NULL, "Swarming started");
    json_t *settings = json_object_get(summary, "settings");
    json_t *host = json_object_get(settings, "host");
    json_object_set(reply, "host", host ? host : json_null());
    json_t *run_time = json_object_get(settings, "run_time_s");
    if (json_is_number(run_time))
        json_object_set(reply, "run_time", run_time);
    reply_json(request, reply);
}

static void on_started(web_request_t *request, json_t *status G_GNUC_UNUSED, const char *error)
{
    if (error)
        reply_json(request, outcome(error, NULL));
    else
        web_request_observe(request, true, reply_swarming);
}

static void serve_swarm(web_request_t *request)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (parse_swarm(arguments, request, &error))
        web_request_ask(request, "start", (char **)arguments->pdata, on_started);
    else
        on_started(request, NULL, error->message);
}

static void on_stopped(web_request_t *request, json_t *status G_GNUC_UNUSED, const char *error)
{
    reply_json(request, outcome(error, "Test stopped"));
}

static void serve_stop(web_request_t *request)
{
    web_request_ask(request, "stop", NULL, on_stopped);
}

static void on_reset(web_request_t *request, json_t *status G_GNUC_UNUSED, const char *error)
{
    if (error)
        web_request_reply(request, MHD_HTTP_BAD_REQUEST, response_error(error));
    else
        web_request_reply(request, MHD_HTTP_OK, response_text("text/plain", g_strdup("ok")));
}

static void serve_reset(web_request_t *request)
{
    web_request_ask(request, "reset", NULL, on_reset);
}

static void reply_requests(web_request_t *request, json_t *status, json_t *summary)
{
    reply_json(request, locust_json_requests(status, summary));
}

static void serve_requests(web_request_t *request)
{
    web_request_observe(request, true, reply_requests);
}

static void reply_exceptions(web_request_t *request, json_t *status G_GNUC_UNUSED, json_t *summary)
{
    reply_json(request, locust_json_exceptions(summary));
}

static void serve_exceptions(web_request_t *request)
{
    web_request_observe(request, true, reply_exceptions);
}

static void reply_worker_count(web_request_t *request, json_t *status,
                               json_t *summary G_GNUC_UNUSED)
{
    reply_json(request, locust_json_worker_count(status));
}

static void serve_worker_count(web_request_t *request)
{
    web_request_observe(request, true, reply_worker_count);
}

typedef struct {
    const char *file_name;
    history_render_fn *render;
} download_t;

/* Before the first run a file has only its titles. */
static void reply_csv(web_request_t *request, json_t *csv, const char *error)
{
    const download_t *download = web_request_route(request)->data;
    char *text =
        error ? g_string_free(download->render(NULL), false) : g_strdup(json_string_value(csv));
    struct MHD_Response *response = response_text("text/csv; charset=utf-8", text);
    web_request_reply(request, MHD_HTTP_OK, response_as_file(response, download->file_name));
}

static void serve_csv(web_request_t *request)
{
    const download_t *download = web_request_route(request)->data;
    web_request_render(request, download->render, reply_csv);
}

static const download_t stats_file = {"requests.csv", csv_stats};
static const download_t history_file = {"requests_full_history.csv", csv_history};
static const download_t failures_file = {"failures.csv", csv_failures};
static const download_t exceptions_file = {"exceptions.csv", csv_exceptions};

const web_route_t locust_routes[] = {
    {"POST", "/swarm", serve_swarm, NULL},
    {"GET", "/stop", serve_stop, NULL},
    {"GET", "/stats/reset", serve_reset, NULL},
    {"GET", "/stats/requests", serve_requests, NULL},
    {"GET", "/stats/report", dashboard_serve_report, NULL},
    {"GET", "/exceptions", serve_exceptions, NULL},
    {"GET", "/worker-count", serve_worker_count, NULL},
    {"GET", "/stats/requests/csv", serve_csv, &stats_file},
    {"GET", "/stats/requests_full_history/csv", serve_csv, &history_file},
    {"GET", "/stats/failures/csv", serve_csv, &failures_file},
    {"GET", "/exceptions/csv", serve_csv, &exceptions_file},
    {0},
};
