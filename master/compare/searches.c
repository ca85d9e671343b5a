#include "master/compare/searches.h"

#include "master/compare/answer.h"
#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

/* What one side's searches found. */
typedef struct {
    double mean, least; /* of the loads that held */
    double failed;      /* the load by which all of them had failed, or INFINITY */
    bool is_unstable;
} found_t;

static found_t found_by(const json_t *summaries)
{
    found_t found = {.least = INFINITY};
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        const json_t *capacity = json_object_get(json_array_get(summaries, i), "capacity");
        const char *outcome = summary_text(capacity, "outcome");
        double held = summary_number(capacity, "lower");
        bool failed = summary_has(capacity, "upper") && !g_str_equal(outcome, "at_least");
        found.mean += held / (double)json_array_size(summaries);
        found.least = fmin(found.least, held);
        found.failed = fmax(found.failed, failed ? summary_number(capacity, "upper") : INFINITY);
        found.is_unstable |=
            !g_strv_contains((const char *[]){"found", "at_least", "below_minimum", NULL}, outcome);
    }
    return found;
}

/* A search repeats its trials, so its bounds are its noise: one side is worse only if it always
 * failed at a load that the other always held. */
json_t *searches_judge(json_t *const summaries[SIDES], const comparison_limits_t *limits)
{
    const json_t *search = json_object_get(json_array_get(summaries[AFTER], 0), "capacity");
    const char *unit = g_str_equal(summary_text(search, "of"), "rate") ? "/s" : " users";
    found_t before = found_by(summaries[BEFORE]), after = found_by(summaries[AFTER]);
    figure_t figure = {before.mean, after.mean, after.mean / before.mean - 1, NAN, NAN, UNCLEAR};
    double kept = 1 - limits->tolerance - LIMIT_ROUNDING;
    if (!before.is_unstable && !after.is_unstable) {
        if (after.mean < before.mean * kept && after.failed <= before.least)
            figure.outcome = WORSE;
        else if (after.mean * kept > before.mean && before.failed <= after.least)
            figure.outcome = BETTER;
        else if (after.least >= before.mean * kept)
            figure.outcome = SAME;
    }
    answer_t answer = answer_start("capacity", "Capacity");
    answer_add(&answer, figure.outcome, "it %s from %s%s to %s%s%s", figure_verb(&figure),
               format_brief(before.mean).text, unit, format_brief(after.mean).text, unit,
               figure.outcome == UNCLEAR ? ", but the searches' bounds leave that in doubt" : "");
    value_set(answer.json, "of", json_string(summary_text(search, "of")));
    answer_set_figure(&answer, "load", &figure);
    return answer_finish(&answer);
}

bool searches_are_comparable(json_t *const summaries[SIDES])
{
    const json_t *first = json_object_get(json_array_get(summaries[BEFORE], 0), "capacity");
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < json_array_size(summaries[side]); i++) {
            const json_t *search = json_object_get(json_array_get(summaries[side], i), "capacity");
            if (!json_equal(json_object_get(search, "of"), json_object_get(first, "of")))
                return false;
        }
    }
    return true;
}
