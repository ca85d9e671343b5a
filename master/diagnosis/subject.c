#include "master/diagnosis/subject.h"

#include <math.h>

#include "master/summary/read.h"

#define FILLING_RATIO 4.0

enum { LIVE_SECONDS = 5 };

slice_t slices_sum(const slice_t *slices, interval_t span)
{
    slice_t sum = {0};
    for (size_t i = span.from; i < span.until; i++)
        slice_add(&sum, &slices[i]);
    return sum;
}

const slice_t *subject_seconds(const subject_t *self, size_t *count)
{
    *count = (size_t)(self->evidence->settled_until - self->evidence->recent_from);
    return (const slice_t *)(void *)self->group->seconds->data;
}

int change_compare(const void *first, const void *second)
{
    const change_t *a = first, *b = second;
    double difference = b->slow_ms / b->quick_ms - a->slow_ms / a->quick_ms;
    return a->began != b->began ? b->began - a->began : (difference > 0) - (difference < 0);
}

/* A search changes latencies on purpose. */
static void find_changes(subject_t *self)
{
    if (summary_has(self->summary, "capacity") || self->run->saturation.inflates)
        return;
    change_t change;
    for (guint i = 0; i < self->group->trends->len; i++)
        if (change_find(&change, self->group->trends->pdata[i], self->loaded.until,
                        name_table_count(self->evidence->trends)) &&
            !(change.began &&
              subject_was_filling(self, change.slow.from, change.quick_ms, change.slow_ms)))
            g_array_append_val(self->changes, change);
    g_array_sort(self->changes, change_compare);
}

static void judge_of_late(subject_t *self)
{
    size_t count;
    const slice_t *seconds = subject_seconds(self, &count);
    size_t slices =
        (size_t)ceil(LIVE_SECONDS / self->evidence->width_s) + (self->evidence->width_s > 1);
    self->sum = slices_sum(seconds, (interval_t){count - MIN(count, LIVE_SECONDS), count});
    self->judged =
        (interval_t){self->slice_count - MIN(self->slice_count, slices), self->slice_count};
}

static bool is_idle(const slice_t *slice)
{
    return slice->of[FIGURE_USER_SECONDS] == 0 && slice->of[FIGURE_REQUESTS] == 0 &&
           slice->of[FIGURE_ITERATIONS] == 0 && slice->of[FIGURE_ARRIVALS] == 0;
}

static void judge_whole(subject_t *self)
{
    interval_t span = {0, self->slice_count};
    while (span.from < span.until && is_idle(&self->slices[span.from]))
        span.from++;
    while (span.from < span.until && is_idle(&self->slices[span.until - 1]))
        span.until--;
    self->judged = span;
    self->sum = slices_sum(self->slices, span);
}

static void find_load(subject_t *self)
{
    interval_t span = {0, self->slice_count};
    for (size_t i = 0; i < self->slice_count; i++)
        self->peak_load = fmax(self->peak_load, subject_load_at(self, i));
    while (span.from < span.until && subject_load_at(self, span.from) == 0)
        span.from++;
    for (; span.until > span.from + 1; span.until--) {
        double load = subject_load_at(self, span.until - 1);
        if (load > 0 && (self->is_open || load >= self->peak_load / 2 ||
                         load >= 0.95 * subject_load_at(self, span.until - 2)))
            break;
    }
    self->loaded = span;
}

void subject_init(subject_t *self, const json_t *summary, const run_facts_t *run,
                  const evidence_t *evidence, size_t group)
{
    const json_t *row = json_array_get(json_object_get(summary, "groups"), group);
    const GArray *slices = evidence->groups[group].slices;
    *self = (subject_t){.summary = summary,
                        .row = row,
                        .run = run,
                        .evidence = evidence,
                        .group = &evidence->groups[group],
                        .is_live = run->is_live,
                        .is_open = summary_flag(row, "open_model"),
                        .slices = (const slice_t *)(void *)slices->data,
                        .slice_count = slices->len,
                        .changes = g_array_new(FALSE, FALSE, sizeof(change_t))};
    while (self->is_live && self->slice_count > 0 &&
           self->slices[self->slice_count - 1].of[FIGURE_SECONDS] == 0)
        self->slice_count--;
    if (self->is_live)
        judge_of_late(self);
    else
        judge_whole(self);
    find_load(self);
    find_changes(self);
}

void subject_clear(subject_t *self)
{
    g_clear_pointer(&self->changes, g_array_unref);
}

double subject_ratio(const subject_t *self, figure_t part, figure_t whole)
{
    return summary_ratio(self->sum.of[part], self->sum.of[whole]);
}

double subject_waiting_share(const subject_t *self)
{
    return fmin(subject_ratio(self, FIGURE_WAITING_USER_SECONDS, FIGURE_USER_SECONDS), 1);
}

double subject_load(const subject_t *self, interval_t span)
{
    slice_t sum = slices_sum(self->slices, span);
    return slice_level(&sum, self->is_open ? FIGURE_ARRIVALS : FIGURE_USER_SECONDS);
}

double subject_load_at(const subject_t *self, size_t slice)
{
    return subject_load(self, (interval_t){slice, slice + 1});
}

bool subject_was_filling(const subject_t *self, size_t slice, double quick_ms, double slow_ms)
{
    double elapsed_ms = (double)(slice - self->loaded.from) * self->evidence->width_s * 1000;
    return elapsed_ms < FILLING_RATIO * slow_ms && slow_ms < FILLING_RATIO * quick_ms;
}

static const trend_t *highest(const subject_t *self, interval_t span,
                              double (*weigh)(const trend_t *, trend_slice_t))
{
    const trend_t *best = NULL;
    double most = 0;
    for (guint i = 0; i < self->group->trends->len; i++) {
        const trend_t *trend = self->group->trends->pdata[i];
        double sum = 0;
        for (size_t slice = span.from; slice < span.until; slice++)
            sum += weigh(trend, trend_at(trend, slice));
        if (sum > most) {
            most = sum;
            best = trend;
        }
    }
    return best;
}

/* Gaps between messages add up to a stream's whole life, and would outweigh all else. */
static double time_of(const trend_t *trend, trend_slice_t slice)
{
    return trend->kind == TREND_GAP ? 0 : slice.sum_ms;
}

static double failures_of(const trend_t *trend G_GNUC_UNUSED, trend_slice_t slice)
{
    return slice.failures;
}

const trend_t *subject_slowest(const subject_t *self, interval_t span)
{
    return highest(self, span, time_of);
}

const trend_t *subject_most_failed(const subject_t *self)
{
    return highest(self, self->judged, failures_of);
}
