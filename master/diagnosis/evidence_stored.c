/* Gathers evidence from a summary that was stored without a diagnosis. */
#include "master/diagnosis/evidence.h"

#include <math.h>

#include "master/summary/read.h"

static void add_point(group_evidence_t *group, trend_t *trend, const json_t *point)
{
    const json_t *latency = json_object_get(point, "latency_ms");
    double seconds = summary_number(point, "width_s");
    double requests = summary_number(point, "requests"),
           failures = summary_number(point, "failures");
    double dropped = summary_number(point, "dropped"), mean = summary_number(latency, "mean");
    double user_seconds = summary_number(point, "users") * seconds;
    slice_t slice = {{[FIGURE_SECONDS] = seconds,
                      [FIGURE_REQUESTS] = requests,
                      [FIGURE_FAILURES] = failures,
                      [FIGURE_LATENCY_MS] = requests * mean,
                      [FIGURE_ARRIVALS] = summary_number(point, "started") + dropped,
                      [FIGURE_DROPPED] = dropped,
                      [FIGURE_ITERATIONS] = summary_number(point, "iterations"),
                      [FIGURE_USER_SECONDS] = user_seconds,
                      [FIGURE_WAITING_USER_SECONDS] = requests * mean / 1000}};
    trend_slice_t times = {.count = (float)requests,
                           .sum_ms = (float)(requests * mean),
                           .min_ms = (float)summary_number(latency, "min"),
                           .failures = (float)failures};
    g_array_append_val(group->slices, slice);
    g_array_append_val(trend->slices, times);
}

/* The run's series is that of its only group, and of its only name. */
static void add_series(evidence_t *self, const json_t *summary)
{
    const json_t *first = json_array_get(json_object_get(summary, "series"), 0);
    const json_t *row = json_array_get(json_object_get(summary, "requests"), 0), *point;
    trend_t *trend = evidence_trend(
        self, 0, summary_length(summary, "requests") == 1 ? TREND_REQUEST : TREND_ALL_REQUESTS,
        view_of(summary_text(row, "method")), view_of(summary_text(row, "name")));
    self->from_s = floor(summary_number(first, "time_s"));
    self->width_s = fmax(ceil(summary_number(first, "width_s")), 1);
    for (EACH_IN(point, summary, "series"))
        add_point(&self->groups[0], trend, point);
}

static void add_totals(group_evidence_t *group, const json_t *row, double seconds)
{
    slice_t slice = {{[FIGURE_SECONDS] = seconds,
                      [FIGURE_REQUESTS] = summary_number(row, "count"),
                      [FIGURE_FAILURES] = summary_number(row, "failures")}};
    g_array_append_val(group->slices, slice);
}

evidence_t *evidence_of_summary(const json_t *summary)
{
    evidence_t *self = evidence_new(summary_length(summary, "groups"), 0);
    const json_t *row;
    self->is_stored = true;
    if (self->group_count == 1)
        add_series(self, summary);
    else
        for (EACH_IN(row, summary, "groups"))
            add_totals(&self->groups[row_index], row, summary_number(summary, "duration_s"));
    return self;
}
