#include <math.h>

#include "cli/commands/ctl/ctl.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/plan/search.h"
#include "master/summary/format.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"

/* The columns from FIRST_FIGURE to LAST_FIGURE are aligned to the right. */
enum { COLUMNS = 11, FIRST_FIGURE = 4, LAST_FIGURE = 9, MAX_FILTERS = 33 };

/* A filter is a label, as KEY=VALUE, or a scenario's name. */
static bool matches(const json_t *run, char *const *filters)
{
    for (; *filters; filters++) {
        g_auto(GStrv) parts = g_strsplit(*filters, "=", 2);
        const json_t *labels = json_object_get(run, "labels");
        bool by_label = parts[0] && parts[1] && summary_has(labels, parts[0]) &&
                        g_str_equal(summary_text(labels, parts[0]), parts[1]);
        if (!by_label &&
            !g_str_equal(summary_text(json_object_get(run, "scenario"), "name"), *filters))
            return false;
    }
    return true;
}

static char *labels_of(const json_t *run)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *key;
    json_t *value;
    json_t *labels = json_object_get(run, "labels");
    json_object_foreach(labels, key, value) g_string_append_printf(
        text, "%s%s=%s", text->len ? " " : "", key, summary_text(labels, key));
    return text_escaped(view_of(text->str));
}

static const char *outcome_of(const json_t *run)
{
    if (!summary_flag(run, "complete"))
        return summary_flag(run, "running") ? "running" : "unfinished";
    const char *verdict = summary_text(run, "verdict");
    return summary_was_cut_short(run) && g_str_equal(verdict, "pass") ? "cut short" : verdict;
}

static char *load_of(const json_t *run)
{
    const json_t *search = json_object_get(run, "capacity");
    double rate = summary_number(json_object_get(run, "settings"), "rate");
    if (!json_is_object(search)) {
        double users = summary_number(json_object_get(run, "users"), "peak");
        return g_strdup(search_load_text(rate > 0, rate > 0 ? rate : users).text);
    }
    double holds = summary_number(search, "lower");
    bool of_rate = g_str_equal(summary_text(search, "of"), "rate");
    return holds > 0 ? g_strconcat("holds ", search_load_text(of_rate, holds).text, NULL)
                     : g_strdup("search");
}

static char **cells_of(const json_t *run)
{
    const json_t *total = json_object_get(run, "total");
    const json_t *latency = json_object_get(total, "latency_ms");
    g_autofree char *started =
        g_strndup(summary_text(run, "started_at"), strlen("YYYY-MM-DD hh:mm"));
    char *cells[COLUMNS + 1] = {
        g_strdup_printf("%" G_GINT64_FORMAT, summary_count(run, "run_id")),
        text_escaped(view_of(g_strdelimit(started, "T", ' '))),
        text_escaped(view_of(summary_text(json_object_get(run, "scenario"), "name"))),
        text_escaped(view_of(outcome_of(run))),
        g_strdup(format_seconds(round(summary_number(run, "duration_s"))).text),
        load_of(run),
        g_strdup(units_count(summary_count(total, "count")).text),
        g_strdup(format_number(summary_number(total, "rps")).text),
        g_strdup(format_share(summary_failure_rate(total)).text),
        json_is_object(latency)
            ? g_strconcat(format_number(summary_number(latency, "p95")).text, " ms", NULL)
            : g_strdup("-"),
        labels_of(run),
    };
    return g_memdup2(cells, sizeof cells);
}

static void print_row(char *const *cells, const glong *widths)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (int i = 0; i < COLUMNS; i++) {
        int padding = (int)(widths[i] - g_utf8_strlen(cells[i], -1));
        int before = i >= FIRST_FIGURE && i <= LAST_FIGURE ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s  ", before, "", cells[i], padding - before, "");
    }
    puts(g_strchomp(line->str));
}

static void print_runs(const json_t *list)
{
    static char *titles[COLUMNS + 1] = {"Run",    "Started (UTC)", "Scenario", "Verdict",
                                        "Length", "Load",          "Requests", "Per second",
                                        "Failed", "p95",           "Labels"};
    if (summary_length(list, "runs") == 0) {
        g_autofree char *directory = text_escaped(view_of(summary_text(list, "directory")));
        printf("No runs found in %s\n", directory);
        return;
    }
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_ptr_array_add(rows, g_strdupv(titles));
    const json_t *run;
    for (EACH_IN(run, list, "runs"))
        g_ptr_array_add(rows, cells_of(run));
    glong widths[COLUMNS] = {0};
    for (guint row = 0; row < rows->len; row++) {
        for (int i = 0; i < COLUMNS; i++)
            widths[i] = MAX(widths[i], g_utf8_strlen(((char **)rows->pdata[row])[i], -1));
    }
    for (guint row = 0; row < rows->len; row++)
        print_row(rows->pdata[row], widths);
}

static int run(const invocation_t *invocation, GError **error)
{
    json_auto_t *list = ctl_call(invocation, "runs", NULL, error);
    if (!list)
        return EXIT_USAGE;
    json_t *item, *chosen = json_array();
    for (EACH_IN(item, list, "runs")) {
        if (matches(item, invocation->arguments))
            json_array_append(chosen, item);
    }
    json_object_set_new(list, "runs", chosen);
    bool shown = ctl_show(invocation, list, print_runs, error);
    for (EACH_IN(item, list, "skipped"))
        log_warning("skipped %s", json_string_value(item));
    if (summary_has(list, "trouble"))
        log_warning("%s", summary_text(list, "trouble"));
    return shown ? EXIT_PASS : EXIT_USAGE;
}

static const option_t runs_options[] = {CTL_OPTIONS, {0}};

const command_t ctl_runs = {
    .name = "ctl runs",
    .usage = "[SCENARIO] [KEY=VALUE...] [OPTIONS]",
    .summary = "List the runs that the master has kept",
    .description = "Lists the runs in the master's --results folder, newest first: all, or those "
                   "of one scenario and with those labels. A damaged file is named and skipped.",
    .examples = "throng ctl runs\n"
                "throng ctl runs shop.lua branch=main --json",
    .max_arguments = MAX_FILTERS,
    .options = runs_options,
    .options_size = sizeof(ctl_options_t),
    .run = run,
};
