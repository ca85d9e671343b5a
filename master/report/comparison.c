#include "master/report/comparison.h"

#include <math.h>

#include "common/base/exit_status.h"
#include "master/report/terminal/grid.h"
#include "master/summary/format.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"

/* Without a tolerance, changes past this are still coloured. */
#define NOTABLE 0.1
/* So that a change of exactly the tolerance is within it. */
#define ROUNDING 1e-9

typedef struct {
    const comparison_rules_t *rules;
    grid_t *grid;
    GPtrArray *regressions;
    bool uses_schedule;
} comparison_t;

typedef struct {
    char *name;
    const json_t *before, *after; /* either may be NULL */
    bool is_total;
} pair_t;

static bool judges(const comparison_t *self)
{
    return self->rules->tolerance >= 0;
}

static double tolerance_of(const comparison_t *self)
{
    return (judges(self) ? self->rules->tolerance : NOTABLE) + ROUNDING;
}

static style_t style_of(double worsening, double tolerance)
{
    if (fabs(worsening) <= tolerance)
        return STYLE_DIM;
    return worsening > 0 ? STYLE_BAD : STYLE_GOOD;
}

static double change_of(double before, double after)
{
    if (before > 0)
        return after / before - 1;
    return after > 0 ? INFINITY : 0;
}

static units_text_t change_text(double change)
{
    units_text_t out = {""};
    if (isfinite(change))
        g_snprintf(out.text, sizeof out.text, fabs(change) < 1 ? "%+.1f%%" : "%+.0f%%",
                   change * 100);
    return out;
}

static void add_sides(comparison_t *self, const char *before, const char *after, style_t style)
{
    grid_add(self->grid, STYLE_PLAIN, before);
    grid_add(self->grid, style, after);
}

/* As thresholds judge it: with what requests waited inside Throng, where any did. */
static const json_t *judged_latency(comparison_t *self, const json_t *row)
{
    bool scheduled = summary_has(row, "scheduled_latency_ms");
    self->uses_schedule |= scheduled;
    return json_object_get(row, scheduled ? "scheduled_latency_ms" : "latency_ms");
}

static void add_latency(comparison_t *self, const pair_t *pair)
{
    const char *measure = self->rules->measure;
    const json_t *first = judged_latency(self, pair->before),
                 *second = judged_latency(self, pair->after);
    bool had = json_is_object(first), has = json_is_object(second);
    double before = summary_number(first, measure), after = summary_number(second, measure);
    double change = had && has ? change_of(before, after) : NAN;
    bool is_noise =
        isnan(change) || fabs(after - before) * MILLISECOND <= (double)self->rules->noise;
    style_t style = is_noise ? STYLE_DIM : style_of(change, tolerance_of(self));
    add_sides(self, had ? format_number(before).text : "-", has ? format_number(after).text : "-",
              STYLE_PLAIN);
    const char *absence = pair->before ? "gone" : "new";
    grid_add(self->grid, style, pair->before && pair->after ? change_text(change).text : absence);
    if (style == STYLE_BAD)
        g_ptr_array_add(self->regressions,
                        g_strdup_printf("%s: %s rose from %s ms to %s ms", pair->name, measure,
                                        format_brief(before).text, format_brief(after).text));
}

/* Only the total is judged, since the mix of requests varies by chance. */
static void add_rate(comparison_t *self, const pair_t *pair)
{
    double before = summary_number(pair->before, "rps"), after = summary_number(pair->after, "rps");
    double change = pair->before && pair->after ? change_of(before, after) : NAN;
    style_t style = pair->is_total ? style_of(-change, tolerance_of(self)) : STYLE_DIM;
    add_sides(self, pair->before ? format_number(before).text : "-",
              pair->after ? format_number(after).text : "-", STYLE_PLAIN);
    grid_add(self->grid, style, change_text(change).text);
    if (style == STYLE_BAD)
        g_ptr_array_add(self->regressions,
                        g_strdup_printf("%s: the rate fell from %s/s to %s/s", pair->name,
                                        format_brief(before).text, format_brief(after).text));
}

/* A request that was never answered counts as failed, or a hang would look like no change. */
static double unserved_share(const json_t *row)
{
    double cut_off = summary_number(row, "interrupted");
    return summary_ratio(summary_number(row, "failures") + cut_off,
                         summary_number(row, "count") + cut_off);
}

static void add_failures(comparison_t *self, const pair_t *pair)
{
    double before = unserved_share(pair->before), after = unserved_share(pair->after);
    style_t style =
        style_of(pair->after ? after - before : 0, self->rules->failure_rise + ROUNDING);
    add_sides(self, pair->before ? format_share(before).text : "-",
              pair->after ? format_share(after).text : "-",
              style == STYLE_DIM ? STYLE_PLAIN : style);
    if (style == STYLE_BAD)
        g_ptr_array_add(self->regressions,
                        g_strdup_printf("%s: failures rose from %s to %s", pair->name,
                                        format_share(before).text, format_share(after).text));
}

static void add_pair(comparison_t *self, const json_t *before, const json_t *after, bool is_total)
{
    g_autofree char *name =
        is_total ? g_strdup("Total") : summary_row_name(before ? before : after);
    pair_t pair = {name, before, after, is_total};
    grid_add(self->grid, is_total ? STYLE_BOLD : STYLE_PLAIN, name);
    add_latency(self, &pair);
    add_rate(self, &pair);
    add_failures(self, &pair);
}

static void add_requests(comparison_t *self, const json_t *before, const json_t *after)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *row;
    for (EACH_IN(row, after, "requests"))
        g_hash_table_insert(unmatched, summary_row_name(row), row);
    for (EACH_IN(row, before, "requests")) {
        g_autofree char *name = summary_row_name(row);
        add_pair(self, row, g_hash_table_lookup(unmatched, name), false);
        g_hash_table_remove(unmatched, name);
    }
    for (EACH_IN(row, after, "requests")) {
        g_autofree char *name = summary_row_name(row);
        if (g_hash_table_contains(unmatched, name))
            add_pair(self, NULL, row, false);
    }
    grid_add_rule(self->grid);
    add_pair(self, json_object_get(before, "total"), json_object_get(after, "total"), true);
}

static void draw_run(screen_t *screen, const char *letter, const compared_run_t *run)
{
    const json_t *summary = run->summary;
    screen_add(screen, STYLE_ACCENT, "%s  ", letter);
    screen->indent = screen->column;
    screen_add(screen, STYLE_BOLD, "%s", run->path);
    g_autofree char *caveat = summary_caveat(summary);
    if (caveat)
        screen_add(screen, STYLE_WARN, "  %s.", caveat);
    screen_add(screen, STYLE_DIM, "  %s, users: %s, %s s, %s%s",
               summary_text(json_object_get(summary, "scenario"), "name"),
               units_count(summary_count(json_object_get(summary, "users"), "peak")).text,
               format_number(summary_number(summary, "duration_s")).text,
               summary_text(summary, "verdict"),
               summary_flag(summary, "complete") ? "" : " so far");
    screen_end_line(screen);
}

static void draw_note(screen_t *screen, const char *note)
{
    screen_add(screen, STYLE_DIM, "%s", note);
    screen_end_line(screen);
}

static bool draw_if_untrusted(screen_t *screen, const compared_run_t *run)
{
    bool complete = summary_flag(run->summary, "complete");
    if (complete && summary_exit_status(run->summary) != EXIT_INVALID)
        return false;
    screen_add(screen, STYLE_BAD, "INVALID  ");
    screen_add(screen, STYLE_PLAIN, "%s is of a run that %s", run->path,
               complete ? "cannot be trusted" : "did not finish");
    screen_end_line(screen);
    return true;
}

static int draw_verdict(const comparison_t *self, screen_t *screen)
{
    for (size_t i = 0; i < self->regressions->len; i++) {
        screen_add(screen, STYLE_BAD, "%-6s", i == 0 ? "FAIL" : "");
        screen->indent = screen->column + 2;
        screen_add(screen, STYLE_PLAIN, "%s", (const char *)self->regressions->pdata[i]);
        screen_end_line(screen);
    }
    if (self->regressions->len > 0)
        return EXIT_FAIL;
    screen_add(screen, STYLE_GOOD, "PASS  ");
    screen_add(screen, STYLE_PLAIN, "nothing is more than %s%% worse",
               format_brief(self->rules->tolerance * 100).text);
    screen_end_line(screen);
    return EXIT_PASS;
}

static bool same_scenario(const json_t *before, const json_t *after)
{
    return g_str_equal(summary_text(json_object_get(before, "scenario"), "hash"),
                       summary_text(json_object_get(after, "scenario"), "hash"));
}

int comparison_print(FILE *out, const compared_run_t *before, const compared_run_t *after,
                     const comparison_rules_t *rules)
{
    g_autofree char *latency_title = g_strconcat(rules->measure, " A", NULL);
    const grid_column_t columns[] = {{latency_title, 0}, {"B", 0}, {"Change", 0},
                                     {"  Per s A", 3},   {"B", 2}, {"Change", 1},
                                     {"  Failed A", 0},  {"B", 0}, {0}};
    g_autoptr(GPtrArray) regressions = g_ptr_array_new_with_free_func(g_free);
    comparison_t self = {rules, grid_new("Request (times in ms)", columns), regressions, false};
    g_auto(screen_t) screen;
    screen_init(&screen, out);
    draw_run(&screen, "A", before);
    draw_run(&screen, "B", after);
    screen_end_line(&screen);
    add_requests(&self, before->summary, after->summary);
    grid_finish(&self.grid, &screen);
    if (self.uses_schedule)
        draw_note(&screen,
                  "Latency counts from the scheduled start, so it includes any time queued.");
    if (!same_scenario(before->summary, after->summary))
        draw_note(&screen, "The two runs had different scenario files.");
    int status = EXIT_PASS;
    if (judges(&self)) {
        screen_end_line(&screen);
        bool untrusted = draw_if_untrusted(&screen, before) || draw_if_untrusted(&screen, after);
        status = untrusted ? EXIT_INVALID : draw_verdict(&self, &screen);
    }
    fputs(screen.text->str, out);
    return status;
}
