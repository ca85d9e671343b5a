#include "master/compare/shapes.h"

#include <math.h>

#include "master/summary/format.h"
#include "master/summary/read.h"

/* Levels that differ by less are the same load. */
#define SAME_LEVEL 0.05

typedef struct {
    const json_t *summary;
    const char *source;
} run_t;

static const json_t *item_at(run_t run, const char *list, size_t index)
{
    return json_array_get(json_object_get(run.summary, list), index);
}

static double end_of(const json_t *point)
{
    return summary_number(point, "time_s") + summary_number(point, "width_s");
}

/* Whether the point ends under load, and not in the drain. */
static bool is_planned(run_t run, size_t index)
{
    return item_at(run, "series", index + 1) &&
           end_of(item_at(run, "series", index)) <
               summary_number(run.summary, "planned_duration_s");
}

/* A jump at the edge of a point may show in either, so the other run's neighbours count too. */
static bool is_out_of_reach(double level, run_t other, size_t index, const char *key)
{
    double low = INFINITY, high = 0;
    for (size_t i = index - (index > 0); i <= index + is_planned(other, index + 1); i++) {
        low = fmin(low, summary_number(item_at(other, "series", i), key));
        high = fmax(high, summary_number(item_at(other, "series", i), key));
    }
    return level < low * (1 - SAME_LEVEL) || level > high * (1 + SAME_LEVEL);
}

/* Every release's series has the planned level, whether stages, a ramp or a shape set it. */
static json_t *in_series(run_t first, run_t other, const char *key, const char *unit)
{
    for (size_t i = 0; is_planned(first, i) && is_planned(other, i); i++) {
        const json_t *one = item_at(first, "series", i), *two = item_at(other, "series", i);
        double a = summary_number(one, key), b = summary_number(two, key);
        if (fabs(end_of(one) - end_of(two)) < 0.5 &&
            (is_out_of_reach(a, other, i, key) || is_out_of_reach(b, first, i, key)))
            return json_sprintf("The loads differ in shape: at %s, %s has %s%s; %s has %s%s.",
                                format_seconds(end_of(one)).text, first.source,
                                format_brief(a).text, unit, other.source, format_brief(b).text,
                                unit);
    }
    return NULL;
}

static const json_t *same_stage_in(run_t run, const json_t *stage)
{
    const json_t *other;
    for (EACH_IN(other, run.summary, "stages"))
        if (summary_count(other, "stage") == summary_count(stage, "stage") &&
            g_str_equal(summary_text(other, "group"), summary_text(stage, "group")))
            return other;
    return NULL;
}

/* A stage has whole seconds, so its width may be off by one, and one of a second may be missing. */
static const json_t *first_unmatched(run_t run, run_t other)
{
    const json_t *stage;
    for (EACH_IN(stage, run.summary, "stages")) {
        const json_t *match = same_stage_in(other, stage);
        if (fabs(summary_number(stage, "width_s") - summary_number(match, "width_s")) > 1 ||
            (match && (summary_number(stage, "from") != summary_number(match, "from") ||
                       summary_number(stage, "load") != summary_number(match, "load"))))
            return stage;
    }
    return NULL;
}

static json_t *in_stages(run_t first, run_t other)
{
    if (!summary_has(first.summary, "stages") || !summary_has(other.summary, "stages"))
        return NULL;
    const json_t *stage = first_unmatched(first, other);
    if (!stage && !(stage = first_unmatched(other, first)))
        return NULL;
    return json_sprintf("The loads differ in shape: stage %.0f of %s is not the same in %s and %s.",
                        summary_number(stage, "stage"), summary_text(stage, "group"), first.source,
                        other.source);
}

/* Otherwise groups may have started when others happened to end, and times do not line up. */
static bool kept_to_plan(const json_t *summary)
{
    return summary_has(summary, "planned_duration_s") &&
           summary_number(summary, "elapsed_s") > summary_number(summary, "planned_duration_s") - 1;
}

json_t *shapes_difference(const json_t *first, const char *first_source, const json_t *other,
                          const char *other_source)
{
    run_t one = {first, first_source}, two = {other, other_source};
    if (summary_has(first, "capacity"))
        return NULL;
    if (!kept_to_plan(first) || !kept_to_plan(other))
        return in_stages(one, two);
    json_t *found = in_series(one, two, "intended_users", " users");
    return found ? found : in_series(one, two, "intended_rate", " arrivals/s");
}
