#include "master/report/terminal/capacity.h"

#include <math.h>

#include "common/plan/search.h"
#include "master/report/terminal/grid.h"
#include "master/report/terminal/tables.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

enum { MAX_STAGES = 50, MAX_TRIALS = 200, CHART_HEIGHT = 9, CHART_WIDTH = 56, AXIS_WIDTH = 9 };

static const json_t *capacity_of(const json_t *summary)
{
    return summary_has(summary, "capacity") ? json_object_get(summary, "capacity") : NULL;
}

static bool is_of_rate(const json_t *object)
{
    return g_str_equal(summary_text(object, "of"), "rate");
}

static units_text_t load_text(const json_t *capacity, const json_t *trial)
{
    return search_load_text(is_of_rate(capacity), summary_number(trial, "load"));
}

static void add_figure(grid_t *grid, const json_t *object, const char *key,
                       units_text_t (*format)(double), style_t style)
{
    bool known = summary_has(object, key);
    grid_add(grid, known ? style : STYLE_DIM,
             known ? format(summary_number(object, key)).text : "-");
}

static const json_t *busiest_cpu(const json_t *row)
{
    const json_t *reading, *busiest = NULL;
    for (EACH_IN(reading, row, "monitors"))
        if (g_str_equal(summary_text(reading, "name"), "cpu") && summary_has(reading, "mean") &&
            (!busiest || summary_number(reading, "mean") > summary_number(busiest, "mean")))
            busiest = reading;
    return busiest;
}

static bool has_cpu(const json_t *object, const char *key)
{
    const json_t *row;
    for (EACH_IN(row, object, key))
        if (busiest_cpu(row))
            return true;
    return false;
}

#define FIGURE_COLUMNS                                                                             \
    {"Delivered", 0}, {"Req/s", 4}, {"Failed", 0}, {"p50", 2}, {"p95", 0},                         \
    {                                                                                              \
        "p99", 3                                                                                   \
    }

static void add_figures(grid_t *grid, const json_t *row, bool with_cpu)
{
    static const char *const keys[] = {"p50", "p95", "p99"};
    add_figure(grid, row, "delivered", format_brief, STYLE_PLAIN);
    add_figure(grid, row, "rps", format_brief, STYLE_PLAIN);
    add_figure(grid, row, "failure_rate", format_share,
               summary_number(row, "failure_rate") > 0 ? STYLE_BAD : STYLE_DIM);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        add_figure(grid, json_object_get(row, "latency_ms"), keys[i], format_number, STYLE_PLAIN);
    if (with_cpu)
        add_figure(grid, busiest_cpu(row), "mean", format_share, STYLE_PLAIN);
}

static void add_stage(grid_t *grid, const json_t *stage, bool with_group, bool with_cpu)
{
    double from = summary_number(stage, "from"), load = summary_number(stage, "load");
    g_autofree char *name =
        g_strconcat(with_group ? summary_text(stage, "group") : "", with_group ? ": " : "",
                    from != load ? format_brief(from).text : "", from != load ? " to " : "",
                    search_load_text(is_of_rate(stage), load).text, NULL);
    grid_add(grid, STYLE_PLAIN, name);
    add_figure(grid, stage, "time_s", format_seconds, STYLE_PLAIN);
    add_figure(grid, stage, "width_s", format_seconds, STYLE_PLAIN);
    add_figures(grid, stage, with_cpu);
}

void terminal_draw_stages(screen_t *screen, const json_t *summary)
{
    static const grid_column_t plain[] = {{"From", 1}, {"For", 5}, FIGURE_COLUMNS, {0}};
    static const grid_column_t monitored[] = {
        {"From", 1}, {"For", 5}, FIGURE_COLUMNS, {"CPU", 0}, {0}};
    if (summary_length(summary, "stages") == 0)
        return;
    bool with_cpu = has_cpu(summary, "stages");
    grid_t *grid = grid_new("Stage", with_cpu ? monitored : plain);
    const json_t *stage;
    for (EACH_IN(stage, summary, "stages"))
        if (stage_index < MAX_STAGES)
            add_stage(grid, stage, summary_length(summary, "groups") > 1, with_cpu);
    screen_end_line(screen);
    grid_finish(&grid, screen);
    terminal_draw_remainder(screen, summary, "stages", MAX_STAGES);
}

static style_t style_of(const json_t *trial)
{
    if (!summary_has(trial, "passed"))
        return STYLE_WARN;
    return summary_flag(trial, "passed") ? STYLE_GOOD : STYLE_BAD;
}

static const json_t *reading_of(const json_t *trial, size_t threshold)
{
    return json_array_get(json_object_get(trial, "thresholds"), threshold);
}

/* What the threshold that a trial missed came to, if the table's columns may not show it. */
static const char *missed_with(const json_t *summary, const json_t *trial)
{
    const char *limit = summary_text(trial, "limit");
    const json_t *threshold;
    for (EACH_IN(threshold, summary, "thresholds"))
        if (g_str_equal(summary_text(threshold, "label"), limit) &&
            (strchr(limit, ',') || summary_length(summary, "groups") > 1))
            return summary_text(reading_of(trial, threshold_index), "value_text");
    return "";
}

/* A threshold's label begins with its measure. */
static char *result_of(const json_t *summary, const json_t *trial)
{
    const char *limit = summary_text(trial, "limit"), *value = missed_with(summary, trial);
    if (summary_flag(trial, "passed") || !*limit)
        return g_strdup(summary_flag(trial, "passed") ? "ok" : "stopped");
    g_autofree char *word = g_strndup(limit, strcspn(limit, " <>"));
    if (summary_has(trial, "passed"))
        return g_strconcat("missed: ", word, *value ? " " : "", value, NULL);
    return g_strdelimit(g_steal_pointer(&word), "_", ' ');
}

static void draw_table(screen_t *screen, const json_t *summary, const json_t *capacity)
{
    static const grid_column_t plain[] = {
        {"Load", 0}, {"For", 5}, FIGURE_COLUMNS, {"Result", 0}, {0}};
    static const grid_column_t monitored[] = {{"Load", 0}, {"For", 5},    FIGURE_COLUMNS,
                                              {"CPU", 1},  {"Result", 0}, {0}};
    bool with_cpu = has_cpu(capacity, "trials");
    grid_t *grid = grid_new("Trial", with_cpu ? monitored : plain);
    const json_t *trial;
    for (EACH_IN(trial, capacity, "trials")) {
        if (trial_index == MAX_TRIALS)
            break;
        g_autofree char *name =
            g_strdup_printf("%2zu %s", trial_index + 1, summary_text(trial, "kind"));
        g_autofree char *result = result_of(summary, trial);
        grid_add(grid, STYLE_PLAIN, name);
        grid_add(grid, STYLE_BOLD, load_text(capacity, trial).text);
        add_figure(grid, trial, "width_s", format_seconds, STYLE_PLAIN);
        add_figures(grid, trial, with_cpu);
        grid_add(grid, style_of(trial), result);
    }
    screen_end_line(screen);
    grid_finish(&grid, screen);
}

typedef struct {
    const char *label; /* of the threshold whose readings are drawn; NULL for the p95 */
    size_t threshold;
    double widest, lowest, highest;
    int width;
    bool has_unjudged;
    const json_t *cells[CHART_HEIGHT][CHART_WIDTH];
} chart_t;

/* The first threshold on a time of which some trial has a reading. */
static void choose_threshold(chart_t *chart, const json_t *summary)
{
    const json_t *threshold, *trial;
    for (EACH_IN(threshold, summary, "thresholds"))
        for (EACH_IN(trial, capacity_of(summary), "trials"))
            if (g_str_equal(summary_text(threshold, "unit"), "ms") &&
                summary_has(reading_of(trial, threshold_index), "value")) {
                chart->label = summary_text(threshold, "label");
                chart->threshold = threshold_index;
                return;
            }
}

/* 0 for a trial that has no place in the chart. */
static double latency_of(const chart_t *chart, const json_t *trial)
{
    double latency = chart->label ? summary_number(reading_of(trial, chart->threshold), "value")
                                  : summary_number(json_object_get(trial, "latency_ms"), "p95");
    return summary_number(trial, "delivered") > 0 ? fmax(latency, 0) : 0;
}

/* Latency is on a logarithmic scale, since overload multiplies it. A miss hides a pass. */
static bool fill_chart(chart_t *chart, const json_t *capacity)
{
    const json_t *trial;
    size_t count = 0;
    for (EACH_IN(trial, capacity, "trials")) {
        double latency = latency_of(chart, trial);
        if (latency == 0)
            continue;
        chart->widest = fmax(chart->widest, summary_number(trial, "delivered"));
        chart->lowest = count++ == 0 ? latency : fmin(chart->lowest, latency);
        chart->highest = fmax(chart->highest, latency);
    }
    chart->highest = fmax(chart->highest, 2 * chart->lowest);
    for (EACH_IN(trial, capacity, "trials")) {
        double latency = latency_of(chart, trial);
        if (latency == 0)
            continue;
        double up = log(latency / chart->lowest) / log(chart->highest / chart->lowest);
        double across = summary_number(trial, "delivered") / chart->widest;
        const json_t **cell = &chart->cells[lround(fmin(fmax(up, 0), 1) * (CHART_HEIGHT - 1))]
                                           [lround(across * (chart->width - 1))];
        if (!*cell || style_of(trial) == STYLE_BAD)
            *cell = trial;
        chart->has_unjudged |= style_of(trial) == STYLE_WARN;
    }
    return count > 1;
}

static const char *mark_of(const screen_t *screen, style_t style)
{
    if (style == STYLE_WARN)
        return "?";
    return style == STYLE_GOOD ? screen_pick(screen, "●", "o") : screen_pick(screen, "✗", "x");
}

static void draw_chart_row(screen_t *screen, const chart_t *chart, int row)
{
    double level = chart->lowest * pow(chart->highest / chart->lowest, row / (CHART_HEIGHT - 1.0));
    bool labelled = row % 4 == 0;
    screen_add_fitted(screen, STYLE_DIM, labelled ? format_number(level).text : "", AXIS_WIDTH - 2,
                      true);
    screen_add(screen, STYLE_DIM, " %s",
               labelled ? screen_pick(screen, "┤", "+") : screen_pick(screen, "│", "|"));
    for (int column = 0; column < chart->width; column++) {
        const json_t *trial = chart->cells[row][column];
        if (!trial)
            continue;
        screen_repeat(screen, STYLE_PLAIN, " ", AXIS_WIDTH + column - screen->column);
        screen_add(screen, style_of(trial), "%s", mark_of(screen, style_of(trial)));
    }
    screen_end_line(screen);
}

static void draw_chart(screen_t *screen, const json_t *summary, const json_t *capacity)
{
    chart_t chart = {.width = MIN(CHART_WIDTH, screen->width - AXIS_WIDTH - 2)};
    choose_threshold(&chart, summary);
    if (chart.width < 20 || !fill_chart(&chart, capacity))
        return;
    screen_end_line(screen);
    const char *label = chart.label ? chart.label : "p95";
    screen_add(screen, STYLE_ACCENT, "%.*s in ms%s, by delivered load", (int)strcspn(label, " <>"),
               label, label + strcspn(label, ","));
    screen_add(screen, STYLE_DIM, "  (%s passed, %s missed%s)", mark_of(screen, STYLE_GOOD),
               mark_of(screen, STYLE_BAD), chart.has_unjudged ? ", ? not judged" : "");
    screen_end_line(screen);
    for (int row = CHART_HEIGHT; row-- > 0;)
        draw_chart_row(screen, &chart, row);
    screen_repeat(screen, STYLE_PLAIN, " ", AXIS_WIDTH - 1);
    screen_add(screen, STYLE_DIM, "%s", screen_pick(screen, "└", "+"));
    screen_repeat(screen, STYLE_DIM, screen_pick(screen, "─", "-"), chart.width);
    screen_end_line(screen);
    screen_add_fitted(screen, STYLE_DIM, "0", AXIS_WIDTH + 1, true);
    screen_add_fitted(screen, STYLE_DIM, search_load_text(is_of_rate(capacity), chart.widest).text,
                      chart.width - 1, true);
    screen_end_line(screen);
}

void terminal_draw_trials(screen_t *screen, const json_t *summary)
{
    const json_t *capacity = capacity_of(summary);
    if (summary_length(capacity, "trials") == 0)
        return;
    draw_table(screen, summary, capacity);
    draw_chart(screen, summary, capacity);
}

static void draw_sentence(screen_t *screen, const json_t *capacity)
{
    screen_add(screen, STYLE_ACCENT, "Capacity  ");
    screen->indent = screen->column;
    screen_add(screen, STYLE_BOLD, "%s", summary_text(capacity, "text"));
    screen_end_line(screen);
}

/* A search that fails has its sentence among the reasons. */
void terminal_draw_capacity(screen_t *screen, const json_t *summary)
{
    const json_t *capacity = capacity_of(summary), *reason;
    for (EACH_IN(reason, summary, "reasons"))
        if (json_equal(reason, json_object_get(capacity, "text")))
            return;
    if (capacity)
        draw_sentence(screen, capacity);
}

bool terminal_add_search_state(screen_t *screen, const json_t *summary)
{
    const json_t *capacity = capacity_of(summary), *current = json_object_get(capacity, "current");
    const char *state = summary_text(current, "state");
    if (g_str_equal(state, "draining"))
        screen_add(screen, STYLE_BOLD, "draining");
    else if (*state)
        screen_add(screen, STYLE_BOLD, "trial %zu at %s", summary_length(capacity, "trials") + 1,
                   load_text(capacity, current).text);
    return *state;
}

static void draw_trial_line(screen_t *screen, const json_t *capacity, size_t index)
{
    const json_t *trial = json_array_get(json_object_get(capacity, "trials"), index);
    const json_t *latency = json_object_get(trial, "latency_ms");
    screen_add(screen, style_of(trial), "Trial %zu (%s):", index + 1, summary_text(trial, "kind"));
    if (summary_flag(trial, "passed"))
        screen_add(screen, STYLE_PLAIN, " %s passed", load_text(capacity, trial).text);
    else
        screen_add(screen, STYLE_PLAIN, " at %s, %s", load_text(capacity, trial).text,
                   summary_text(trial, "reason"));
    if (summary_flag(trial, "passed") && json_is_object(latency))
        screen_add(screen, STYLE_PLAIN, ", with a p95 of %s ms",
                   format_number(summary_number(latency, "p95")).text);
    screen_end_line(screen);
}

void terminal_draw_new_trials(screen_t *screen, const json_t *summary, size_t *printed)
{
    size_t count = summary_length(capacity_of(summary), "trials");
    for (*printed = *printed > count ? 0 : *printed; *printed < count; ++*printed)
        draw_trial_line(screen, capacity_of(summary), *printed);
}

void terminal_draw_search(screen_t *screen, const json_t *summary)
{
    const json_t *capacity = capacity_of(summary), *current = json_object_get(capacity, "current");
    if (!summary_has(capacity, "current"))
        return;
    size_t count = summary_length(capacity, "trials");
    screen_end_line(screen);
    draw_sentence(screen, capacity);
    for (size_t i = count - MIN(count, 3); i < count; i++)
        draw_trial_line(screen, capacity, i);
    screen_add(screen, STYLE_BOLD, "Trial %zu (%s): %s", count + 1, summary_text(current, "kind"),
               load_text(capacity, current).text);
    if (g_str_equal(summary_text(current, "state"), "measuring"))
        screen_add(screen, STYLE_PLAIN, ", %s of %s",
                   format_seconds(summary_number(current, "done_s")).text,
                   format_seconds(summary_number(current, "width_s")).text);
    else
        screen_add(screen, STYLE_DIM, ", %s first", summary_text(current, "state"));
    screen_end_line(screen);
}
