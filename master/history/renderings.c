#include "master/history/renderings.h"

#include "master/compare/comparison.h"
#include "master/compare/html.h"
#include "master/summary/dump.h"
#include "master/summary/read.h"

GString *history_render_summary(const json_t *summary)
{
    return dump_compact(summary);
}

static json_t *side_of(json_t *summary)
{
    json_object_set_new(summary, "source",
                        json_sprintf("run %" G_GINT64_FORMAT, summary_count(summary, "run_id")));
    return json_pack("[O]", summary);
}

char *history_render_comparison(json_t *before, json_t *after)
{
    json_auto_t *first = side_of(before), *second = side_of(after);
    json_auto_t *comparison = comparison_make(first, second, &COMPARISON_DEFAULT_LIMITS);
    return comparison_html(comparison);
}
