#include "master/report/terminal/summary.h"

#include <math.h>

#include "common/base/text.h"
#include "common/io/console.h"
#include "common/stats/sample.h"
#include "master/report/terminal/capacity.h"
#include "master/report/terminal/diagnosis.h"
#include "master/report/terminal/monitors.h"
#include "master/report/terminal/tables.h"
#include "master/report/terminal/workers.h"
#include "master/summary/format.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

enum {
    MAX_REQUESTS = 50,
    MAX_ERRORS = 10,
    MAX_SCRIPT_ERRORS = 5,
    MAX_TRACEBACK_LINES = 8,
    MAX_EVENTS = 10,
    LABEL_WIDTH = 12,
};

static void draw_caveat(screen_t *screen, const json_t *summary)
{
    g_autofree char *caveat = summary_caveat(summary);
    if (!caveat)
        return;
    screen->indent = 2;
    screen_add(screen, STYLE_WARN, "%s", caveat);
    screen_end_line(screen);
}

static void draw_title(screen_t *screen, const json_t *summary)
{
    const char *name = summary_text(json_object_get(summary, "scenario"), "name");
    const char *host = summary_text(json_object_get(summary, "settings"), "host");
    const char *dot = screen_pick(screen, " · ", ", ");
    int64_t users = summary_count(json_object_get(summary, "users"), "peak");
    int64_t workers = (int64_t)summary_length(summary, "workers");
    screen_add(screen, STYLE_BOLD, "%s", name);
    if (*host && !strstr(name, host))
        screen_add(screen, STYLE_PLAIN, " on %s", host);
    screen_add(screen, STYLE_DIM, "%s%s%s", dot,
               format_seconds(summary_number(summary, "duration_s")).text,
               summary_flag(summary, "complete") ? "" : " so far");
    if (summary_number(summary, "measured_from_s") > 0)
        screen_add(screen, STYLE_DIM, " after the first %s",
                   format_seconds(summary_number(summary, "measured_from_s")).text);
    screen_add(screen, STYLE_DIM, "%s%s user%s%s%s worker%s", dot, units_count(users).text,
               text_plural(users), dot, units_count(workers).text, text_plural(workers));
    screen_end_line(screen);
}

static void begin_fact(screen_t *screen, const char *label)
{
    screen_add(screen, STYLE_ACCENT, "%s", label);
    screen_repeat(screen, STYLE_PLAIN, " ", LABEL_WIDTH - screen->column);
    screen->indent = LABEL_WIDTH;
}

static void add_if_any(screen_t *screen, style_t style, int64_t count, const char *what)
{
    if (count == 0)
        return;
    screen_add(screen, STYLE_PLAIN, ",");
    screen_add(screen, style, " %s %s", units_count(count).text, what);
}

static void draw_counts(screen_t *screen, const json_t *summary)
{
    const json_t *total = json_object_get(summary, "total");
    const json_t *iterations = json_object_get(summary, "iterations");
    begin_fact(screen, "Requests");
    screen_add(screen, STYLE_PLAIN, "%s finished, ",
               units_count(summary_count(total, "count")).text);
    screen_add(screen, summary_count(total, "failures") > 0 ? STYLE_BAD : STYLE_PLAIN, "%s failed",
               format_share(summary_failure_rate(total)).text);
    int64_t hung = summary_count(total, "hung");
    add_if_any(screen, STYLE_BAD, hung, "hung");
    add_if_any(screen, STYLE_WARN, summary_count(total, "interrupted") - hung,
               "cut off unanswered");
    add_if_any(screen, STYLE_WARN, summary_count(total, "resent"),
               "resent after a connection closed");
    screen_end_line(screen);
    begin_fact(screen, "Iterations");
    screen_add(screen, STYLE_PLAIN, "%s completed",
               units_count(summary_count(iterations, "completed")).text);
    add_if_any(screen, STYLE_BAD, summary_count(iterations, "failed"), "failed");
    add_if_any(screen, STYLE_WARN, summary_count(iterations, "interrupted"), "interrupted");
    add_if_any(screen, STYLE_BAD, summary_count(iterations, "dropped"), "dropped");
    screen_end_line(screen);
    if (summary_number(summary, "shortfall") > 0) {
        begin_fact(screen, "Shortfall");
        screen_add(screen, STYLE_BAD, "%s",
                   format_share(summary_number(summary, "shortfall")).text);
        screen_add(screen, STYLE_PLAIN,
                   " of the planned load, since failures ended or held up users");
        screen_end_line(screen);
    }
}

static void draw_statuses(screen_t *screen, const char *label, json_t *statuses)
{
    const char *status;
    json_t *count;
    begin_fact(screen, label);
    json_object_foreach(statuses, status, count)
    {
        screen_add(screen, STYLE_PLAIN, "%s%s %s %s", screen->column > LABEL_WIDTH ? ", " : "",
                   units_count(json_integer_value(count)).text, screen_pick(screen, "×", "x"),
                   g_str_equal(status, "0") ? "none" : status);
    }
    screen_end_line(screen);
}

static void draw_traffic(screen_t *screen, const json_t *summary)
{
    const json_t *total = json_object_get(summary, "total");
    const json_t *timings = json_object_get(total, "timings_ms");
    int64_t connections = summary_count(total, "connections");
    draw_statuses(screen, "Replies", json_object_get(total, "status_codes"));
    begin_fact(screen, "Mean time");
    for (size_t i = 0; i < TIMING_COUNT; i++)
        screen_add(
            screen, STYLE_PLAIN, "%s%s %s", i > 0 ? ", " : "", timing_names[i],
            format_brief(round(summary_number(timings, timing_names[i]) * 1000) / 1000).text);
    screen_add(screen, STYLE_PLAIN, " ms");
    screen_end_line(screen);
    begin_fact(screen, "Traffic");
    if (summary_length(summary, "streams") > 0)
        screen_add(screen, STYLE_PLAIN, "requests alone: ");
    screen_add(screen, STYLE_PLAIN, "%s received, %s sent, %s connection%s opened",
               units_bytes(summary_count(total, "bytes_received")).text,
               units_bytes(summary_count(total, "bytes_sent")).text, units_count(connections).text,
               text_plural(connections));
    screen_end_line(screen);
}

static void draw_streams(screen_t *screen, const json_t *summary)
{
    json_auto_t *codes = json_object();
    const json_t *stream;
    for (EACH_IN(stream, summary, "streams")) {
        const char *code;
        json_t *count;
        json_object_foreach(json_object_get(stream, "close_codes"), code, count)
        {
            uint64_t sum =
                (uint64_t)summary_count(codes, code) + (uint64_t)json_integer_value(count);
            value_set_count(codes, code, sum);
        }
    }
    begin_fact(screen, "Streams");
    screen_add(screen, STYLE_PLAIN, "%s opened",
               units_count(summary_sum(summary, "streams", "opened")).text);
    add_if_any(screen, STYLE_BAD, summary_sum(summary, "streams", "failed"), "failed");
    screen_add(screen, STYLE_PLAIN, "; messages of %s received, %s sent",
               units_bytes(summary_sum(summary, "streams", "bytes_received")).text,
               units_bytes(summary_sum(summary, "streams", "bytes_sent")).text);
    screen_end_line(screen);
    if (json_object_size(codes) > 0)
        draw_statuses(screen, "Closed", codes);
}

static void draw_heading(screen_t *screen, const char *heading)
{
    screen_end_line(screen);
    screen_add(screen, STYLE_ACCENT, "%s", heading);
    screen_end_line(screen);
}

static void draw_script_error(screen_t *screen, const json_t *error)
{
    screen_add(screen, STYLE_BAD, "  %s", units_count(summary_count(error, "count")).text);
    int indent = screen->indent = screen->column + 2;
    screen_add(screen, STYLE_PLAIN, "  %s", summary_text(error, "message"));
    screen_end_line(screen);
    g_auto(GStrv) lines = g_strsplit(summary_text(error, "traceback"), "\n", 0);
    for (size_t i = 0; lines[i] && i < MAX_TRACEBACK_LINES; i++) {
        screen->indent = indent + 4;
        screen_add(screen, STYLE_DIM, "%*s%s", indent, "", lines[i]);
        screen_end_line(screen);
    }
}

static void draw_problems(screen_t *screen, const json_t *summary)
{
    if (summary_length(summary, "errors") > 0)
        draw_heading(screen, "Errors");
    terminal_draw_errors(screen, summary, MAX_ERRORS);
    terminal_draw_remainder(screen, summary, "errors", MAX_ERRORS);
    if (summary_length(summary, "script_errors") > 0)
        draw_heading(screen, "Script errors");
    const json_t *error;
    for (EACH_IN(error, summary, "script_errors"))
        if (error_index < MAX_SCRIPT_ERRORS)
            draw_script_error(screen, error);
    terminal_draw_remainder(screen, summary, "script_errors", MAX_SCRIPT_ERRORS);
}

/* Workers that came or went. The run's own events are plain from the rest of the view. */
static void draw_events(screen_t *screen, const json_t *summary)
{
    size_t count = 0;
    const json_t *event;
    for (EACH_IN(event, summary, "events")) {
        if (!summary_has(event, "worker") || ++count > MAX_EVENTS)
            continue;
        if (count == 1)
            draw_heading(screen, "Events");
        screen_add(screen, STYLE_DIM, "  %-8s ",
                   format_seconds(summary_number(event, "time_s")).text);
        screen->indent = screen->column;
        if (!strstr(summary_text(event, "message"), summary_text(event, "worker")))
            screen_add(screen, STYLE_PLAIN, "%s: ", summary_text(event, "worker"));
        screen_add(screen, STYLE_PLAIN, "%s", summary_text(event, "message"));
        screen_end_line(screen);
    }
    if (count > MAX_EVENTS)
        terminal_draw_remainder(screen, summary, "events", MAX_EVENTS);
}

static void draw_thresholds(screen_t *screen, const json_t *summary)
{
    if (summary_length(summary, "thresholds") > 0)
        draw_heading(screen, "Thresholds");
    const json_t *threshold;
    for (EACH_IN(threshold, summary, "thresholds")) {
        bool passed = summary_flag(threshold, "passed");
        style_t style = passed ? STYLE_GOOD : STYLE_BAD;
        screen_add(screen, style, "  %s ",
                   passed ? screen_pick(screen, "✓", "ok    ")
                          : screen_pick(screen, "✗", "missed"));
        screen->indent = screen->column;
        screen_add(screen, STYLE_PLAIN, "%s:", summary_text(threshold, "label"));
        screen_add(screen, style, " %s", summary_text(threshold, "value_text"));
        if (summary_has(threshold, "worst_window_s"))
            screen_add(screen, STYLE_DIM, " at worst");
        screen_end_line(screen);
    }
}

static void draw_warnings(screen_t *screen, const json_t *summary)
{
    const json_t *warning;
    for (EACH_IN(warning, summary, "warnings")) {
        if (warning_index == 0)
            screen_end_line(screen);
        screen_add(screen, STYLE_WARN, "Warning: ");
        screen->indent = screen->column;
        screen_add(screen, STYLE_WARN, "%s", json_string_value(warning));
        screen_end_line(screen);
    }
}

static void draw_verdict(screen_t *screen, const json_t *summary)
{
    bool passed = summary_exit_status(summary) == EXIT_PASS;
    bool whole = summary_flag(summary, "complete") && !summary_was_cut_short(summary);
    g_autofree char *verdict = passed || !summary_flag(summary, "complete")
                                   ? summary_headline(summary)
                                   : g_ascii_strup(summary_text(summary, "verdict"), -1);
    style_t good = whole ? STYLE_GOOD : STYLE_WARN;
    screen_add(screen, passed ? good : STYLE_BAD, "%s  ", verdict);
    int indent = screen->column;
    if (passed) {
        screen_add(screen, STYLE_PLAIN,
                   summary_length(summary, "thresholds") > 0 ? "every threshold holds"
                                                             : "nothing failed");
        if (summary_has(json_object_get(summary, "capacity"), "lower"))
            screen_add(screen, STYLE_PLAIN, " at that capacity");
        screen_end_line(screen);
    }
    const json_t *reason;
    for (EACH_IN(reason, summary, "reasons")) {
        screen_repeat(screen, STYLE_PLAIN, " ", indent - screen->column);
        screen->indent = indent + 2;
        screen_add(screen, STYLE_PLAIN, "%s", json_string_value(reason));
        screen_end_line(screen);
    }
}

void terminal_print_summary(FILE *out, const json_t *summary)
{
    const json_t *total = json_object_get(summary, "total");
    g_auto(screen_t) screen;
    screen_init(&screen, out);
    screen_end_line(&screen);
    draw_caveat(&screen, summary);
    draw_title(&screen, summary);
    screen_end_line(&screen);
    terminal_draw_requests(&screen, summary, "rps", MAX_REQUESTS);
    terminal_draw_remainder(&screen, summary, "requests", MAX_REQUESTS);
    terminal_draw_breakdowns(&screen, summary);
    terminal_draw_stages(&screen, summary);
    terminal_draw_workers(&screen, summary);
    terminal_draw_monitors(&screen, summary);
    screen_end_line(&screen);
    draw_counts(&screen, summary);
    if (summary_has(total, "timings_ms"))
        draw_traffic(&screen, summary);
    if (summary_length(summary, "streams") > 0)
        draw_streams(&screen, summary);
    draw_problems(&screen, summary);
    draw_events(&screen, summary);
    terminal_draw_trials(&screen, summary);
    draw_thresholds(&screen, summary);
    draw_warnings(&screen, summary);
    terminal_draw_diagnosis(&screen, summary);
    screen_end_line(&screen);
    terminal_draw_capacity(&screen, summary);
    draw_verdict(&screen, summary);
    console_print(out, screen.text->str);
}
