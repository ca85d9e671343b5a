#include "master/compare/text.h"

#include "common/base/text.h"
#include "master/compare/cells.h"
#include "master/report/terminal/grid.h"
#include "master/summary/read.h"

enum { MOST_SENTENCES = 10, MOST_DOUBTS = 5 };

/* GitHub takes comments of up to 65,536 characters. */
enum { MARKDOWN_SENTENCES_END = 25000, MARKDOWN_ROWS_END = 55000 };

static const char *text_at(const json_t *object, const char *key, size_t index)
{
    return json_string_value(json_array_get(json_object_get(object, key), index));
}

static bool has_verdict(const json_t *comparison, const char *verdict)
{
    return g_str_equal(summary_text(comparison, "verdict"), verdict);
}

static void draw_runs(screen_t *screen, const json_t *comparison, const char *side,
                      const char *letter)
{
    json_t *run;
    for (EACH_IN(run, comparison, side)) {
        g_autofree char *details = cells_run(run);
        screen_add(screen, STYLE_ACCENT, "%s  ", letter);
        screen->indent = screen->column;
        screen_add(screen, STYLE_BOLD, "%s", summary_text(run, "source"));
        screen_add(screen, STYLE_DIM, "  %s", details);
        screen_end_line(screen);
    }
}

/* One grid for all kinds of row, so that their columns line up. */
static void draw_rows(screen_t *screen, const json_t *comparison)
{
    static const int expendable[CELL_COUNT] = {
        [CELL_RANGE] = 1, [CELL_RATE_BEFORE] = 3, [CELL_RATE_AFTER] = 2};
    const json_t *rows = json_object_get(comparison, "rows"), *row = json_array_get(rows, 0);
    cell_t titles[CELL_COUNT];
    grid_column_t columns[CELL_COUNT + 1] = {0};
    for (cell_column_t column = 0; column < CELL_COUNT; column++) {
        titles[column] = cells_title(comparison, row, column);
        columns[column] = (grid_column_t){titles[column].text, expendable[column]};
    }
    grid_t *grid = grid_new(cells_section(row), columns);
    for (size_t i = 0, end = cells_section_end(rows, 0); (row = json_array_get(rows, i)); i++) {
        if (i == end) {
            end = cells_section_end(rows, i);
            for (size_t column = 0; column <= CELL_COUNT; column++)
                grid_add(grid, STYLE_PLAIN, "");
            grid_add(grid, STYLE_ACCENT, cells_section(row));
            for (cell_column_t column = 0; column < CELL_COUNT; column++)
                grid_add(grid, STYLE_ACCENT, cells_title(comparison, row, column).text);
        }
        grid_add(grid, g_str_equal(summary_text(row, "kind"), "total") ? STYLE_BOLD : STYLE_PLAIN,
                 summary_text(row, "name"));
        for (cell_column_t column = 0; column < CELL_COUNT; column++) {
            cell_t cell = cells_at(row, column);
            grid_add(grid, cell.style, cell.text);
        }
    }
    grid_finish(&grid, screen);
}

static void draw_line(screen_t *screen, style_t lead_style, const char *lead, style_t style,
                      const char *text)
{
    screen_add(screen, lead_style, "%s%s", lead, *lead ? "  " : "");
    screen->indent = screen->column;
    screen_add(screen, style, "%s", text);
    screen_end_line(screen);
}

/* The first line has `lead` before it, and the rest stand under that one. */
static void draw_list(screen_t *screen, const json_t *comparison, const char *key, style_t style,
                      const char *lead, size_t most)
{
    g_autofree char *blank = g_strnfill(strlen(lead), ' ');
    size_t count = summary_length(comparison, key);
    for (size_t i = 0; i < MIN(count, most); i++)
        draw_line(screen, style, i == 0 ? lead : blank, *lead ? STYLE_PLAIN : style,
                  text_at(comparison, key, i));
    if (count > most) {
        g_autofree char *rest = g_strdup_printf("and %zu more", count - most);
        draw_line(screen, style, blank, STYLE_DIM, rest);
    }
}

static void draw_verdict(screen_t *screen, const json_t *comparison)
{
    const char *headline = summary_text(comparison, "headline");
    bool unclear = has_verdict(comparison, "unclear");
    style_t style = unclear ? STYLE_WARN : STYLE_BAD;
    if (has_verdict(comparison, "fail"))
        draw_list(screen, comparison, "regressions", style, headline, G_MAXSIZE);
    else
        draw_line(screen, has_verdict(comparison, "pass") ? STYLE_GOOD : style, headline,
                  STYLE_PLAIN, summary_text(comparison, "text"));
    if (unclear)
        draw_list(screen, comparison, "doubts", style, "  ", MOST_DOUBTS);
}

void comparison_print(FILE *out, const json_t *comparison)
{
    g_autofree char *limits = cells_limits(comparison);
    g_auto(screen_t) screen;
    screen_init(&screen, out);
    draw_runs(&screen, comparison, "before", "A");
    draw_runs(&screen, comparison, "after", "B");
    screen_end_line(&screen);
    draw_rows(&screen, comparison);
    screen_end_line(&screen);
    draw_line(&screen, STYLE_DIM, "", STYLE_DIM, limits);
    draw_list(&screen, comparison, "notes", STYLE_DIM, "", G_MAXSIZE);
    draw_list(&screen, comparison, "differences", STYLE_WARN, "", G_MAXSIZE);
    screen_end_line(&screen);
    draw_verdict(&screen, comparison);
    fputs(screen.text->str, out);
}

/* Only in a code span is text safe from becoming a link, a mention or an emoji. A table is split
 * into cells before spans are read, so there a bar needs a backslash too. */
static void add_code(GString *out, const char *raw, bool in_table)
{
    g_autofree char *text = text_printable(view_of(raw));
    size_t longest = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = MAX(longest, strspn(at, "`"));
    g_autofree char *fence = g_strnfill(longest + 1, '`');
    const char *padding = longest > 0 || !*text ? " " : "";
    g_string_append_printf(out, "%s%s", fence, padding);
    for (const char *at = text; *at; at++) {
        /* Parsers differ on whether a backslash can escape the one before a bar. */
        if (in_table && *at == '|')
            g_string_append(out, at > text && at[-1] == '\\' ? " \\" : "\\");
        g_string_append_c(out, *at);
    }
    g_string_append_printf(out, "%s%s", padding, fence);
}

static void add_list(GString *out, const json_t *comparison, const char *key, const char *title)
{
    size_t count = summary_length(comparison, key), shown = 0;
    if (count > 0)
        g_string_append_printf(out, "\n**%s**\n\n", title);
    for (; shown < MIN(count, MOST_SENTENCES) && out->len < MARKDOWN_SENTENCES_END; shown++) {
        g_string_append(out, "- ");
        add_code(out, text_at(comparison, key, shown), false);
        g_string_append_c(out, '\n');
    }
    if (shown < count)
        g_string_append_printf(out, "- and %zu more\n", count - shown);
}

static void add_table_head(GString *out, const json_t *comparison, const json_t *row)
{
    g_string_append_printf(out, "\n| %s |", cells_section(row));
    for (cell_column_t column = 0; column < CELL_COUNT; column++)
        g_string_append_printf(out, " %s |", cells_title(comparison, row, column).text);
    g_string_append(out, "\n|---|");
    for (cell_column_t column = 0; column < CELL_COUNT; column++)
        g_string_append(out, column == CELL_ANSWER ? "---|" : "--:|");
    g_string_append_c(out, '\n');
}

static void add_table_row(GString *out, const json_t *row)
{
    g_string_append(out, "| ");
    add_code(out, summary_text(row, "name"), true);
    g_string_append(out, " |");
    for (cell_column_t column = 0; column < CELL_COUNT; column++) {
        cell_t cell = cells_at(row, column);
        const char *mark = cell.style == STYLE_BAD ? "**" : "";
        g_string_append_printf(out, " %s%s%s |", mark, cell.text, mark);
    }
    g_string_append_c(out, '\n');
}

/* The rows that are worse, or all of them, as far as there is room. */
static void add_tables(GString *out, const json_t *comparison, bool only_worse)
{
    const char *section = "";
    size_t left_out = 0;
    json_t *row;
    for (EACH_IN(row, comparison, "rows")) {
        if (only_worse && !g_str_equal(summary_text(row, "outcome"), "worse"))
            continue;
        if (out->len >= MARKDOWN_ROWS_END) {
            left_out++;
            continue;
        }
        if (!g_str_equal(section, cells_section(row)))
            add_table_head(out, comparison, row);
        section = cells_section(row);
        add_table_row(out, row);
    }
    if (left_out > 0)
        g_string_append_printf(out, "\n%zu more did not fit; `--html` has every row.\n", left_out);
}

static void add_runs(GString *out, const json_t *comparison, const char *side, const char *letter)
{
    const json_t *run = json_array_get(json_object_get(comparison, side), 0);
    size_t count = summary_length(comparison, side);
    g_autofree char *details = cells_run(run);
    g_string_append_printf(out, "- %s: ", letter);
    add_code(out, summary_text(run, "source"), false);
    if (count > 1)
        g_string_append_printf(out, " and %zu more", count - 1);
    g_string_append(out, ", ");
    add_code(out, details, false);
    g_string_append_c(out, '\n');
}

char *comparison_markdown(const json_t *comparison)
{
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "### Load test: %s\n\n", summary_text(comparison, "headline"));
    if (has_verdict(comparison, "invalid")) /* the one text that names a file */
        add_code(out, summary_text(comparison, "text"), false);
    else
        g_string_append_printf(out, "%c%s.", g_ascii_toupper(*summary_text(comparison, "text")),
                               summary_text(comparison, "text") + 1);
    g_string_append(out, "\n\n");
    add_runs(out, comparison, "before", "A");
    add_runs(out, comparison, "after", "B");
    add_list(out, comparison, "differences", "Warnings");
    add_list(out, comparison, "regressions", "Worse");
    add_list(out, comparison, "improvements", "Better");
    add_list(out, comparison, "doubts", "Cannot tell");
    if (summary_length(comparison, "regressions") > MOST_SENTENCES)
        add_tables(out, comparison, true);
    g_string_append(out, "\n<details><summary>All rows</summary>\n");
    add_tables(out, comparison, false);
    g_autofree char *limits = cells_limits(comparison);
    g_string_append_printf(out, "\n</details>\n\n%s\n", limits);
    for (size_t i = 0; i < summary_length(comparison, "notes"); i++)
        g_string_append_printf(out, "%s\n", text_at(comparison, "notes", i));
    return g_string_free(out, FALSE);
}
