#include "master/compare/cells.h"

#include <math.h>

#include "common/base/text.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

static cell_t cell_of(const char *text, style_t style)
{
    cell_t cell = {.style = style};
    g_strlcpy(cell.text, text, sizeof cell.text);
    return cell;
}

static cell_t answer_of(const json_t *judged)
{
    const char *outcome = summary_text(judged, "outcome");
    if (g_str_equal(outcome, "worse"))
        return cell_of(outcome, STYLE_BAD);
    if (g_str_equal(outcome, "better"))
        return cell_of(outcome, STYLE_GOOD);
    if (g_str_equal(outcome, "unclear"))
        return cell_of("cannot tell", STYLE_WARN);
    return cell_of(g_str_equal(outcome, "ok") ? outcome : "-", STYLE_PLAIN);
}

static cell_t value_of(const json_t *figure, const char *side, units_text_t (*format)(double))
{
    return cell_of(summary_has(figure, side) ? format(summary_number(figure, side)).text : "-",
                   g_str_equal(side, "after") ? answer_of(figure).style : STYLE_PLAIN);
}

static units_text_t change_text(double change, int decimals)
{
    units_text_t out;
    if (change >= 9)
        g_snprintf(out.text, sizeof out.text, "x%s", format_number(change + 1).text);
    else
        g_snprintf(out.text, sizeof out.text, "%+.*f%%", fabs(change) < 1 ? decimals : 0,
                   fabs(change) < 0.005 / pow(10, decimals) ? 0 : change * 100);
    return out;
}

const json_t *cells_main_figure(const json_t *row)
{
    return json_object_get(row, summary_has(row, "load") ? "load" : "latency_ms");
}

static cell_t change_of(const json_t *row)
{
    const json_t *figure = cells_main_figure(row), *count = json_object_get(row, "count");
    if (summary_has(figure, "change"))
        return cell_of(change_text(summary_number(figure, "change"), 1).text,
                       answer_of(figure).style);
    bool had = summary_count(count, "before") > 0, has = summary_count(count, "after") > 0;
    if (had == has)
        return cell_of("-", STYLE_PLAIN);
    return had ? cell_of("gone", answer_of(row).style) : cell_of("new", STYLE_PLAIN);
}

static cell_t range_of(const json_t *figure)
{
    cell_t cell = {.style = STYLE_DIM};
    if (summary_has(figure, "low") && summary_has(figure, "high"))
        g_snprintf(cell.text, sizeof cell.text, "%s to %s",
                   change_text(summary_number(figure, "low"), 0).text,
                   change_text(summary_number(figure, "high"), 0).text);
    return cell;
}

cell_t cells_at(const json_t *row, cell_column_t column)
{
    const char *side =
        column == CELL_BEFORE || column == CELL_RATE_BEFORE || column == CELL_FAILED_BEFORE
            ? "before"
            : "after";
    switch (column) {
    case CELL_BEFORE:
    case CELL_AFTER:
        return value_of(cells_main_figure(row), side, format_number);
    case CELL_CHANGE:
        return change_of(row);
    case CELL_RANGE:
        return range_of(cells_main_figure(row));
    case CELL_RATE_BEFORE:
    case CELL_RATE_AFTER:
        return value_of(json_object_get(row, "rps"), side, format_number);
    case CELL_FAILED_BEFORE:
    case CELL_FAILED_AFTER:
        return value_of(json_object_get(row, "failure_rate"), side, format_share);
    default:
        return answer_of(row);
    }
}

const char *cells_section(const json_t *row)
{
    static const char *const titles[][2] = {{"capacity", "Search"}, {"transaction", "Transactions"},
                                            {"step", "Steps"},      {"timer", "Timers"},
                                            {"stream", "Streams"},  {"iterations", "Iterations"},
                                            {"check", "Checks"}};
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        if (g_str_equal(summary_text(row, "kind"), titles[i][0]))
            return titles[i][1];
    return "Requests";
}

cell_t cells_title(const json_t *comparison, const json_t *row, cell_column_t column)
{
    static const char *const titles[] = {"A", "B",        "Change", "Range", "Per s A",
                                         "B", "Failed A", "B",      "Answer"};
    cell_t cell = cell_of(titles[column], STYLE_ACCENT);
    if (column == CELL_BEFORE && !summary_has(row, "load"))
        g_snprintf(cell.text, sizeof cell.text, "%s ms A",
                   summary_text(json_object_get(comparison, "limits"), "measure"));
    else if (column == CELL_BEFORE)
        cell = cell_of(g_str_equal(summary_text(row, "of"), "rate") ? "Rate A" : "Users A",
                       STYLE_ACCENT);
    return cell;
}

size_t cells_section_end(const json_t *rows, size_t first)
{
    const char *section = cells_section(json_array_get(rows, first));
    size_t end = first;
    while (end < json_array_size(rows) &&
           g_str_equal(cells_section(json_array_get(rows, end)), section))
        end++;
    return end;
}

char *cells_run(const json_t *run)
{
    GString *text = g_string_new(NULL);
    int64_t workers = summary_count(run, "workers");
    g_string_printf(text, "%s, %s, %s worker%s, %s%s", summary_text(run, "scenario"),
                    summary_text(run, "load"), units_count(workers).text, text_plural(workers),
                    summary_text(run, "verdict"), summary_flag(run, "complete") ? "" : " so far");
    json_t *labels = json_object_get(run, "labels");
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at))
        g_string_append_printf(text, ", %s=%s", json_object_iter_key(at),
                               summary_text(labels, json_object_iter_key(at)));
    return g_string_free(text, FALSE);
}

char *cells_limits(const json_t *comparison)
{
    const json_t *limits = json_object_get(comparison, "limits");
    double noise = summary_number(limits, "noise_ms");
    double points = summary_number(limits, "max_failure_rise") * 100;
    units_text_t share = format_brief(summary_number(limits, "max_regression") * 100);
    if (summary_has(json_array_get(json_object_get(comparison, "rows"), 0), "load"))
        return g_strdup_printf("From A to B, the capacity may fall %s%%.", share.text);
    g_autofree char *floor =
        noise > 0 ? g_strdup_printf(" or %s ms", format_brief(noise).text) : g_strdup("");
    return g_strdup_printf("From A to B, %s may rise %s%%%s, the total rate may fall %s%%, and "
                           "failures may rise %s point%s. Range is the change's 90%% interval.",
                           summary_text(limits, "measure"), share.text, floor, share.text,
                           format_brief(points).text, points == 1 ? "" : "s");
}
