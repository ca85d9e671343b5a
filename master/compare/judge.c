#include "master/compare/judge.h"

#include <math.h>

#include "master/compare/distribution.h"
#include "master/compare/observe.h"
#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

/* So that a change of exactly the limit is within it. */
#define ROUNDING 1e-9
/* For runs too short to show how their latency varies over time. */
#define ASSUMED_NOISE ((spread_t){0.1 * 0.1, NOISE_MAX_FREEDOM})

/* The fewest samples on the smaller side, and on the larger. */
enum { FEWEST = 3, ENOUGH = 10 };

/* A row has the last outcome that any of its figures has. */
typedef enum { UNJUDGED, SAME, BETTER, UNCLEAR, WORSE } outcome_t;

static const char *const outcome_names[] = {"unjudged", "ok", "better", "unclear", "worse"};

typedef struct {
    const judge_t *judge;
    const pair_t *pair;
    entry_t sums[SIDES];
    json_t *json;
    outcome_t outcome;
    GString *text; /* what led to that outcome */
} row_t;

typedef struct {
    double before, after, change, low, high; /* NAN if unknown */
    outcome_t outcome;
} figure_t;

#define NO_FIGURE ((figure_t){NAN, NAN, NAN, NAN, NAN, UNJUDGED})

G_GNUC_PRINTF(3, 4) static void conclude(row_t *row, outcome_t outcome, const char *format, ...)
{
    if (outcome > row->outcome)
        g_string_truncate(row->text, 0);
    row->outcome = MAX(row->outcome, outcome);
    if (outcome < row->outcome || outcome <= SAME)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_string_append(row->text, row->text->len > 0 ? "; " : "");
    g_string_append_vprintf(row->text, format, arguments);
    va_end(arguments);
}

static void set_figure(row_t *row, const char *key, const figure_t *figure)
{
    json_t *json = json_pack("{ss}", "outcome", outcome_names[figure->outcome]);
    value_set_number(json, "before", figure->before);
    value_set_number(json, "after", figure->after);
    value_set_number(json, "change", figure->change);
    value_set_number(json, "low", figure->low);
    value_set_number(json, "high", figure->high);
    value_set(row->json, key, json);
}

static const char *verb_of(const figure_t *figure)
{
    if (figure->outcome == UNCLEAR)
        return "went";
    return figure->after > figure->before ? "rose" : "fell";
}

static const char *doubt_of(const figure_t *figure)
{
    if (figure->outcome != UNCLEAR)
        return "";
    return isnan(figure->low) ? ", in too few samples" : ", with too much noise to tell";
}

static bool are_too_few(double before, double after)
{
    return fmin(before, after) < FEWEST || fmax(before, after) < ENOUGH;
}

/* The logarithm of the ratio by which a latency may rise from there. */
static double latency_margin(const comparison_limits_t *limits, double milliseconds)
{
    return log1p(fmax(limits->tolerance, (double)limits->noise / MILLISECOND / milliseconds)) +
           ROUNDING;
}

/* A tail takes many samples to pin down, but it cannot be chance that it rose if the median did. */
static bool median_is_worse(const row_t *row)
{
    const judge_t *judge = row->judge;
    observed_t sides[SIDES];
    observe_latency(row->pair, "p50", sides);
    double margin = latency_margin(judge->limits, exp(sides[BEFORE].mean));
    return noise_estimate(sides, judge->latency_noise, margin, &judge->confidence).sure_low >
           margin;
}

static void weigh_latency(const row_t *row, const observed_t sides[SIDES], figure_t *figure)
{
    const judge_t *judge = row->judge;
    double margin = latency_margin(judge->limits, figure->before);
    double change = sides[AFTER].mean - sides[BEFORE].mean;
    figure->outcome = UNCLEAR;
    if (are_too_few(sides[BEFORE].samples, sides[AFTER].samples))
        return;
    if (fmin(sides[BEFORE].samples, sides[AFTER].samples) >=
        distribution_samples_needed(judge->limits->measure)) {
        estimate_t seen = noise_estimate(sides, judge->latency_noise, margin, &judge->confidence);
        figure->low = expm1(seen.low);
        figure->high = expm1(seen.high);
        if (change > margin && (seen.sure_low > 0 || seen.is_sustained))
            figure->outcome = WORSE;
        else if (seen.high <= margin)
            figure->outcome = change < -margin && seen.sure_high < 0 ? BETTER : SAME;
    }
    if (figure->outcome == UNCLEAR && change > margin && median_is_worse(row))
        figure->outcome = WORSE;
}

static void judge_latency(row_t *row)
{
    const char *measure = row->judge->limits->measure;
    observed_t sides[SIDES];
    observe_latency(row->pair, measure, sides);
    figure_t figure = NO_FIGURE;
    figure.before = sides[BEFORE].runs > 0 ? exp(sides[BEFORE].mean) : NAN;
    figure.after = sides[AFTER].runs > 0 ? exp(sides[AFTER].mean) : NAN;
    figure.change = figure.after / figure.before - 1;
    if (!isnan(figure.change) && !row->judge->searched) {
        weigh_latency(row, sides, &figure);
        conclude(row, figure.outcome, "%s %s from %s ms to %s ms%s", measure, verb_of(&figure),
                 format_brief(figure.before).text, format_brief(figure.after).text,
                 doubt_of(&figure));
    }
    set_figure(row, "latency_ms", &figure);
}

static double share_at(double angle)
{
    return pow(sin(CLAMP(angle, 0, G_PI_2)), 2);
}

static void weigh_failures(const row_t *row, double change, figure_t *figure)
{
    const judge_t *judge = row->judge;
    double limit = judge->limits->failure_rise + ROUNDING;
    observed_t sides[SIDES];
    observe_failures(row->pair, sides);
    figure->outcome = row->sums[AFTER].failures > 0 ? UNCLEAR : SAME;
    if (are_too_few(sides[BEFORE].samples, sides[AFTER].samples))
        return;
    estimate_t seen = noise_estimate(sides, judge->failure_noise, 0, &judge->confidence);
    double start = sides[BEFORE].mean;
    figure->low = share_at(start + seen.low) - share_at(start);
    figure->high = share_at(start + seen.high) - share_at(start);
    if (change > limit && (seen.sure_low > 0 || seen.is_sustained))
        figure->outcome = WORSE;
    else if (change < -limit && seen.sure_high < 0)
        figure->outcome = BETTER;
    else if (change <= limit && figure->high <= limit)
        figure->outcome = SAME;
}

static void judge_failures(row_t *row)
{
    const entry_t *before = &row->sums[BEFORE], *after = &row->sums[AFTER];
    double start = summary_ratio(before->failures, before->count);
    figure_t figure = NO_FIGURE;
    figure.before = before->count > 0 ? start : NAN;
    figure.after = after->count > 0 ? after->failures / after->count : NAN;
    figure.change = figure.after - figure.before;
    if (after->count > 0 && !row->judge->searched) {
        figure.outcome = SAME;
        if (before->failures + after->failures > 0)
            weigh_failures(row, figure.after - start, &figure);
        conclude(row, figure.outcome, "failures %s from %s to %s%s",
                 before->count > 0 ? verb_of(&figure) : "went", format_share(start).text,
                 format_share(figure.after).text, doubt_of(&figure));
    }
    set_figure(row, "failure_rate", &figure);
}

/* That all of `count` events fell on this side by chance, going by its share of the requests. */
static double chance_of_all(const judge_t *self, int side, double count)
{
    return pow(summary_ratio(self->requests[side], self->requests[BEFORE] + self->requests[AFTER]),
               count);
}

/* A few hung requests are a small share of a run whose users they all hold up. Each side is weighed
 * by its runs, since a hang is what cuts the number of requests. */
static void judge_hung(row_t *row)
{
    const judge_t *judge = row->judge;
    double hung = row->sums[AFTER].hung;
    if (hung == 0 || row->sums[BEFORE].hung > 0 || judge->searched)
        return;
    double runs = (double)json_array_size(judge->summaries[AFTER]);
    double share = runs / (runs + (double)json_array_size(judge->summaries[BEFORE]));
    conclude(row, pow(share, hung) < judge->confidence.chance ? WORSE : UNCLEAR,
             "%s hung, where none did before", format_brief(hung).text);
}

static double rate_of(const pair_t *pair, const json_t *summaries, int side)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(summaries); i++)
        seconds += summary_number(json_array_get(summaries, i), "duration_s");
    entry_t sum = pair_sum(pair, side);
    return sum.count > 0 ? summary_ratio(sum.count - sum.hung, seconds) : NAN;
}

static void weigh_rate(const row_t *row, figure_t *figure)
{
    const judge_t *judge = row->judge;
    observed_t sides[SIDES];
    observe_rate(row->pair, sides);
    figure->before = exp(-sides[BEFORE].mean);
    figure->after = exp(-sides[AFTER].mean);
    figure->outcome = UNCLEAR;
    if (fmax(sides[BEFORE].samples, sides[AFTER].samples) < ENOUGH)
        return;
    double margin = -log1p(-fmin(judge->limits->tolerance, 1)) + ROUNDING;
    double fall = sides[AFTER].mean - sides[BEFORE].mean;
    estimate_t seen = noise_estimate(sides, (spread_t){0}, margin, &judge->confidence);
    figure->low = expm1(-seen.high);
    figure->high = expm1(-seen.low);
    if (fall > margin && (seen.sure_low > 0 || seen.is_sustained))
        figure->outcome = WORSE;
    else if (seen.high <= margin)
        figure->outcome = fall < -margin && seen.sure_high < 0 ? BETTER : SAME;
}

/* Only the total's is judged, since the mix of requests varies by chance. */
static void judge_rate(row_t *row)
{
    figure_t figure = NO_FIGURE;
    figure.before = rate_of(row->pair, row->judge->summaries[BEFORE], BEFORE);
    figure.after = rate_of(row->pair, row->judge->summaries[AFTER], AFTER);
    if (g_str_equal(row->pair->kind, "total") && !isnan(figure.before + figure.after) &&
        !row->judge->searched) {
        weigh_rate(row, &figure);
        conclude(row, figure.outcome, "the rate %s from %s/s to %s/s%s", verb_of(&figure),
                 format_brief(figure.before).text, format_brief(figure.after).text,
                 doubt_of(&figure));
    }
    figure.change = figure.after / figure.before - 1;
    set_figure(row, "rps", &figure);
}

static void judge_gone(row_t *row)
{
    const judge_t *judge = row->judge;
    double count = row->sums[BEFORE].count;
    const char *doubt = "";
    if (row->pair->may_be_in_other)
        doubt = ", but it may be in (other)";
    else if (row->pair->entries[BEFORE]->len < json_array_size(judge->summaries[BEFORE]) ||
             chance_of_all(judge, BEFORE, count) >= judge->confidence.chance)
        doubt = ", but so rare that this may be chance";
    conclude(row, *doubt ? UNCLEAR : WORSE, "gone, after %s sample%s before%s",
             format_brief(count).text, count == 1 ? "" : "s", doubt);
}

static row_t row_start(const judge_t *self, const char *kind, const char *name)
{
    return (row_t){.judge = self,
                   .json = json_pack("{ssss}", "kind", kind, "name", name),
                   .text = g_string_new(NULL)};
}

static json_t *row_finish(row_t *row)
{
    value_set(row->json, "outcome", json_string(outcome_names[row->outcome]));
    value_set(row->json, "text", row->text->len > 0 ? json_string(row->text->str) : json_null());
    g_string_free(row->text, TRUE);
    return row->json;
}

json_t *judge_pair(const judge_t *self, const pair_t *pair)
{
    row_t row = row_start(self, pair->kind, pair->name);
    row.pair = pair;
    for (int side = 0; side < SIDES; side++)
        row.sums[side] = pair_sum(pair, side);
    double before = row.sums[BEFORE].count, after = row.sums[AFTER].count;
    value_set(row.json, "count",
              json_pack("{sIsI}", "before", (json_int_t)fmin(before, 1e18), "after",
                        (json_int_t)fmin(after, 1e18)));
    judge_latency(&row);
    judge_rate(&row);
    judge_failures(&row);
    judge_hung(&row);
    if (before > 0 && after == 0 && !self->limits->allows_gone)
        judge_gone(&row);
    return row_finish(&row);
}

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
json_t *judge_capacity(const judge_t *self)
{
    const json_t *search = json_object_get(json_array_get(self->summaries[AFTER], 0), "capacity");
    const char *unit = g_str_equal(summary_text(search, "of"), "rate") ? "/s" : " users";
    found_t before = found_by(self->summaries[BEFORE]), after = found_by(self->summaries[AFTER]);
    figure_t figure = {before.mean, after.mean, after.mean / before.mean - 1, NAN, NAN, UNCLEAR};
    double kept = 1 - self->limits->tolerance - ROUNDING;
    if (!before.is_unstable && !after.is_unstable) {
        if (after.mean < before.mean * kept && after.failed <= before.least)
            figure.outcome = WORSE;
        else if (after.mean * kept > before.mean && before.failed <= after.least)
            figure.outcome = BETTER;
        else if (after.least >= before.mean * kept)
            figure.outcome = SAME;
    }
    row_t row = row_start(self, "capacity", "Capacity");
    conclude(&row, figure.outcome, "it %s from %s%s to %s%s%s", verb_of(&figure),
             format_brief(before.mean).text, unit, format_brief(after.mean).text, unit,
             figure.outcome == UNCLEAR ? ", but the searches' bounds leave that in doubt" : "");
    value_set(row.json, "of", json_string(summary_text(search, "of")));
    set_figure(&row, "load", &figure);
    return row_finish(&row);
}

static bool all_searched(json_t *const summaries[SIDES])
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

void judge_init(judge_t *self, json_t *const summaries[SIDES], const GPtrArray *pairs,
                const comparison_limits_t *limits)
{
    const pair_t *total = pairs->pdata[0];
    *self = (judge_t){.limits = limits,
                      .summaries = summaries,
                      .searched = all_searched(summaries),
                      .requests = {pair_sum(total, BEFORE).count, pair_sum(total, AFTER).count},
                      .latency_noise = ASSUMED_NOISE};
    confidence_init(&self->confidence, pairs->len);
    observed_t sides[SIDES];
    observe_latency(total, limits->measure, sides);
    if (sides[BEFORE].runs == 0 || sides[AFTER].runs == 0)
        return;
    self->latency_noise = noise_estimate(sides, ASSUMED_NOISE, 0, &self->confidence).over_time;
    observe_failures(total, sides);
    self->failure_noise = noise_estimate(sides, (spread_t){0}, 0, &self->confidence).over_time;
}
