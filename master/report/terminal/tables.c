#include "master/report/terminal/tables.h"

#include "master/report/terminal/grid.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

enum { MAX_ROWS = 50, MAX_TIMED_STREAMS = 16 };

#define LATENCY_COLUMNS                                                                            \
    {"Min", 7}, {"Mean", 4}, {"p50", 0}, {"p90", 5}, {"p95", 0}, {"p99", 1}, {"p99.9", 6},         \
    {                                                                                              \
        "Max", 3                                                                                   \
    }

static const grid_column_t request_columns[] = {
    {"Count", 0}, {"Failed", 0}, {"Per s", 2}, LATENCY_COLUMNS, {0}};

static void add_latency(grid_t *grid, const json_t *latency, style_t style)
{
    static const char *const keys[] = {"min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (summary_has(latency, keys[i]))
            grid_add(grid, style, format_number(summary_number(latency, keys[i])).text);
        else
            grid_add(grid, STYLE_DIM, "-");
    }
}

static void add_count(grid_t *grid, const json_t *row, const char *key, style_t style)
{
    int64_t count = summary_count(row, key);
    grid_add(grid, count > 0 ? style : STYLE_DIM, units_count(count).text);
}

static void add_row(grid_t *grid, const json_t *row, const char *rate_key, style_t style)
{
    g_autofree char *name = summary_row_name(row);
    grid_add(grid, style, name);
    add_count(grid, row, "count", style);
    add_count(grid, row, "failures", STYLE_BAD);
    grid_add(grid, style, format_number(summary_number(row, rate_key)).text);
    add_latency(grid, json_object_get(row, "latency_ms"), style);
}

static void add_part(grid_t *grid, const char *name, const char *count, const json_t *latency)
{
    grid_add(grid, STYLE_PLAIN, name);
    grid_add(grid, STYLE_PLAIN, count);
    grid_add(grid, STYLE_PLAIN, "");
    grid_add(grid, STYLE_PLAIN, "");
    add_latency(grid, latency, STYLE_PLAIN);
}

static void add_total(grid_t *grid, const json_t *summary, const char *rate_key)
{
    const json_t *total = json_object_get(summary, "total");
    int64_t count = summary_count(total, "count"), failures = summary_count(total, "failures");
    grid_add_rule(grid);
    add_row(grid, total, rate_key, STYLE_BOLD);
    if (failures > 0 && failures < count) {
        add_part(grid, "  successes", units_count(count - failures).text,
                 json_object_get(total, "ok_latency_ms"));
        add_part(grid, "  failures", units_count(failures).text,
                 json_object_get(total, "failed_latency_ms"));
    }
    if (summary_has(total, "scheduled_latency_ms"))
        add_part(grid,
                 summary_flag(summary, "open_model") ? "  from scheduled start"
                                                     : "  with time queued",
                 "", json_object_get(total, "scheduled_latency_ms"));
}

static int busiest_first(const void *first, const void *second)
{
    int64_t a = summary_count(*(const json_t *const *)first, "count");
    int64_t b = summary_count(*(const json_t *const *)second, "count");
    return (a < b) - (a > b);
}

void terminal_draw_remainder(screen_t *screen, const json_t *summary, const char *key, size_t most)
{
    size_t count = summary_length(summary, key);
    if (count <= most)
        return;
    screen_add(screen, STYLE_DIM, "and %s more, which --summary and --html list",
               units_count((int64_t)(count - most)).text);
    screen_end_line(screen);
}

void terminal_draw_requests(screen_t *screen, const json_t *summary, const char *rate_key,
                            size_t most)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    json_t *row;
    for (EACH_IN(row, summary, "requests"))
        g_ptr_array_add(rows, row);
    if (rows->len > most)
        g_ptr_array_sort(rows, busiest_first);
    grid_t *grid = grid_new("Request (times in ms)", request_columns);
    for (size_t i = 0; i < MIN(rows->len, most); i++)
        add_row(grid, rows->pdata[i], rate_key, STYLE_PLAIN);
    add_total(grid, summary, rate_key);
    grid_finish(&grid, screen);
}

static void add_plain_row(grid_t *grid, const json_t *row)
{
    add_row(grid, row, "rps", STYLE_PLAIN);
}

static void add_check(grid_t *grid, const json_t *check)
{
    grid_add(grid, STYLE_PLAIN, summary_text(check, "label"));
    add_count(grid, check, "passed", STYLE_PLAIN);
    add_count(grid, check, "failed", STYLE_BAD);
}

static void add_step(grid_t *grid, const json_t *step)
{
    g_autofree char *name =
        g_strdup_printf("%s: %s", summary_text(step, "class"), summary_text(step, "name"));
    grid_add(grid, STYLE_PLAIN, name);
    add_count(grid, step, "passed", STYLE_PLAIN);
    add_count(grid, step, "failed", STYLE_BAD);
    add_count(grid, step, "skipped", STYLE_WARN);
    add_latency(grid, json_object_get(step, "latency_ms"), STYLE_PLAIN);
}

static void add_timer(grid_t *grid, const json_t *timer)
{
    grid_add(grid, STYLE_PLAIN, summary_text(timer, "name"));
    add_count(grid, timer, "count", STYLE_PLAIN);
    add_latency(grid, json_object_get(timer, "latency_ms"), STYLE_PLAIN);
}

static void add_counter(grid_t *grid, const json_t *counter)
{
    grid_add(grid, STYLE_PLAIN, summary_text(counter, "name"));
    grid_add(grid, STYLE_PLAIN, format_brief(summary_number(counter, "total")).text);
    grid_add(grid, STYLE_PLAIN, format_number(summary_number(counter, "per_s")).text);
}

static void add_gauge(grid_t *grid, const json_t *gauge)
{
    static const char *const keys[] = {"last", "min", "mean", "max"};
    grid_add(grid, STYLE_PLAIN, summary_text(gauge, "name"));
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        grid_add(grid, STYLE_PLAIN, format_brief(summary_number(gauge, keys[i])).text);
}

static void add_stream(grid_t *grid, const json_t *stream)
{
    g_autofree char *name = summary_row_name(stream);
    grid_add(grid, STYLE_PLAIN, name);
    add_count(grid, stream, "opened", STYLE_PLAIN);
    add_count(grid, stream, "peak_open", STYLE_PLAIN);
    add_count(grid, stream, "failed", STYLE_BAD);
    add_count(grid, stream, "sent", STYLE_PLAIN);
    add_count(grid, stream, "received", STYLE_PLAIN);
    grid_add(grid, STYLE_PLAIN, format_number(summary_number(stream, "received_per_s")).text);
}

static void add_stream_times(grid_t *grid, const json_t *stream)
{
    static const char *const times[][2] = {
        {"first_message_ms", "first message"}, {"gap_ms", "gap"}, {"duration_ms", "duration"}};
    g_autofree char *name = summary_row_name(stream);
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        g_autofree char *title = g_strdup_printf("%s: %s", name, times[i][1]);
        const json_t *time = json_object_get(stream, times[i][0]);
        grid_add(grid, STYLE_PLAIN, title);
        add_count(grid, time, "count", STYLE_PLAIN);
        add_latency(grid, time, STYLE_PLAIN);
    }
}

void terminal_draw_breakdowns(screen_t *screen, const json_t *summary)
{
    static const grid_column_t steps[] = {
        {"Passed", 0}, {"Failed", 0}, {"Skipped", 0}, LATENCY_COLUMNS, {0}};
    static const grid_column_t checks[] = {{"Passed", 0}, {"Failed", 0}, {0}};
    static const grid_column_t timers[] = {{"Count", 0}, LATENCY_COLUMNS, {0}};
    static const grid_column_t counters[] = {{"Total", 0}, {"Per s", 0}, {0}};
    static const grid_column_t gauges[] = {{"Last", 0}, {"Min", 0}, {"Mean", 0}, {"Max", 0}, {0}};
    static const grid_column_t streams[] = {{"Opened", 0},
                                            {"Open at most", 1},
                                            {"Failed", 0},
                                            {"Sent", 0},
                                            {"Received", 0},
                                            {"Per s", 2},
                                            {0}};
    static const struct {
        const char *key, *title;
        size_t least, most;
        const grid_column_t *columns;
        void (*add)(grid_t *grid, const json_t *item);
    } tables[] = {
        {"streams", "Stream", 1, MAX_ROWS, streams, add_stream},
        {"streams", "Stream times", 1, MAX_TIMED_STREAMS, timers, add_stream_times},
        {"groups", "Group", 2, MAX_ROWS, request_columns, add_plain_row},
        {"transactions", "Transaction", 1, MAX_ROWS, request_columns, add_plain_row},
        {"steps", "Step", 1, MAX_ROWS, steps, add_step},
        {"checks", "Check", 1, MAX_ROWS, checks, add_check},
        {"timers", "Timer", 1, MAX_ROWS, timers, add_timer},
        {"counters", "Counter", 1, MAX_ROWS, counters, add_counter},
        {"gauges", "Gauge", 1, MAX_ROWS, gauges, add_gauge},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        const json_t *items = json_object_get(summary, tables[i].key);
        if (json_array_size(items) < tables[i].least)
            continue;
        grid_t *grid = grid_new(tables[i].title, tables[i].columns);
        for (size_t row = 0; row < MIN(json_array_size(items), tables[i].most); row++)
            tables[i].add(grid, json_array_get(items, row));
        screen_end_line(screen);
        grid_finish(&grid, screen);
        terminal_draw_remainder(screen, summary, tables[i].key, tables[i].most);
    }
}

void terminal_draw_errors(screen_t *screen, const json_t *summary, size_t most)
{
    const json_t *errors = json_object_get(summary, "errors");
    int width = (int)strlen(units_count(summary_count(json_array_get(errors, 0), "count")).text);
    for (size_t i = 0; i < MIN(json_array_size(errors), most); i++) {
        const json_t *error = json_array_get(errors, i);
        g_autofree char *name = summary_row_name(error);
        screen_add(screen, STYLE_BAD, "  %*s", width,
                   units_count(summary_count(error, "count")).text);
        screen->indent = screen->column + 2;
        screen_add(screen, STYLE_PLAIN, "  %s", name);
        screen_add(screen, STYLE_DIM, "  %s:", summary_text(error, "kind"));
        screen_add(screen, STYLE_PLAIN, " %s", summary_text(error, "message"));
        screen_end_line(screen);
    }
}
