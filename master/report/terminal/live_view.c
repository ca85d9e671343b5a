#include "master/report/terminal/summary.h"

#include <math.h>

#include "common/io/console.h"
#include "master/report/terminal/capacity.h"
#include "master/report/terminal/diagnosis.h"
#include "master/report/terminal/tables.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

enum {
    WIDEST_BAR = 40,
    MAX_REQUESTS = 10,
    MAX_ERRORS = 3,
    LONG_WAIT_MS = 1000,
    TABLE_FRAME_LINES = 8,
    FIRST_MINUTE_PAUSE_S = 2,
    LATER_PAUSE_S = 10,
};

struct live_view {
    FILE *out;
    bool in_place;
    double printed_at;
    char printed_limit[16];
    size_t printed_trials;
};

live_view_t *live_view_new(FILE *out)
{
    g_auto(screen_t) screen;
    screen_init(&screen, out);
    live_view_t *self = g_new(live_view_t, 1);
    *self = (live_view_t){.out = out, .in_place = screen.is_terminal};
    return self;
}

void live_view_destroy(live_view_t **self)
{
    if (*self && (*self)->in_place)
        console_draw((*self)->out, "");
    g_clear_pointer(self, g_free);
}

static units_text_t whole_seconds(const json_t *summary, const char *key)
{
    return units_duration(llround(summary_number(summary, key)) * SECOND);
}

static const char *state_of(const json_t *status, const json_t *summary)
{
    const char *state = summary_text(status, "state");
    bool measuring =
        summary_has(summary, "measured_from_s") &&
        summary_number(summary, "measured_from_s") <= summary_number(summary, "elapsed_s");
    return measuring || g_str_has_prefix(state, "stop") ? state : "warming up";
}

/* From 0 to 1, or negative for a run with no planned end. */
static double progress_of(const json_t *summary)
{
    if (!summary_has(summary, "planned_duration_s") && !summary_has(summary, "planned_iterations"))
        return -1;
    double by_time = summary_ratio(summary_number(summary, "elapsed_s"),
                                   summary_number(summary, "planned_duration_s"));
    double by_count =
        summary_ratio(summary_number(json_object_get(summary, "iterations"), "completed"),
                      summary_number(summary, "planned_iterations"));
    return fmin(fmax(by_time, by_count), 1);
}

static const json_t *latest_point(const json_t *summary)
{
    const json_t *series = json_object_get(summary, "series");
    return json_array_get(series, json_array_size(series) - 1);
}

static void draw_progress(screen_t *screen, const json_t *status, const json_t *summary)
{
    double progress = progress_of(summary);
    screen_add(screen, STYLE_BOLD, "%-10s ", state_of(status, summary));
    if (progress >= 0) {
        int width = MIN(WIDEST_BAR, screen->width / 3), done = (int)(progress * width);
        screen_repeat(screen, STYLE_ACCENT, "━", done);
        screen_repeat(screen, STYLE_DIM, "─", width - done);
        screen_add(screen, STYLE_BOLD, " %3.0f%%  ", floor(progress * 100));
    }
    screen_add(screen, STYLE_PLAIN, "%s", whole_seconds(summary, "elapsed_s").text);
    if (summary_has(summary, "planned_duration_s"))
        screen_add(screen, STYLE_DIM, " of %s", whole_seconds(summary, "planned_duration_s").text);
    screen_add(screen, STYLE_DIM, "  %s",
               summary_text(json_object_get(summary, "scenario"), "name"));
    if (progress < 0)
        screen_add(screen, STYLE_DIM, "  (Ctrl-C stops)");
    screen_end_line(screen);
}

static void add_figure(screen_t *screen, const char *label, style_t style, const char *value)
{
    screen_add(screen, STYLE_DIM, "%s%s ", screen->column > 0 ? "  " : "", label);
    screen_add(screen, style, "%s", value);
}

static void add_trouble(screen_t *screen, const char *label, int64_t count)
{
    if (count > 0)
        add_figure(screen, label, STYLE_BAD, units_count(count).text);
}

static void add_latency(screen_t *screen, const json_t *latency)
{
    static const char *const keys[] = {"p50", "p95", "p99"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        add_figure(screen, keys[i], STYLE_BOLD,
                   format_number(summary_number(latency, keys[i])).text);
    screen_add(screen, STYLE_DIM, " ms");
}

/* The rate and latency of the last whole second. */
static void add_load(screen_t *screen, const json_t *status, const json_t *summary)
{
    const json_t *point = latest_point(summary);
    add_figure(screen, "users", STYLE_BOLD, units_count(summary_count(status, "users")).text);
    if (point)
        add_figure(screen, "req/s", STYLE_BOLD, format_brief(summary_number(point, "rps")).text);
    if (summary_has(point, "latency_ms"))
        add_latency(screen, json_object_get(point, "latency_ms"));
}

static void add_totals(screen_t *screen, const json_t *summary)
{
    const json_t *total = json_object_get(summary, "total");
    add_figure(screen, "requests", STYLE_BOLD, units_count(summary_count(total, "count")).text);
    add_figure(screen, "failed", summary_count(total, "failures") > 0 ? STYLE_BAD : STYLE_BOLD,
               format_share(summary_failure_rate(total)).text);
    if (summary_number(total, "longest_wait_ms") >= LONG_WAIT_MS)
        add_figure(screen, "waiting", STYLE_WARN,
                   units_count(summary_count(total, "waiting")).text);
    add_trouble(screen, "hung", summary_count(total, "hung"));
    add_trouble(screen, "dropped",
                summary_count(json_object_get(summary, "iterations"), "dropped"));
    add_trouble(screen, "script errors", summary_sum(summary, "script_errors", "count"));
}

static void add_streams(screen_t *screen, const json_t *summary)
{
    static const char *const figures[][2] = {
        {"open streams", "current_open"}, {"sent", "sent"}, {"received", "received"}};
    for (size_t i = 0; summary_length(summary, "streams") > 0 && i < G_N_ELEMENTS(figures); i++)
        add_figure(screen, figures[i][0], STYLE_BOLD,
                   units_count(summary_sum(summary, "streams", figures[i][1])).text);
    add_trouble(screen, "failed streams", summary_sum(summary, "streams", "failed"));
}

static void add_workers(screen_t *screen, const json_t *status)
{
    int64_t lost = 0;
    double cpu = 0;
    const json_t *worker;
    for (EACH_IN(worker, status, "workers")) {
        if (g_str_equal(summary_text(worker, "state"), "lost"))
            lost++;
        else
            cpu = fmax(cpu, summary_number(worker, "cpu_percent"));
    }
    add_figure(screen, "workers", STYLE_BOLD,
               units_count((int64_t)summary_length(status, "workers") - lost).text);
    add_trouble(screen, "lost", lost);
    add_figure(screen, "top CPU", STYLE_BOLD, format_share(round(cpu) / 100).text);
}

/* A count or rate that is still below its limit may yet reach it. */
static bool is_in_trouble(const json_t *threshold)
{
    return !summary_flag(threshold, "passed") && summary_has(threshold, "value") &&
           (summary_has(threshold, "worst_window_s") ||
            summary_number(threshold, "value") >= summary_number(threshold, "limit"));
}

static void draw_notes(screen_t *screen, const json_t *summary)
{
    const json_t *item;
    screen_end_line(screen);
    terminal_draw_limit(screen, summary);
    terminal_draw_errors(screen, summary, MAX_ERRORS);
    if ((item = json_array_get(json_object_get(summary, "script_errors"), 0))) {
        screen_add(screen, STYLE_BAD, "  %s", summary_text(item, "message"));
        screen_end_line(screen);
    }
    for (EACH_IN(item, summary, "thresholds")) {
        if (!is_in_trouble(item))
            continue;
        screen_add(screen, STYLE_BAD, "  ✗ ");
        screen_add(screen, STYLE_PLAIN, "%s: %s so far", summary_text(item, "label"),
                   summary_text(item, "value_text"));
        screen_end_line(screen);
    }
    for (EACH_IN(item, summary, "warnings")) {
        screen_add(screen, STYLE_WARN, "  %s", json_string_value(item));
        screen_end_line(screen);
    }
}

static void draw_frame(screen_t *screen, const json_t *status, const json_t *summary)
{
    screen->clips = true;
    screen_end_line(screen);
    draw_progress(screen, status, summary);
    add_load(screen, status, summary);
    screen_end_line(screen);
    add_totals(screen, summary);
    add_workers(screen, status);
    screen_end_line(screen);
    add_streams(screen, summary);
    if (screen->column > 0)
        screen_end_line(screen);
    terminal_draw_search(screen, summary);
    int room = screen->height - 1 - screen->lines - TABLE_FRAME_LINES - MAX_ERRORS;
    if (room > 0 && summary_length(summary, "requests") > 0) {
        screen_end_line(screen);
        terminal_draw_requests(screen, summary, "current_rps", (size_t)MIN(room, MAX_REQUESTS));
    }
    draw_notes(screen, summary);
    /* What scrolled off the top could never be redrawn. */
    for (; screen->lines >= screen->height; screen->lines--) {
        const char *end = memrchr(screen->text->str, '\n', screen->text->len - 1);
        g_string_truncate(screen->text, end ? (size_t)(end + 1 - screen->text->str) : 0);
    }
}

static double seconds_until_line(const live_view_t *self, const json_t *summary)
{
    double elapsed = round(summary_number(summary, "elapsed_s"));
    return self->printed_at + (elapsed <= 60 ? FIRST_MINUTE_PAUSE_S : LATER_PAUSE_S) - elapsed;
}

static void print_line(live_view_t *self, screen_t *screen, const json_t *status,
                       const json_t *summary)
{
    double elapsed = round(summary_number(summary, "elapsed_s"));
    if (elapsed < self->printed_at)
        self->printed_at = 0;
    if (seconds_until_line(self, summary) > 0)
        return;
    self->printed_at = elapsed;
    screen_add(screen, STYLE_PLAIN, "%6s", whole_seconds(summary, "elapsed_s").text);
    if (progress_of(summary) >= 0)
        screen_add(screen, STYLE_PLAIN, " %3.0f%%", floor(progress_of(summary) * 100));
    screen_add(screen, STYLE_PLAIN, "  ");
    if (!terminal_add_search_state(screen, summary))
        screen_add(screen, STYLE_PLAIN, "%s", state_of(status, summary));
    add_load(screen, status, summary);
    add_totals(screen, summary);
    add_streams(screen, summary);
    screen_end_line(screen);
    const char *limit = summary_text(json_object_get(summary, "diagnosis"), "limit");
    if (!g_str_equal(limit, self->printed_limit))
        terminal_draw_limit(screen, summary);
    g_strlcpy(self->printed_limit, limit, sizeof self->printed_limit);
}

int64_t live_view_update(live_view_t *self, const json_t *status, const json_t *summary)
{
    g_auto(screen_t) screen;
    screen_init(&screen, self->out);
    if (!self->in_place) {
        terminal_draw_new_trials(&screen, summary, &self->printed_trials);
        print_line(self, &screen, status, summary);
        if (screen.text->len > 0)
            console_print(self->out, screen.text->str);
        return summary_has(summary, "capacity") ? 1 : (int64_t)seconds_until_line(self, summary);
    }
    draw_frame(&screen, status, summary);
    console_draw(self->out, screen.text->str);
    return 1;
}
