#include "master/web/prometheus.h"

#include <math.h>

#include "common/base/text.h"
#include "master/summary/read.h"

/* A metric with a sample for each row of a list. */
typedef struct {
    const char *name, *type, *help;
    const char *key; /* of the row's value; for a summary, of its latency distribution */
    double scale;    /* to Prometheus's base unit */
} family_t;

typedef struct {
    const char *name;
    const char *key; /* where the row has its text */
} label_t;

static const label_t no_labels[] = {{0}};
static const label_t name_labels[] = {{"name", "name"}, {0}};
static const label_t request_labels[] = {{"method", "method"}, {"name", "name"}, {0}};
static const label_t stream_labels[] = {{"protocol", "protocol"}, {"name", "name"}, {0}};
static const label_t worker_labels[] = {{"worker", "id"}, {0}};
static const label_t check_labels[] = {{"check", "label"}, {0}};
static const label_t threshold_labels[] = {{"threshold", "label"}, {0}};

static const family_t worker_families[] = {
    {"worker_users", "gauge", "Users running on the worker.", "users", 1},
    {"worker_cpu_ratio", "gauge", "Share of one core in use.", "cpu_percent", 0.01},
    {"worker_loop_lag_seconds", "gauge", "Longest wait of due work.", "loop_lag_ms", 0.001},
    {"worker_memory_bytes", "gauge", "Resident memory.", "memory_bytes", 1},
    {"worker_open_descriptors", "gauge", "Open files and sockets.", "descriptors", 1},
    {"worker_overloaded", "gauge", "1 if too busy to keep up.", "overloaded", 1},
    {0},
};

static const family_t request_families[] = {
    {"requests_total", "counter", "Finished requests, failures included.", "count", 1},
    {"request_failures_total", "counter", "Failed requests.", "failures", 1},
    {"requests_interrupted_total", "counter", "Requests cut off unanswered.", "interrupted", 1},
    {"requests_hung_total", "counter", "Requests cut off after a long wait.", "hung", 1},
    {"requests_resent_total", "counter", "Times that a request was sent again.", "resent", 1},
    {"received_bytes_total", "counter", "Bytes received.", "bytes_received", 1},
    {"sent_bytes_total", "counter", "Bytes sent.", "bytes_sent", 1},
    {"request_duration_seconds", "summary", "Latency over the run.", "latency_ms", 0.001},
    {0},
};

static const family_t stream_families[] = {
    {"streams_opened_total", "counter", "Streams opened.", "opened", 1},
    {"streams_failed_total", "counter", "Streams that failed once open.", "failed", 1},
    {"streams_open", "gauge", "Most streams open in the last second.", "current_open", 1},
    {"messages_sent_total", "counter", "Messages sent.", "sent", 1},
    {"messages_received_total", "counter", "Messages received.", "received", 1},
    {"message_sent_bytes_total", "counter", "Bytes of messages sent.", "bytes_sent", 1},
    {"message_received_bytes_total", "counter", "Bytes of messages received.", "bytes_received", 1},
    {"first_message_seconds", "summary", "Time to a first message.", "first_message_ms", 0.001},
    {"message_gap_seconds", "summary", "Time between messages.", "gap_ms", 0.001},
    {"stream_duration_seconds", "summary", "How long streams lasted.", "duration_ms", 0.001},
    {0},
};

static const family_t iteration_families[] = {
    {"iterations_total", "counter", "Completed iterations.", "completed", 1},
    {"iterations_failed_total", "counter", "Iterations with a failure.", "failed", 1},
    {"iterations_interrupted_total", "counter", "Iterations cut off.", "interrupted", 1},
    {"arrivals_dropped_total", "counter", "Arrivals that found no free user.", "dropped", 1},
    {0},
};

static const family_t check_families[] = {
    {"checks_passed_total", "counter", "Checks that held.", "passed", 1},
    {"checks_failed_total", "counter", "Checks that failed.", "failed", 1},
    {0},
};

static const family_t transaction_families[] = {
    {"transaction_duration_seconds", "summary", "Time taken, over the run.", "latency_ms", 0.001},
    {"transaction_failures_total", "counter", "Failed transactions.", "failures", 1},
    {0},
};

static const family_t timer_families[] = {
    {"custom_duration_seconds", "summary", "The scenario's timers.", "latency_ms", 0.001},
    {0},
};

static const family_t counter_families[] = {
    {"custom_total", "counter", "The scenario's counters.", "total", 1},
    {0},
};

static const family_t gauge_families[] = {
    {"custom_level", "gauge", "The scenario's gauges.", "last", 1},
    {0},
};

static const family_t threshold_families[] = {
    {"threshold_passed", "gauge", "1 if the threshold holds so far.", "passed", 1},
    {0},
};

static const family_t last_second_families[] = {
    {"intended_users", "gauge", "Users that the plan asks for.", "intended_users", 1},
    {"intended_arrivals_per_second", "gauge", "The open model's rate.", "intended_rate", 1},
    {0},
};

static const label_t quantiles[] = {{"0.5", "p50"},  {"0.9", "p90"},     {"0.95", "p95"},
                                    {"0.99", "p99"}, {"0.999", "p99.9"}, {0}};

static void append_head(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP throng_%s %s\n# TYPE throng_%s %s\n", name, help, name,
                           type);
}

static void append_label(GString *labels, const char *name, const char *value)
{
    if (labels->len > 0)
        g_string_append_c(labels, ',');
    g_string_append(g_string_append(labels, name), "=\"");
    for (const char *at = value; *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(labels, '"');
}

/* A large run has tens of thousands of lines, so they are put together without printf. */
static void end_with_count(GString *out, uint64_t count)
{
    text_append_count(out, count);
    g_string_append_c(out, '\n');
}

static void append_sample(GString *out, const char *name, const char *suffix, const char *labels,
                          double value)
{
    const char *parts[] = {"throng_",          name,   suffix,
                           *labels ? "{" : "", labels, *labels ? "} " : " "};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append(out, parts[i]);
    if (value >= 0 && value < 1e15 && value == floor(value)) {
        end_with_count(out, (uint64_t)value);
        return;
    }
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(out, g_ascii_formatd(number, sizeof number, "%.15g", value));
    g_string_append_c(out, '\n');
}

/* A sample with one label more than `labels`. */
static void append_labelled(GString *out, const char *name, const char *labels, const char *label,
                            const char *text, double value)
{
    g_autoptr(GString) all = g_string_new(labels);
    append_label(all, label, text);
    append_sample(out, name, "", all->str, value);
}

static void append_quantiles(GString *out, const char *name, const char *labels, const char *label,
                             const json_t *latency)
{
    for (const label_t *quantile = quantiles; quantile->name; quantile++)
        append_labelled(out, name, labels, label, quantile->name,
                        summary_number(latency, quantile->key) / 1000);
}

static void append_row(GString *out, const family_t *family, const label_t *labels,
                       const json_t *row)
{
    if (!summary_has(row, family->key))
        return;
    const json_t *value = json_object_get(row, family->key);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const label_t *label = labels; label->name; label++)
        append_label(text, label->name, summary_text(row, label->key));

    if (!g_str_equal(family->type, "summary")) {
        append_sample(out, family->name, "", text->str,
                      json_is_true(value) ? 1 : json_number_value(value) * family->scale);
        return;
    }
    double count = summary_number(summary_has(value, "count") ? value : row, "count");
    append_quantiles(out, family->name, text->str, "quantile", value);
    append_sample(out, family->name, "_sum", text->str,
                  summary_number(value, "mean") * count * family->scale);
    append_sample(out, family->name, "_count", text->str, count);
}

/* `rows` is a list of objects, or one. */
static void append_families(GString *out, const family_t *families, const label_t *labels,
                            const json_t *rows)
{
    for (const family_t *family = families; family->name; family++) {
        append_head(out, family->name, family->type, family->help);
        if (json_is_object(rows))
            append_row(out, family, labels, rows);
        for (size_t i = 0; i < json_array_size(rows); i++)
            append_row(out, family, labels, json_array_get(rows, i));
    }
}

static bool has_state(const json_t *object, const char *state)
{
    return g_str_equal(summary_text(object, "state"), state);
}

static void append_state(GString *out, const json_t *status)
{
    static const char *const states[] = {"ready", "hatching", "running", "stopping", "stopped"};
    append_head(out, "state", "gauge", "1 for the state that the master is in.");
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        append_labelled(out, "state", "", "state", states[i], has_state(status, states[i]));
}

static void append_users(GString *out, const json_t *status)
{
    append_head(out, "users", "gauge", "Users running in the cluster.");
    append_sample(out, "users", "", "", summary_number(status, "users"));
    append_head(out, "class_users", "gauge", "Users running, by class.");
    json_t *classes = json_object_get(status, "classes");
    for (void *at = json_object_iter(classes); at; at = json_object_iter_next(classes, at))
        append_labelled(out, "class_users", "", "class", json_object_iter_key(at),
                        json_number_value(json_object_iter_value(at)));
}

static void append_workers(GString *out, const json_t *workers)
{
    json_auto_t *live = json_array();
    for (size_t i = 0; i < json_array_size(workers); i++) {
        if (!has_state(json_array_get(workers, i), "lost"))
            json_array_append(live, json_array_get(workers, i));
    }
    append_head(out, "workers", "gauge", "Workers that are connected.");
    append_sample(out, "workers", "", "", (double)json_array_size(live));
    append_head(out, "lost_workers", "gauge", "Workers that went silent.");
    append_sample(out, "lost_workers", "", "",
                  (double)(json_array_size(workers) - json_array_size(live)));
    append_families(out, worker_families, worker_labels, live);
}

static void append_script_errors(GString *out, const json_t *errors)
{
    double total = 0;
    for (size_t i = 0; i < json_array_size(errors); i++)
        total += summary_number(json_array_get(errors, i), "count");
    append_head(out, "script_errors_total", "counter", "Errors raised by the scenario.");
    append_sample(out, "script_errors_total", "", "", total);
}

/* The scenario and --threshold may state the same one, but a series must appear once. */
static void append_thresholds(GString *out, const json_t *thresholds)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    json_auto_t *distinct = json_array();
    for (size_t i = 0; i < json_array_size(thresholds); i++) {
        json_t *threshold = json_array_get(thresholds, i);
        if (g_hash_table_add(seen, (char *)summary_text(threshold, "label")))
            json_array_append(distinct, threshold);
    }
    append_families(out, threshold_families, threshold_labels, distinct);
}

static void append_last_second(GString *out, const json_t *series)
{
    const json_t *point = json_array_get(series, json_array_size(series) - 1);
    append_families(out, last_second_families, no_labels, point);
    const char *name = "current_latency_seconds";
    append_head(out, name, "gauge", "Latency of all requests in the last second, by rank.");
    const json_t *latency = json_object_get(point, "latency_ms");
    if (json_is_object(latency))
        append_quantiles(out, name, "", "rank", latency);
}

static void append_results(GString *out, const json_t *summary)
{
    append_families(out, request_families, request_labels, json_object_get(summary, "requests"));
    append_families(out, stream_families, stream_labels, json_object_get(summary, "streams"));
    append_families(out, iteration_families, no_labels, json_object_get(summary, "iterations"));
    append_families(out, check_families, check_labels, json_object_get(summary, "checks"));
    append_families(out, transaction_families, name_labels,
                    json_object_get(summary, "transactions"));
    append_families(out, timer_families, name_labels, json_object_get(summary, "timers"));
    append_families(out, counter_families, name_labels, json_object_get(summary, "counters"));
    append_families(out, gauge_families, name_labels, json_object_get(summary, "gauges"));
    append_thresholds(out, json_object_get(summary, "thresholds"));
    append_script_errors(out, json_object_get(summary, "script_errors"));
    if (!summary_flag(summary, "complete"))
        append_last_second(out, json_object_get(summary, "series"));
}

static void append_bucket(GString *out, const GString *start, const char *bound, uint64_t count)
{
    g_string_append_len(out, start->str, (gssize)start->len);
    g_string_append(out, bound);
    end_with_count(out, count);
}

static void append_histogram(GString *out, const json_t *buckets)
{
    static const char *const keys[] = {"group", "method", "name", "status"};
    const char *name = "request_latency_seconds";
    g_autoptr(GPtrArray) bounds = g_ptr_array_new_with_free_func(g_free);
    const json_t *bound, *row, *count;
    for (EACH_IN(bound, buckets, "bounds_s"))
        g_ptr_array_add(bounds, g_strdup_printf(",le=\"%g\"} ", json_number_value(bound)));
    g_ptr_array_add(bounds, g_strdup(",le=\"+Inf\"} "));
    append_head(out, name, "histogram", "Latency of finished requests.");
    g_autoptr(GString) labels = g_string_new(NULL);
    g_autoptr(GString) start = g_string_new(NULL);
    for (EACH_IN(row, buckets, "rows")) {
        g_string_truncate(labels, 0);
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
            append_label(labels, keys[i], summary_text(row, keys[i]));
        g_string_printf(start, "throng_%s_bucket{%s", name, labels->str);
        uint64_t so_far = 0;
        for (EACH_IN(count, row, "counts")) {
            so_far += (uint64_t)json_integer_value(count);
            append_bucket(out, start, bounds->pdata[count_index], so_far);
        }
        append_sample(out, name, "_sum", labels->str, summary_number(row, "sum_s"));
        append_sample(out, name, "_count", labels->str, (double)so_far);
    }
}

char *prometheus_text(const json_t *metrics)
{
    const json_t *status = json_object_get(metrics, "status");
    const json_t *summary = json_object_get(metrics, "summary");
    GString *out = g_string_new(NULL);
    append_state(out, status);
    append_users(out, status);
    append_workers(out, json_object_get(status, "workers"));
    if (summary) {
        append_results(out, summary);
        append_histogram(out, json_object_get(metrics, "buckets"));
    }
    return g_string_free(out, false);
}
