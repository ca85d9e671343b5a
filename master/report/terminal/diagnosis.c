#include "master/report/terminal/diagnosis.h"

#include "master/diagnosis/diagnosis.h"
#include "master/summary/read.h"

enum { MAX_GROUPS = 5, MAX_CHANGES = 5, INDENT = 2 };

static bool has_limit(const json_t *diagnosis, const char *limit)
{
    return g_str_equal(summary_text(diagnosis, "limit"), limit);
}

static style_t style_of(const json_t *diagnosis)
{
    if (has_limit(diagnosis, "none"))
        return STYLE_GOOD;
    return has_limit(diagnosis, "unknown") ? STYLE_BOLD : STYLE_WARN;
}

static void draw_finding(screen_t *screen, const json_t *diagnosis)
{
    screen->indent = INDENT;
    screen_add(screen, style_of(diagnosis), "%s.", diagnosis_title(diagnosis));
    screen_add(screen, STYLE_PLAIN, " %s", summary_text(diagnosis, "text"));
    screen_end_line(screen);
}

/* Whether the run's text has the sentence already, perhaps with more after it. */
static bool is_said(const json_t *diagnosis, const json_t *part)
{
    const char *text = summary_text(part, "text");
    g_autofree char *words = g_strndup(text, MAX(strlen(text), 1) - 1);
    return strstr(summary_text(diagnosis, "text"), words) != NULL;
}

static void draw_detail(screen_t *screen, const char *group, const char *text)
{
    screen->indent = 2 * INDENT;
    screen_add(screen, STYLE_PLAIN, "%*s", INDENT, "");
    if (group)
        screen_add(screen, STYLE_PLAIN, "Group %s: ", group);
    screen_add(screen, STYLE_PLAIN, "%s", text);
    screen_end_line(screen);
}

void terminal_draw_diagnosis(screen_t *screen, const json_t *summary)
{
    const json_t *diagnosis = json_object_get(summary, "diagnosis"), *item;
    if (!json_is_object(diagnosis))
        return;
    screen_end_line(screen);
    draw_finding(screen, diagnosis);
    size_t groups = 0, changes = 0;
    for (EACH_IN(item, diagnosis, "groups")) {
        const json_t *row = json_array_get(json_object_get(summary, "groups"), item_index);
        if (g_str_equal(summary_text(row, "phase"), "main") && !is_said(diagnosis, item) &&
            groups++ < MAX_GROUPS)
            draw_detail(screen, summary_text(item, "name"), summary_text(item, "text"));
    }
    for (EACH_IN(item, diagnosis, "changes"))
        if (!is_said(diagnosis, item) && changes++ < MAX_CHANGES)
            draw_detail(screen, NULL, summary_text(item, "text"));
}

void terminal_draw_limit(screen_t *screen, const json_t *summary)
{
    const json_t *diagnosis = json_object_get(summary, "diagnosis");
    if (!json_is_object(diagnosis) || style_of(diagnosis) != STYLE_WARN ||
        summary_has(summary, "capacity"))
        return;
    bool clips = screen->clips;
    screen->clips = false;
    screen_add(screen, STYLE_PLAIN, "%*s", INDENT, "");
    draw_finding(screen, diagnosis);
    screen->clips = clips;
}
