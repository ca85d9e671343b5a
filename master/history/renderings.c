#include "master/history/renderings.h"

#include "master/compare/comparison.h"
#include "master/compare/html.h"
#include "master/diagnosis/diagnosis.h"
#include "master/report/html.h"
#include "master/summary/read.h"

static json_t *only_run(json_t *summaries)
{
    json_t *summary = json_array_get(summaries, 0);
    diagnosis_supply(summary);
    return summary;
}

char *history_render_summary(json_t *summaries)
{
    return json_dumps(only_run(summaries), JSON_COMPACT | JSON_REAL_PRECISION(15));
}

char *history_render_report(json_t *summaries)
{
    return html_report(only_run(summaries));
}

static json_t *side_of(json_t *summary)
{
    json_object_set_new(summary, "source",
                        json_sprintf("run %" G_GINT64_FORMAT, summary_count(summary, "run_id")));
    return json_pack("[O]", summary);
}

char *history_render_comparison(json_t *summaries)
{
    json_auto_t *before = side_of(json_array_get(summaries, 0));
    json_auto_t *after = side_of(json_array_get(summaries, 1));
    json_auto_t *comparison = comparison_make(before, after, &COMPARISON_DEFAULT_LIMITS);
    return comparison_html(comparison);
}
