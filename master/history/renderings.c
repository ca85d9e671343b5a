#include "master/history/renderings.h"

#include "common/base/text.h"
#include "master/compare/comparison.h"
#include "master/compare/html.h"
#include "master/report/html.h"
#include "master/summary/read.h"

char *history_render_summary(json_t *summaries)
{
    return json_dumps(json_array_get(summaries, 0), JSON_COMPACT | JSON_REAL_PRECISION(15));
}

char *history_render_report(json_t *summaries)
{
    return html_report(json_array_get(summaries, 0));
}

char *history_labels_text(const json_t *run)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *key;
    json_t *value;
    json_t *labels = json_object_get(run, "labels");
    json_object_foreach(labels, key, value) g_string_append_printf(
        text, "%s%s=%s", text->len ? " " : "", key, summary_text(labels, key));
    return text_escaped(view_of(text->str));
}

static json_t *side_of(json_t *summary)
{
    g_autofree char *labels = history_labels_text(summary);
    g_autofree char *name =
        g_strdup_printf("Run %" G_GINT64_FORMAT " %s", summary_count(summary, "run_id"), labels);
    json_object_set_new(summary, "source", json_string(g_strchomp(name)));
    return json_pack("[O]", summary);
}

char *history_render_comparison(json_t *summaries)
{
    json_auto_t *before = side_of(json_array_get(summaries, 0));
    json_auto_t *after = side_of(json_array_get(summaries, 1));
    json_auto_t *comparison = comparison_make(before, after, &COMPARISON_DEFAULT_LIMITS);
    return comparison_html(comparison);
}
