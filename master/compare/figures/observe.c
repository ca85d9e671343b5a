#include "master/compare/figures/observe.h"

#include <math.h>

#include "master/compare/figures/distribution.h"
#include "master/summary/read.h"

typedef struct {
    double count, failures, seconds;
    distribution_t latencies;
} span_t;

/* The same parts of every run's measured time. */
typedef struct {
    size_t count;
    span_t of[SIDES][NOISE_MAX_SPANS];
} spans_t;

static void spans_clear(spans_t *self)
{
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < self->count; i++)
            distribution_clear(&self->of[side][i].latencies);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(spans_t, spans_clear)

bool observe_has_blocks(const pair_t *pair)
{
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < pair->entries[side]->len; i++)
            if (json_array_size(pair_entry(pair, side, i)->blocks) == 0)
                return false;
    return true;
}

static const json_t *parts_of(const entry_t *entry, bool from_series)
{
    return from_series ? json_object_get(entry->summary, "series") : entry->blocks;
}

/* No span is narrower than the parts of any run. */
static size_t count_spans(const pair_t *pair, bool from_series)
{
    double count = NOISE_MAX_SPANS;
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < pair->entries[side]->len; i++) {
            const entry_t *entry = pair_entry(pair, side, i);
            const json_t *part;
            double widest = 0;
            for (size_t at = 0; (part = json_array_get(parts_of(entry, from_series), at)); at++)
                widest = fmax(widest, summary_number(part, "width_s"));
            count =
                fmin(count, summary_ratio(summary_number(entry->summary, "duration_s"), widest));
        }
    }
    return (size_t)fmax(count + 0.25, 0);
}

static void add_point_latency(span_t *span, const json_t *point)
{
    bool scheduled = summary_has(point, "scheduled_latency_ms");
    const json_t *latency =
        json_object_get(point, scheduled ? "scheduled_latency_ms" : "latency_ms");
    distribution_add_outline(&span->latencies, latency, summary_number(point, "requests"));
}

static void add_parts(span_t *spans, size_t count, const entry_t *entry, bool from_series,
                      bool with_latencies)
{
    double start = summary_number(entry->summary, "measured_from_s");
    double duration = summary_number(entry->summary, "duration_s");
    const json_t *part;
    for (size_t i = 0; (part = json_array_get(parts_of(entry, from_series), i)); i++) {
        double width = summary_number(part, "width_s");
        double place = summary_ratio(summary_number(part, "time_s") + width / 2 - start, duration);
        span_t *span = &spans[(size_t)fmin(fmax(place * (double)count, 0), (double)count - 1)];
        span->count += summary_number(part, from_series ? "requests" : "count");
        span->failures += summary_number(part, "failures");
        span->seconds += width;
        if (with_latencies && from_series)
            add_point_latency(span, part);
        else if (with_latencies)
            distribution_add(&span->latencies, json_object_get(part, "histogram"));
    }
}

static void spans_init(spans_t *self, const pair_t *pair, bool from_series, bool with_latencies)
{
    *self = (spans_t){.count = count_spans(pair, from_series)};
    for (int side = 0; side < SIDES && self->count > 0; side++)
        for (size_t i = 0; i < pair->entries[side]->len; i++)
            add_parts(self->of[side], self->count, pair_entry(pair, side, i), from_series,
                      with_latencies);
}

static bool needs_series(const pair_t *pair)
{
    return g_str_equal(pair->kind, "total") && !observe_has_blocks(pair);
}

static void add_run_latency(observed_t *side, const entry_t *entry, const char *measure)
{
    g_auto(distribution_t) all = {0};
    distribution_add(&all, entry->histogram);
    bool has_histogram = all.count > 0;
    for (size_t i = 0; !has_histogram && i < json_array_size(entry->blocks); i++)
        distribution_add(&all, json_object_get(json_array_get(entry->blocks, i), "histogram"));
    if (all.count == 0)
        distribution_add_outline(&all, entry->latency, entry->timed);
    if (all.count == 0)
        return;
    double figure = summary_has(entry->latency, measure)
                        ? distribution_log(summary_number(entry->latency, measure))
                        : distribution_figure(&all, measure);
    observed_add_run(side, figure, distribution_variance(&all, measure), entry->timed);
}

void observe_latency(const pair_t *pair, const char *measure, observed_t sides[SIDES])
{
    g_auto(spans_t) spans;
    spans_init(&spans, pair, needs_series(pair), true);
    for (int side = 0; side < SIDES; side++) {
        observed_t *out = &sides[side];
        *out = (observed_t){.tail = 1 / distribution_samples_needed(measure)};
        for (size_t i = 0; i < pair->entries[side]->len; i++)
            if (pair_entry(pair, side, i)->timed > 0)
                add_run_latency(out, pair_entry(pair, side, i), measure);
        for (size_t i = 0; i < spans.count; i++) {
            span_t *span = &spans.of[side][i];
            out->weights[i] = span->latencies.count;
            if (span->latencies.count == 0)
                continue;
            out->spans[i] = distribution_figure(&span->latencies, measure);
            out->span_variances[i] = distribution_variance(&span->latencies, measure);
        }
    }
}

/* Anscombe's form, which holds for small counts too. */
static double angle_of(double failures, double count)
{
    return asin(sqrt((fmin(failures, count) + 0.375) / (count + 0.75)));
}

static double angle_variance(double count)
{
    return 1 / (4 * count + 2);
}

static void add_run_failures(observed_t *side, double failures, double count)
{
    observed_add_run(side, angle_of(failures, count), angle_variance(count), count);
}

void observe_failures(const pair_t *pair, observed_t sides[SIDES])
{
    g_auto(spans_t) spans;
    spans_init(&spans, pair, needs_series(pair), false);
    for (int side = 0; side < SIDES; side++) {
        observed_t *out = &sides[side];
        *out = (observed_t){0};
        for (size_t i = 0; i < pair->entries[side]->len; i++)
            add_run_failures(out, pair_entry(pair, side, i)->failures,
                             pair_entry(pair, side, i)->count);
        double placed = 0;
        for (size_t i = 0; i < spans.count; i++)
            placed += spans.of[side][i].failures;
        /* Spans say nothing of failures that have no time, such as those of hung requests. */
        for (size_t i = 0; i < spans.count && placed >= pair_sum(pair, side).failures / 2; i++) {
            out->weights[i] = spans.of[side][i].count;
            out->span_variances[i] = angle_variance(spans.of[side][i].count);
            out->spans[i] = angle_of(spans.of[side][i].failures, spans.of[side][i].count);
        }
    }
    /* A new row is held against one of its size in which nothing failed. */
    if (sides[BEFORE].runs == 0)
        add_run_failures(&sides[BEFORE], 0, sides[AFTER].samples);
}

void observe_rate(const pair_t *total, observed_t sides[SIDES])
{
    g_auto(spans_t) spans;
    spans_init(&spans, total, true, false);
    for (int side = 0; side < SIDES; side++) {
        observed_t *out = &sides[side];
        *out = (observed_t){0};
        for (size_t i = 0; i < total->entries[side]->len; i++) {
            const entry_t *entry = pair_entry(total, side, i);
            double rate = summary_number(json_object_get(entry->summary, "total"), "rps");
            double count = fmax(entry->timed, 1);
            /* Paced load is steadier than Poisson's, so the spans alone say how steady, if they
             * can. */
            observed_add_run(out, -distribution_log(rate),
                             pow(count, spans.count >= NOISE_MIN_SPANS ? -2 : -1), count);
        }
        for (size_t i = 0; i < spans.count; i++) {
            const span_t *span = &spans.of[side][i];
            out->weights[i] = span->seconds;
            out->span_variances[i] = 1 / (span->count + 1);
            out->spans[i] = -distribution_log(summary_ratio(span->count + 0.5, span->seconds));
        }
    }
}
