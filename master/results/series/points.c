#include "master/results/series/points.h"

#include "master/results/timeline.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

enum { BLOCK_OVERHEAD = 7, BLOCK_THINNING_BITS = 4 };

static json_t *span_json(const spans_t *span)
{
    json_t *json = json_object();
    value_set_number(json, "time_s", clock_seconds(span->start));
    value_set_number(json, "width_s", clock_seconds(span->end - span->start));
    return json;
}

static json_t *rate_in(const spans_t *span, uint64_t count)
{
    return value_rate((double)count, span->end - span->start);
}

static json_t *short_latency_json(const histogram_t *histogram)
{
    static const double percentiles[] = {50, 95, 99};
    static const char *const keys[] = {"p50", "p95", "p99"};
    if (histogram->count == 0)
        return json_null();
    usec_t values[G_N_ELEMENTS(percentiles)];
    histogram_percentiles(histogram, percentiles, G_N_ELEMENTS(values), values);
    json_t *json = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        value_set(json, keys[i], value_milliseconds(values[i]));
    value_set(json, "max", value_milliseconds(histogram->max));
    return json;
}

/* The totals share the histograms of the sum, which this changes. */
static totals_t totals_of(cell_sum_t *sum)
{
    histogram_t *times = sum->times;
    if (times[CELL_SCHEDULED].count > 0)
        histogram_merge(&times[CELL_SCHEDULED], &times[CELL_PROMPT]);
    histogram_merge(&times[CELL_WAITED], &times[CELL_PROMPT]);
    return (totals_t){
        {.failures = sum->counts.failures, .bytes_received = sum->counts.bytes_received},
        times[CELL_WAITED],
        times[CELL_SCHEDULED]};
}

static json_t *request_point_json(spans_t *span)
{
    totals_t totals = totals_of(&span->sum);
    json_t *json = span_json(span);
    value_set_count(json, "requests", totals.latency.count);
    value_set_count(json, "failures", totals.counts.failures);
    value_set(json, "rps", rate_in(span, totals.latency.count));
    value_set(json, "latency_ms", short_latency_json(&totals.latency));
    if (totals.scheduled.count > 0)
        value_set(json, "scheduled_latency_ms", short_latency_json(&totals.scheduled));
    return json;
}

static json_t *stream_point_json(const spans_t *span)
{
    const cell_counts_t *counts = &span->sum.counts;
    const histogram_t *times = span->sum.times;
    int64_t last_second = MIN(span->next_second, span->range->seconds) - 1;
    json_t *json = span_json(span);
    value_set_count(json, "open", counts->open_second == last_second ? counts->open : 0);
    value_set_count(json, "opened", counts->opened);
    value_set_count(json, "failed", counts->failures);
    value_set(json, "sent_per_s", rate_in(span, counts->sent));
    value_set(json, "received_per_s",
              rate_in(span, times[STREAM_FIRST_MESSAGE].count + times[STREAM_GAP].count));
    value_set(json, "first_message_ms", short_latency_json(&times[STREAM_FIRST_MESSAGE]));
    value_set(json, "gap_ms", short_latency_json(&times[STREAM_GAP]));
    return json;
}

/* The load is that of the overall points from `next` on that begin within the span. */
static json_t *full_point_json(spans_t *span, const json_t *overall, size_t *next, totals_t *so_far)
{
    timeline_span_t about = {.start = span->start, .end = span->end, .load.intended_rate = -1};
    for (const json_t *point; (point = json_array_get(overall, *next)); ++*next) {
        if (summary_number(point, "time_s") >= clock_seconds(span->end))
            break;
        double rate = about.load.intended_rate;
        int64_t seconds = MAX((int64_t)(summary_number(point, "width_s") + 0.5), 1);
        if (summary_has(point, "intended_rate"))
            rate = MAX(rate, 0) + summary_number(point, "intended_rate") * (double)seconds;
        about.seconds += seconds;
        about.load =
            (results_load_t){summary_count(point, "users"), summary_count(point, "intended_users"),
                             rate, summary_count(point, "workers")};
        about.cpu_percent = MAX(about.cpu_percent, summary_number(point, "cpu_percent"));
        about.loop_lag =
            MAX(about.loop_lag, (usec_t)(summary_number(point, "loop_lag_ms") * MILLISECOND + 0.5));
    }
    totals_t totals = totals_of(&span->sum);
    return timeline_point_json(&about, &totals, so_far);
}

json_t *points_json(const series_t *series, const spans_range_t *range, const json_t *overall)
{
    spans_t span = {.series = series,
                    .range = range,
                    .width = series_width(range->seconds, series->most_points),
                    .narrowest = TIMELINE_NARROWEST};
    json_t *points = json_array();
    totals_t so_far = {0};
    for (size_t next = 0; spans_next(&span);) {
        if (series->kind == SERIES_OF_STREAM)
            json_array_append_new(points, stream_point_json(&span));
        else if (overall)
            json_array_append_new(points, full_point_json(&span, overall, &next, &so_far));
        else
            json_array_append_new(points, request_point_json(&span));
    }
    totals_clear(&so_far);
    return points;
}

json_t *points_blocks_json(const series_t *series, const spans_range_t *range, stream_time_t time,
                           size_t most_buckets, value_buckets_fn *buckets, size_t *size)
{
    int64_t width = series_width(range->seconds, MIN(series->most_points, SERIES_MOST_BLOCKS));
    for (size_t i = 0; i < series->cells->len; i++)
        width = MAX(width, g_array_index(series->cells, cell_t, i).width);
    spans_t span = {
        .series = series, .range = range, .width = width, .narrowest = width * SECOND / 2};
    bool of_stream = series->kind == SERIES_OF_STREAM;
    json_t *blocks = json_array();
    while (spans_next(&span)) {
        histogram_t *times = &span.sum.times[of_stream ? (int)time : CELL_SCHEDULED];
        if (!of_stream)
            histogram_merge(times, &span.sum.times[CELL_PROMPT]);
        *size += BLOCK_OVERHEAD + histogram_thin(times, most_buckets, BLOCK_THINNING_BITS);
        json_t *block = span_json(&span);
        value_set_count(block, "count", times->count);
        value_set_count(block, "failures",
                        !of_stream || time == STREAM_DURATION ? span.sum.counts.failures : 0);
        value_set(block, "histogram", buckets(times));
        json_array_append_new(blocks, block);
    }
    return blocks;
}
