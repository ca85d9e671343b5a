#include "master/compare/html.h"

#include <math.h>

#include "common/base/embed.h"
#include "common/base/text.h"
#include "master/compare/cells.h"
#include "master/report/html_page.h"
#include "master/summary/read.h"

EMBED(comparison_css, "master/compare/comparison.css");

enum { MOST_DOUBTS = 12, PLOT_WIDTH = 180, PLOT_MARGIN = 6 };

/* A plot reaches this many times up and down. */
#define PLOT_REACH 4.0

static void add_text(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *printable = text_printable(view_of(text));
    g_autofree char *escaped = g_markup_escape_text(printable, -1);
    g_string_append_printf(out, "%s%s%s", before, escaped, after);
}

static const char *tone_of(style_t style)
{
    static const char *const tones[STYLE_ACCENT + 1] = {
        [STYLE_DIM] = "quiet", [STYLE_GOOD] = "good", [STYLE_BAD] = "bad", [STYLE_WARN] = "warn"};
    return tones[style] ? tones[style] : "";
}

static void add_items(GString *out, const json_t *comparison, const char *key)
{
    size_t count = summary_length(comparison, key);
    size_t most = g_str_equal(key, "doubts") ? MOST_DOUBTS : count;
    for (size_t i = 0; i < MIN(count, most); i++)
        add_text(out, "<li>",
                 json_string_value(json_array_get(json_object_get(comparison, key), i)), "</li>\n");
    if (count > most)
        g_string_append_printf(out, "<li>and %zu more</li>\n", count - most);
}

static void add_list(GString *out, const json_t *comparison, const char *key, const char *title,
                     const char *tone)
{
    if (summary_length(comparison, key) == 0)
        return;
    g_string_append_printf(out, "<section class=\"card findings %s\"><h2>%s</h2><ul>\n", tone,
                           title);
    add_items(out, comparison, key);
    g_string_append(out, "</ul></section>\n");
}

static void add_verdict(GString *out, const json_t *comparison)
{
    const char *verdict = summary_text(comparison, "verdict");
    const char *tone = g_str_equal(verdict, "fail") ? "bad" : "warn";
    g_string_append_printf(out, "<section id=\"verdict\" class=\"card %s\">",
                           g_str_equal(verdict, "pass") ? "good" : tone);
    add_text(out, "<h2>", summary_text(comparison, "headline"), "</h2>");
    add_text(out, "<ul><li>", summary_text(comparison, "text"), "</li></ul></section>\n");
}

static void add_side(GString *out, const json_t *comparison, const char *side, const char *title)
{
    g_string_append_printf(out, "<section class=\"card findings quiet\"><h2>%s</h2><ul>\n", title);
    json_t *run;
    for (EACH_IN(run, comparison, side)) {
        g_autofree char *details = cells_run(run);
        g_autofree char *minute =
            g_utf8_substring(summary_text(run, "started_at"), 0,
                             MIN(16, g_utf8_strlen(summary_text(run, "started_at"), -1)));
        add_text(out, "<li><b>", summary_text(run, "source"), "</b> ");
        add_text(out, "<time>", g_strdelimit(minute, "T", ' '),
                 *minute ? " UTC</time>" : "</time>");
        add_text(out, "<p>", details, "</p></li>\n");
    }
    g_string_append(out, "</ul></section>\n");
}

/* Finer near the middle, where the limit is. */
static long place_of(double change)
{
    double reach = log(PLOT_REACH), ratio = fmin(fmax(log1p(fmax(change, -1)), -reach), reach);
    return lround(PLOT_WIDTH / 2.0 +
                  (PLOT_WIDTH / 2.0 - PLOT_MARGIN) * asinh(ratio * 8) / asinh(reach * 8));
}

/* The change as a dot and its range as a bar, beside lines for no change and for the limit. */
static void add_plot(GString *out, const json_t *comparison, const json_t *row)
{
    const json_t *figure = cells_main_figure(row), *limits = json_object_get(comparison, "limits");
    if (!summary_has(figure, "change"))
        return;
    double share = summary_number(limits, "max_regression");
    double floor =
        summary_ratio(summary_number(limits, "noise_ms"), summary_number(figure, "before"));
    g_string_append_printf(out,
                           "<svg width=\"%d\" height=\"20\" aria-hidden=\"true\">"
                           "<path class=\"zero\" d=\"M%d 0v20\"/>"
                           "<path class=\"limit\" d=\"M%ld 0v20\"/>",
                           PLOT_WIDTH, PLOT_WIDTH / 2,
                           place_of(summary_has(row, "load") ? -share : fmax(share, floor)));
    if (summary_has(figure, "low") && summary_has(figure, "high"))
        g_string_append_printf(out, "<path class=\"range\" d=\"M%ld 10H%ld\"/>",
                               place_of(summary_number(figure, "low")),
                               place_of(summary_number(figure, "high")));
    g_string_append_printf(out, "<circle cx=\"%ld\" cy=\"10\" r=\"4\"/></svg>",
                           place_of(summary_number(figure, "change")));
}

static void add_row(GString *out, const json_t *comparison, const json_t *row)
{
    add_text(out, "<tr class=\"", summary_text(row, "kind"), "-row\">");
    add_text(out, "<td class=\"name\">", summary_text(row, "name"), "</td>");
    for (cell_column_t column = 0; column < CELL_COUNT; column++) {
        cell_t cell = cells_at(row, column);
        g_string_append_printf(out, "<td class=\"figure %s\">", tone_of(cell.style));
        if (column == CELL_ANSWER) {
            add_text(out, "<span class=\"answer\" title=\"", summary_text(row, "text"), "\">");
            add_text(out, "", cell.text, "</span></td>");
        } else {
            add_text(out, "", cell.text, "</td>");
        }
        if (column == CELL_CHANGE) {
            g_string_append_printf(out, "<td class=\"interval %s\">", tone_of(cell.style));
            add_plot(out, comparison, row);
            g_string_append(out, "</td>");
        }
    }
    g_string_append(out, "</tr>\n");
}

static void add_table(GString *out, const json_t *comparison, size_t first, size_t end)
{
    const json_t *rows = json_object_get(comparison, "rows"), *row = json_array_get(rows, first);
    add_text(out,
             "<section class=\"card\"><div class=\"scroll\"><table class=\"compared\">"
             "<thead><tr><th>",
             cells_section(row), "</th>");
    for (cell_column_t column = 0; column < CELL_COUNT; column++) {
        add_text(out, "<th class=\"figure\">", cells_title(comparison, row, column).text, "</th>");
        if (column == CELL_CHANGE)
            g_string_append(out, "<th class=\"interval\">lower &middot; higher</th>");
    }
    g_string_append(out, "</tr></thead><tbody>\n");
    for (size_t i = first; i < end; i++)
        add_row(out, comparison, json_array_get(rows, i));
    g_string_append(out, "</tbody></table></div></section>\n");
}

char *comparison_html(const json_t *comparison)
{
    const char *scenario =
        summary_text(json_array_get(json_object_get(comparison, "after"), 0), "scenario");
    g_autoptr(GString) out = g_string_new(NULL);
    add_text(out, "<header class=\"bar\"><span class=\"brand\">Throng</span><h1>", scenario,
             "</h1><span class=\"context\">Comparison</span></header>\n<main class=\"stack\">\n");
    add_verdict(out, comparison);
    add_list(out, comparison, "differences", "Warnings", "warn");
    add_list(out, comparison, "regressions", "Worse", "bad");
    add_list(out, comparison, "improvements", "Better", "good");
    g_string_append(out, "<div class=\"sides\">\n");
    add_side(out, comparison, "before", "A: before");
    add_side(out, comparison, "after", "B: after");
    g_string_append(out, "</div>\n");
    const json_t *rows = json_object_get(comparison, "rows");
    for (size_t first = 0, end; first < json_array_size(rows); first = end)
        add_table(out, comparison, first, end = cells_section_end(rows, first));
    add_list(out, comparison, "doubts", "Cannot tell", "warn");
    g_autofree char *limits = cells_limits(comparison);
    add_text(
        out, "<section class=\"card findings quiet\"><h2>How to read this</h2><ul><li>", limits,
        "</li>\n<li>The dot is the change, the bar its range, and the dashed line the limit. A "
        "row is worse only if it is past the limit and beyond the runs&rsquo; own "
        "noise.</li>\n");
    add_items(out, comparison, "notes");
    g_string_append(out, "</ul></section>\n</main>\n");
    g_autofree char *title = g_strdup_printf("%s: %s - Throng comparison",
                                             summary_text(comparison, "headline"), scenario);
    return html_page_render(
        &(html_page_t){.title = title, .body = out->str, .style = comparison_css});
}
