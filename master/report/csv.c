#include "master/report/csv.h"

#include <string.h>

#include "master/summary/read.h"

#define PERCENTILE_COLUMNS "50%,66%,75%,80%,90%,95%,98%,99%,99.9%,99.99%,100%"
#define TOTAL_NAME "Aggregated"

void csv_append_text(GString *out, const char *text)
{
    char first = text[strspn(text, " ")];
    bool quoted = strpbrk(text, ",;\"\r\n");
    if (quoted)
        g_string_append_c(out, '"');
    if (first && strchr("=+-@\t\r\n", first))
        g_string_append_c(out, '\'');
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
        g_string_append_c(g_string_append_len(out, text, quote + 1 - text), '"');
    g_string_append(out, text);
    if (quoted)
        g_string_append_c(out, '"');
}

/* Each add_ function leaves a comma after its cell, and end_line takes the last one back. */
static void add_text(GString *out, const char *text)
{
    csv_append_text(out, text);
    g_string_append_c(out, ',');
}

static void add_number(GString *out, double number)
{
    g_string_append_printf(out, "%.15g,", number);
}

static void add_numbers(GString *out, const json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        add_number(out, summary_number(object, *keys));
}

static void end_line(GString *out)
{
    g_string_append(g_string_truncate(out, out->len - 1), "\r\n");
}

static void add_if_known(GString *out, const json_t *object, const char *key)
{
    if (summary_has(object, key))
        add_number(out, summary_number(object, key));
    else
        add_text(out, "N/A");
}

static void add_percentiles(GString *out, const json_t *latency)
{
    static const char *const keys[] = {"p50", "p66", "p75",   "p80",    "p90", "p95",
                                       "p98", "p99", "p99.9", "p99.99", "max"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        add_if_known(out, latency, keys[i]);
}

/* The count, failures, median, mean, min, max and mean size. */
static void add_totals(GString *out, const json_t *totals, const char *count_key)
{
    double count = summary_number(totals, count_key);
    add_number(out, count);
    add_number(out, summary_number(totals, "failures"));
    add_numbers(out, json_object_get(totals, "latency_ms"),
                (const char *[]){"p50", "mean", "min", "max", NULL});
    add_number(out, summary_ratio(summary_number(totals, "bytes_received"), count));
}

static void add_stats_line(GString *out, const json_t *row, const char *name, double duration)
{
    add_text(out, summary_text(row, "method"));
    add_text(out, name);
    add_totals(out, row, "count");
    add_number(out, summary_number(row, "rps"));
    add_number(out, summary_ratio(summary_number(row, "failures"), duration));
    add_percentiles(out, json_object_get(row, "latency_ms"));
    end_line(out);
}

GString *csv_stats(const json_t *summary)
{
    GString *out =
        g_string_new("Type,Name,Request Count,Failure Count,Median Response Time,"
                     "Average Response Time,Min Response Time,Max Response Time,"
                     "Average Content Size,Requests/s,Failures/s," PERCENTILE_COLUMNS "\r\n");
    double duration = summary_number(summary, "duration_s");
    const json_t *row;
    for (EACH_IN(row, summary, "requests"))
        add_stats_line(out, row, summary_text(row, "name"), duration);
    add_stats_line(out, json_object_get(summary, "total"), TOTAL_NAME, duration);
    return out;
}

typedef struct {
    const json_t *point;
    const char *method, *name;
    int64_t second;
} history_line_t;

static void list_points(GArray *lines, const json_t *owner, const char *name)
{
    const json_t *point;
    for (EACH_IN(point, owner, "series")) {
        history_line_t line = {point, summary_text(owner, "method"), name,
                               (int64_t)summary_number(point, "time_s")};
        g_array_append_val(lines, line);
    }
}

static int earliest_first(const void *first, const void *second)
{
    const history_line_t *a = first, *b = second;
    return (a->second > b->second) - (a->second < b->second);
}

static int64_t start_in_epoch_seconds(const json_t *summary)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_iso8601(summary_text(summary, "started_at"), NULL);
    return start ? g_date_time_to_unix(start) : 0;
}

GString *csv_history(const json_t *summary)
{
    GString *out =
        g_string_new("Timestamp,User Count,Type,Name,Requests/s,Failures/s," PERCENTILE_COLUMNS
                     ",Total Request Count,Total Failure Count,Total Median Response Time,"
                     "Total Average Response Time,Total Min Response Time,Total Max Response Time,"
                     "Total Average Content Size\r\n");
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(history_line_t));
    const json_t *row;
    for (EACH_IN(row, summary, "requests"))
        if (summary_has(json_array_get(json_object_get(row, "series"), 0), "so_far"))
            list_points(lines, row, summary_text(row, "name"));
    /* As in Locust, the percentiles are cumulative unless the history is the full one. */
    bool cumulative = lines->len == 0;
    list_points(lines, summary, TOTAL_NAME);
    g_array_sort(lines, earliest_first);
    int64_t start = start_in_epoch_seconds(summary);
    for (size_t i = 0; i < lines->len; i++) {
        const history_line_t *line = &g_array_index(lines, history_line_t, i);
        const json_t *so_far = json_object_get(line->point, "so_far");
        add_number(out, (double)(start + line->second));
        add_number(out, summary_number(line->point, "users"));
        add_text(out, line->method);
        add_text(out, line->name);
        g_string_append_printf(out, "%f,%f,", summary_number(line->point, "rps"),
                               summary_number(line->point, "failures_per_s"));
        add_percentiles(out, json_object_get(cumulative ? so_far : line->point, "latency_ms"));
        add_totals(out, so_far, "requests");
        end_line(out);
    }
    return out;
}

static void add_whole_second(GString *out, const char *utc)
{
    g_autofree char *time =
        g_strdup_printf("%.*s%s", (int)strcspn(utc, ".Z"), utc, *utc ? "Z" : "");
    add_text(out, time);
}

GString *csv_failures(const json_t *summary)
{
    GString *out = g_string_new("Method,Name,Error,Occurrences,First Seen,Last Seen\r\n");
    const json_t *error;
    for (EACH_IN(error, summary, "errors")) {
        g_autofree char *text =
            g_strdup_printf("%s: %s", summary_text(error, "kind"), summary_text(error, "message"));
        add_text(out, summary_text(error, "method"));
        add_text(out, summary_text(error, "name"));
        add_text(out, text);
        add_number(out, summary_number(error, "count"));
        add_whole_second(out, summary_text(error, "first_seen"));
        add_whole_second(out, summary_text(error, "last_seen"));
        end_line(out);
    }
    return out;
}

GString *csv_exceptions(const json_t *summary)
{
    GString *out = g_string_new("Count,Message,Traceback,Nodes\r\n");
    const json_t *error, *worker;
    for (EACH_IN(error, summary, "script_errors")) {
        g_autoptr(GString) workers = g_string_new(NULL);
        for (EACH_IN(worker, error, "workers"))
            g_string_append_printf(workers, "%s%s", workers->len ? ", " : "",
                                   json_string_value(worker));
        add_number(out, summary_number(error, "count"));
        add_text(out, summary_text(error, "message"));
        add_text(out, summary_text(error, "traceback"));
        add_text(out, workers->str);
        end_line(out);
    }
    return out;
}

GString *csv_streams(const json_t *summary)
{
    static const char *const times[][2] = {
        {"first_message_ms", "First Message"}, {"gap_ms", "Gap"}, {"duration_ms", "Duration"}};
    static const char *const ranks[] = {"mean", "p50", "p95", "p99", "max"};
    GString *out = g_string_new(
        "Protocol,Name,Opened,Open At Most,Failed,Sent,Received,Bytes Sent,Bytes Received,");
    for (size_t time = 0; time < G_N_ELEMENTS(times); time++)
        for (size_t rank = 0; rank < G_N_ELEMENTS(ranks); rank++)
            g_string_append_printf(out, "%s %s,", times[time][1], ranks[rank]);
    end_line(out);
    const json_t *stream;
    for (EACH_IN(stream, summary, "streams")) {
        add_text(out, summary_text(stream, "protocol"));
        add_text(out, summary_text(stream, "name"));
        add_numbers(out, stream,
                    (const char *[]){"opened", "peak_open", "failed", "sent", "received",
                                     "bytes_sent", "bytes_received", NULL});
        for (size_t time = 0; time < G_N_ELEMENTS(times); time++)
            for (size_t rank = 0; rank < G_N_ELEMENTS(ranks); rank++)
                add_if_known(out, json_object_get(stream, times[time][0]), ranks[rank]);
        end_line(out);
    }
    return out;
}

GString *csv_gauges(const json_t *summary)
{
    GString *out = g_string_new("Name,Count,Last,Min,Mean,Max\r\n");
    const json_t *gauge;
    for (EACH_IN(gauge, summary, "gauges")) {
        add_text(out, summary_text(gauge, "name"));
        add_numbers(out, gauge, (const char *[]){"count", "last", "min", "mean", "max", NULL});
        end_line(out);
    }
    return out;
}
