#include "master/web/locust_json.h"

#include "master/summary/read.h"

enum { MAX_ROWS = 500 };

static const char *locust_state(const json_t *object)
{
    const char *state = summary_text(object, "state");
    if (g_str_equal(state, "hatching"))
        return "spawning";
    return g_str_equal(state, "lost") ? "missing" : state;
}

static json_t *map_rows(const json_t *rows, size_t most, json_t *(*convert)(const json_t *))
{
    json_t *converted = json_array();
    for (size_t i = 0; i < MIN(json_array_size(rows), most); i++)
        json_array_append_new(converted, convert(json_array_get(rows, i)));
    return converted;
}

static void set_real(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(value));
}

static void set_rates(json_t *object, const json_t *row)
{
    double failing = summary_failure_rate(row);
    set_real(object, "current_rps", summary_number(row, "current_rps"));
    set_real(object, "current_fail_per_sec", summary_number(row, "current_failures_per_s"));
    set_real(object, "total_rps", summary_number(row, "rps"));
    set_real(object, "total_fail_per_sec", summary_number(row, "rps") * failing);
}

static json_t *stats_entry(const json_t *row)
{
    json_t *entry = json_pack("{ss ss sI sI}", "method", summary_text(row, "method"), "name",
                              summary_text(row, "name"), "num_requests",
                              (json_int_t)summary_count(row, "count"), "num_failures",
                              (json_int_t)summary_count(row, "failures"));
    const json_t *latency = json_object_get(row, "latency_ms");
    set_real(entry, "min_response_time", summary_number(latency, "min"));
    set_real(entry, "max_response_time", summary_number(latency, "max"));
    set_real(entry, "avg_response_time", summary_number(latency, "mean"));
    set_real(entry, "median_response_time", summary_number(latency, "p50"));
    set_real(entry, "response_time_percentile_0.95", summary_number(latency, "p95"));
    set_real(entry, "response_time_percentile_0.99", summary_number(latency, "p99"));
    set_real(entry, "avg_content_length",
             summary_ratio(summary_number(row, "bytes_received"), summary_number(row, "count")));
    set_rates(entry, row);
    return entry;
}

static json_t *stats_entries(const json_t *summary)
{
    json_t *entries = map_rows(json_object_get(summary, "requests"), MAX_ROWS, stats_entry);
    json_t *total = stats_entry(json_object_get(summary, "total"));
    json_object_set_new(total, "name", json_string("Aggregated"));
    json_array_append_new(entries, total);
    return entries;
}

static json_t *epoch_seconds(const char *utc)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(utc, NULL);
    return time ? json_integer(g_date_time_to_unix(time)) : json_null();
}

static json_t *error_entry(const json_t *error)
{
    return json_pack("{ss ss ss sI so so}", "method", summary_text(error, "method"), "name",
                     summary_text(error, "name"), "error", summary_text(error, "message"),
                     "occurrences", (json_int_t)summary_count(error, "count"), "first_seen",
                     epoch_seconds(summary_text(error, "first_seen")), "last_seen",
                     epoch_seconds(summary_text(error, "last_seen")));
}

static json_t *worker_entry(const json_t *worker)
{
    return json_pack("{ss ss sI sf sI}", "id", summary_text(worker, "id"), "state",
                     locust_state(worker), "user_count", (json_int_t)summary_count(worker, "users"),
                     "cpu_usage", summary_number(worker, "cpu_percent"), "memory_usage",
                     (json_int_t)summary_count(worker, "memory_bytes"));
}

/* Of the latest second that had a request. */
static json_t *current_percentiles(const json_t *series)
{
    const json_t *latency = NULL;
    for (size_t i = json_array_size(series); i > 0 && !json_is_object(latency); i--)
        latency = json_object_get(json_array_get(series, i - 1), "latency_ms");
    return json_pack("{sO? sO?}", "response_time_percentile_0.5", json_object_get(latency, "p50"),
                     "response_time_percentile_0.95", json_object_get(latency, "p95"));
}

json_t *locust_json_worker_count(const json_t *status)
{
    const json_t *workers = json_object_get(status, "workers");
    json_int_t live = 0;
    for (size_t i = 0; i < json_array_size(workers); i++)
        live += !g_str_equal(summary_text(json_array_get(workers, i), "state"), "lost");
    return json_pack("{sI}", "worker_count", live);
}

json_t *locust_json_requests(const json_t *status, const json_t *summary)
{
    json_t *report =
        json_pack("{so so so ss sI so}", "stats", stats_entries(summary), "errors",
                  map_rows(json_object_get(summary, "errors"), MAX_ROWS, error_entry),
                  "current_response_time_percentiles",
                  current_percentiles(json_object_get(summary, "series")), "state",
                  locust_state(status), "user_count", (json_int_t)summary_count(status, "users"),
                  "workers", map_rows(json_object_get(status, "workers"), SIZE_MAX, worker_entry));
    const json_t *total = json_object_get(summary, "total");
    set_rates(report, total);
    /* Here, unlike in its rows, Locust means the current rates by these. */
    set_real(report, "total_rps", summary_number(total, "current_rps"));
    set_real(report, "total_fail_per_sec", summary_number(total, "current_failures_per_s"));
    set_real(report, "fail_ratio", summary_failure_rate(total));
    json_object_update_new(report, locust_json_worker_count(status));
    return report;
}

static json_t *exception_entry(const json_t *error)
{
    const json_t *workers = json_object_get(error, "workers");
    g_autoptr(GString) nodes = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(workers); i++)
        g_string_append_printf(nodes, "%s%s", i ? ", " : "",
                               json_string_value(json_array_get(workers, i)));
    return json_pack("{sI ss ss ss}", "count", (json_int_t)summary_count(error, "count"), "msg",
                     summary_text(error, "message"), "traceback", summary_text(error, "traceback"),
                     "nodes", nodes->str);
}

json_t *locust_json_exceptions(const json_t *summary)
{
    const json_t *errors = json_object_get(summary, "script_errors");
    return json_pack("{so}", "exceptions", map_rows(errors, SIZE_MAX, exception_entry));
}
