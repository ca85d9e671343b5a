#include "master/compare/judge.h"

#include <math.h>

#include "master/compare/answer.h"
#include "master/compare/figures/distribution.h"
#include "master/compare/figures/observe.h"
#include "master/compare/machine.h"
#include "master/compare/searches.h"
#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

/* For runs too short to show how their latency varies over time. */
#define ASSUMED_SPREAD ((spread_t){0.1 * 0.1, NOISE_MAX_FREEDOM})
#define ASSUMED_NOISE ((over_time_t){ASSUMED_SPREAD, ASSUMED_SPREAD})

/* A row that takes the total's noise may have more of its own. */
#define BORROWED_NOISE 2.5

/* Microseconds. One tick of the clock would double a time of one. */
enum { LEAST_NOISE = 5 };

/* The fewest samples on the smaller side, and on the larger. */
enum { FEWEST = 3, ENOUGH = 10 };

typedef struct {
    const judge_t *judge;
    const pair_t *pair;
    entry_t sums[SIDES];
    answer_t *answer;
} row_t;

static bool are_too_few(double before, double after)
{
    return fmin(before, after) < FEWEST || fmax(before, after) < ENOUGH;
}

static outcome_t outcome_of(double worsening, double margin, const estimate_t *seen)
{
    if (worsening > margin)
        return seen->sure_low > 0 || seen->is_sustained ? WORSE : SUSPECT;
    if (seen->high > margin)
        return UNCLEAR;
    return worsening < -margin && seen->sure_high < 0 ? BETTER : SAME;
}

/* For a change that the machine alone may have made. */
static outcome_t doubted(outcome_t outcome)
{
    return outcome == WORSE ? SUSPECT : (outcome == BETTER ? SAME : outcome);
}

/* The logarithm of the ratio by which a latency may rise from there. */
static double latency_margin(const comparison_limits_t *limits, double milliseconds)
{
    double noise = (double)MAX(limits->noise, LEAST_NOISE) / MILLISECOND;
    return log1p(fmax(limits->tolerance, noise / milliseconds)) + LIMIT_ROUNDING;
}

/* A tail takes many samples to pin down, but its rise is no chance if all got slower. */
static bool all_got_slower(const row_t *row)
{
    const judge_t *judge = row->judge;
    observed_t sides[SIDES];
    observe_latency(row->pair, GEOMETRIC_MEAN, sides);
    double margin = latency_margin(judge->limits, exp(sides[BEFORE].mean));
    return noise_estimate(sides, judge->latency_noise, margin, &judge->confidence).sure_low >
           margin;
}

static void weigh_latency(const row_t *row, const observed_t sides[SIDES], figure_t *figure)
{
    const judge_t *judge = row->judge;
    double margin = latency_margin(judge->limits, exp(sides[BEFORE].mean));
    double change = sides[AFTER].mean - sides[BEFORE].mean;
    figure->outcome = change > margin ? SUSPECT : UNCLEAR;
    if (are_too_few(sides[BEFORE].samples, sides[AFTER].samples))
        return;
    if (fmin(sides[BEFORE].samples, sides[AFTER].samples) >=
        distribution_samples_needed(judge->limits->measure)) {
        estimate_t seen = noise_estimate(sides, judge->latency_noise, margin, &judge->confidence);
        figure->low = expm1(seen.low);
        figure->high = expm1(seen.high);
        figure->outcome = outcome_of(change, margin, &seen);
    }
    if (figure->outcome == SUSPECT && all_got_slower(row))
        figure->outcome = WORSE;
    if (machine_may_sway(row->pair, judge->limits) &&
        machine_explains_latency(figure->before, figure->after))
        figure->outcome = doubted(figure->outcome);
}

static double milliseconds_of(const observed_t *side)
{
    return side->runs > 0 ? round(exp(side->mean) * MILLISECOND) / MILLISECOND : NAN;
}

static void judge_latency(row_t *row)
{
    const char *measure = row->judge->limits->measure;
    observed_t sides[SIDES];
    observe_latency(row->pair, measure, sides);
    figure_t figure = NO_FIGURE;
    figure.before = milliseconds_of(&sides[BEFORE]);
    figure.after = milliseconds_of(&sides[AFTER]);
    figure.change = figure.after == figure.before ? 0 : figure.after / figure.before - 1;
    if (!isnan(figure.change) && !row->judge->searched) {
        weigh_latency(row, sides, &figure);
        answer_add(row->answer, figure.outcome, "%s %s from %s ms to %s ms%s", measure,
                   figure_verb(&figure), format_brief(figure.before).text,
                   format_brief(figure.after).text, figure_doubt(&figure));
    }
    answer_set_figure(row->answer, "latency_ms", &figure);
}

static double share_at(double angle)
{
    return pow(sin(CLAMP(angle, 0, G_PI_2)), 2);
}

/* One failed request fails its whole iteration, so a share of fewer things varies that much more.
 */
static over_time_t borrowed_failure_noise(const row_t *row)
{
    over_time_t noise = row->judge->failure_noise;
    if (row->pair->is_share) {
        double scale = fmax(row->judge->requests[AFTER] / row->sums[AFTER].count, 1);
        noise.of_both.variance *= scale;
        noise.of_earlier.variance *= scale;
    }
    return noise;
}

static void weigh_failures(const row_t *row, double change, figure_t *figure)
{
    const judge_t *judge = row->judge;
    double limit = judge->limits->failure_rise + LIMIT_ROUNDING;
    observed_t sides[SIDES];
    observe_failures(row->pair, sides);
    double worst = 1 - figure->after + change; /* if everything failed */
    bool can_hide = row->sums[AFTER].failures > 0 && worst > limit;
    figure->outcome = change > limit ? SUSPECT : (can_hide ? UNCLEAR : SAME);
    if (are_too_few(sides[BEFORE].samples, sides[AFTER].samples))
        return;
    estimate_t seen = noise_estimate(sides, borrowed_failure_noise(row), 0, &judge->confidence);
    double start = sides[BEFORE].mean;
    figure->low = share_at(start + seen.low) - share_at(start);
    figure->high = fmin(share_at(start + seen.high) - share_at(start), worst);
    seen.high = can_hide ? figure->high : 0;
    figure->outcome = outcome_of(change, limit, &seen);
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
        answer_add(row->answer, figure.outcome, "%s %s from %s to %s%s",
                   g_str_equal(row->pair->kind, "iterations") ? "the share" : "failures",
                   before->count > 0 ? figure_verb(&figure) : "went", format_share(start).text,
                   format_share(figure.after).text, figure_doubt(&figure));
    }
    answer_set_figure(row->answer, "failure_rate", &figure);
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
    answer_add(row->answer, pow(share, hung) < judge->confidence.chance ? WORSE : SUSPECT,
               "%s hung, where none did before", format_brief(hung).text);
}

static double rate_of(const pair_t *pair, const json_t *summaries, int side)
{
    double seconds = 0;
    for (size_t i = 0; i < json_array_size(summaries); i++)
        seconds += summary_number(json_array_get(summaries, i), "duration_s");
    entry_t sum = pair_sum(pair, side);
    return sum.count > 0 && !pair->is_share ? summary_ratio(sum.count - sum.hung, seconds) : NAN;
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
    double margin = -log1p(-fmin(judge->limits->tolerance, 1)) + LIMIT_ROUNDING;
    double fall = sides[AFTER].mean - sides[BEFORE].mean;
    estimate_t seen = noise_estimate(sides, (over_time_t){0}, margin, &judge->confidence);
    figure->low = expm1(-seen.high);
    figure->high = expm1(-seen.low);
    figure->outcome = outcome_of(fall, margin, &seen);
    if (machine_may_sway(row->pair, judge->limits) &&
        machine_explains_rate(row->pair, figure->before, figure->after))
        figure->outcome = doubted(figure->outcome);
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
        answer_add(row->answer, figure.outcome, "the rate %s from %s/s to %s/s%s",
                   figure_verb(&figure), format_brief(figure.before).text,
                   format_brief(figure.after).text, figure_doubt(&figure));
    }
    figure.change = figure.after / figure.before - 1;
    answer_set_figure(row->answer, "rps", &figure);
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
    answer_add(row->answer, *doubt ? SUSPECT : WORSE, "gone, after %s sample%s before%s",
               format_brief(count).text, count == 1 ? "" : "s", doubt);
}

json_t *judge_pair(const judge_t *self, const pair_t *pair)
{
    answer_t answer = answer_start(pair->kind, pair->name);
    row_t row = {self, pair, {pair_sum(pair, BEFORE), pair_sum(pair, AFTER)}, &answer};
    double before = row.sums[BEFORE].count, after = row.sums[AFTER].count;
    value_set(answer.json, "count",
              json_pack("{sIsI}", "before", (json_int_t)fmin(before, 1e18), "after",
                        (json_int_t)fmin(after, 1e18)));
    judge_latency(&row);
    judge_rate(&row);
    judge_failures(&row);
    judge_hung(&row);
    if (before > 0 && after == 0 && !self->limits->allows_gone)
        judge_gone(&row);
    return answer_finish(&answer);
}

void judge_init(judge_t *self, json_t *const summaries[SIDES], const GPtrArray *pairs,
                const comparison_limits_t *limits)
{
    const pair_t *total = pairs->pdata[0];
    *self = (judge_t){.limits = limits,
                      .summaries = summaries,
                      .searched = searches_are_comparable(summaries),
                      .requests = {pair_sum(total, BEFORE).count, pair_sum(total, AFTER).count},
                      .latency_noise = ASSUMED_NOISE};
    confidence_init(&self->confidence, pairs->len);
    observed_t sides[SIDES];
    observe_latency(total, limits->measure, sides);
    if (sides[BEFORE].runs == 0 || sides[AFTER].runs == 0)
        return;
    estimate_t seen = noise_estimate(sides, ASSUMED_NOISE, 0, &self->confidence);
    self->latency_noise = seen.over_time;
    if (seen.has_spans) {
        self->latency_noise.of_both.variance *= BORROWED_NOISE;
        self->latency_noise.of_earlier.variance *= BORROWED_NOISE;
    }
    observe_failures(total, sides);
    self->failure_noise = noise_estimate(sides, (over_time_t){0}, 0, &self->confidence).over_time;
}
