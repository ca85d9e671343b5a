#include "master/report/terminal/workers.h"

#include "master/report/terminal/grid.h"
#include "master/report/terminal/tables.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

enum { MAX_WORKERS = 16, MAX_HOSTS = 50 };

/* The first is for hosts alone. */
static const grid_column_t columns[] = {{"Workers", 0},  {"Requests", 0}, {"Failed", 1},
                                        {"p50", 3},      {"p95", 0},      {"Peak CPU", 0},
                                        {"Lag (ms)", 2}, {"Memory", 4},   {0}};

static void add_measure(grid_t *grid, style_t style, const json_t *owner, const char *key)
{
    bool known = summary_has(owner, key);
    grid_add(grid, known ? style : STYLE_DIM,
             known ? format_number(summary_number(owner, key)).text : "-");
}

static void add_figures(grid_t *grid, const json_t *row)
{
    const json_t *peak = json_object_get(row, "peak_health");
    const json_t *latency = json_object_get(row, "latency_ms");
    style_t speed = summary_flag(row, "slow") ? STYLE_WARN : STYLE_PLAIN;
    style_t load = summary_flag(row, "saturated") ? STYLE_WARN : STYLE_PLAIN;
    g_autofree char *cpu = g_strdup_printf("%.0f%%", summary_number(peak, "cpu_percent"));
    int64_t failures = summary_count(row, "failures");
    bool known = json_is_object(peak);
    grid_add(grid, STYLE_PLAIN, units_count(summary_count(row, "requests")).text);
    grid_add(grid, failures > 0 ? STYLE_BAD : STYLE_DIM, units_count(failures).text);
    add_measure(grid, speed, latency, "p50");
    add_measure(grid, speed, latency, "p95");
    grid_add(grid, load, known ? cpu : "-");
    add_measure(grid, load, peak, "loop_lag_ms");
    grid_add(grid, STYLE_PLAIN,
             known ? units_bytes(summary_count(peak, "memory_bytes")).text : "-");
}

static void add_worker(grid_t *grid, const json_t *worker)
{
    bool lost = g_str_equal(summary_text(worker, "state"), "lost");
    g_autofree char *name = g_strconcat(summary_text(worker, "id"), lost ? " (lost)" : "", NULL);
    grid_add(grid, lost ? STYLE_BAD : STYLE_PLAIN, name);
    add_figures(grid, worker);
}

static bool stands_out(const json_t *host)
{
    return summary_count(host, "lost") > 0 || summary_flag(host, "slow") ||
           summary_flag(host, "saturated");
}

static void add_host(grid_t *grid, const json_t *host)
{
    int64_t lost = summary_count(host, "lost");
    g_autoptr(GString) name = g_string_new(summary_text(host, "name"));
    if (lost > 0)
        g_string_append_printf(name, " (%s lost)", units_count(lost).text);
    if (summary_flag(host, "saturated"))
        g_string_append(name, " (saturated)");
    if (summary_flag(host, "slow"))
        g_string_append(name, " (slow)");
    grid_add(grid, lost > 0 ? STYLE_BAD : stands_out(host) ? STYLE_WARN : STYLE_PLAIN, name->str);
    grid_add(grid, STYLE_PLAIN, units_count(summary_count(host, "workers")).text);
    add_figures(grid, host);
}

/* Those that stand out come first, so that they are never among those left out. */
static void draw_hosts(screen_t *screen, const json_t *summary)
{
    grid_t *grid = grid_new("Host", columns);
    const json_t *host;
    size_t shown = 0;
    for (int outstanding = 1; outstanding >= 0; outstanding--) {
        for (EACH_IN(host, summary, "hosts")) {
            if (stands_out(host) == outstanding && shown++ < MAX_HOSTS)
                add_host(grid, host);
        }
    }
    grid_finish(&grid, screen);
    terminal_draw_remainder(screen, summary, "hosts", MAX_HOSTS);
}

void terminal_draw_workers(screen_t *screen, const json_t *summary)
{
    size_t workers = summary_length(summary, "workers"), hosts = summary_length(summary, "hosts");
    if (workers < 2)
        return;
    screen_end_line(screen);
    if (hosts > 1 || (hosts == 1 && workers > MAX_WORKERS)) {
        draw_hosts(screen, summary);
        return;
    }
    grid_t *grid = grid_new("Worker", columns + 1);
    for (size_t i = 0; i < MIN(workers, MAX_WORKERS); i++)
        add_worker(grid, json_array_get(json_object_get(summary, "workers"), i));
    grid_finish(&grid, screen);
    terminal_draw_remainder(screen, summary, "workers", MAX_WORKERS);
}
