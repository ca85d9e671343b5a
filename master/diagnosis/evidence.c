#include "master/diagnosis/evidence.h"

#include <math.h>

#include "master/summary/read.h"

enum { MAX_SLICES = 128, RECENT_SECONDS = 60, MAX_TRENDS = 4000 };

/* Only a worker with a wrong clock is further ahead of the others. */
enum { MAX_OPEN_SECONDS = 120 };

typedef struct {
    name_table_key_t key; /* as that of its trend */
    bool is_known;
    int64_t second;
    double min_ms;
} first_t;

void slice_add(slice_t *self, const slice_t *other)
{
    for (figure_t figure = 0; figure < FIGURES; figure++)
        self->of[figure] += other->of[figure];
}

double slice_level(const slice_t *self, figure_t figure)
{
    return summary_ratio(self->of[figure], self->of[FIGURE_SECONDS]);
}

static void trend_slice_add(trend_slice_t *self, const trend_slice_t *other)
{
    if (other->count > 0 && (self->count == 0 || other->min_ms < self->min_ms))
        self->min_ms = other->min_ms;
    self->count += other->count;
    self->sum_ms += other->sum_ms;
    self->failures += other->failures;
    self->waiting += other->waiting;
    self->longest_wait_ms = MAX(self->longest_wait_ms, other->longest_wait_ms);
}

trend_slice_t trend_at(const trend_t *self, size_t index)
{
    return index < self->slices->len ? g_array_index(self->slices, trend_slice_t, index)
                                     : (trend_slice_t){0};
}

waiting_t trend_waiting(const trend_t *self, int64_t second)
{
    size_t slot = (size_t)second % TREND_OPEN_SECONDS;
    return self->latest[slot].second == second ? self->latest[slot].waiting : (waiting_t){0};
}

static void trend_clear(void *trend)
{
    g_clear_pointer(&((trend_t *)trend)->slices, g_array_unref);
}

evidence_t *evidence_new(size_t group_count, usec_t measured_from)
{
    static const name_table_type_t type = {
        sizeof(trend_t), trend_clear, {UINT64_MAX, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    static const name_table_type_t first_type = {
        sizeof(first_t), NULL, {UINT64_MAX, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    int64_t first_second = measured_from / SECOND;
    evidence_t *self = g_new(evidence_t, 1);
    *self = (evidence_t){.from_s = (double)first_second,
                         .width_s = 1,
                         .recent_from = first_second,
                         .settled_until = first_second,
                         .group_count = group_count,
                         .groups = g_new(group_evidence_t, group_count),
                         .trends = name_table_new(&type, MAX_TRENDS),
                         .firsts = name_table_new(&first_type, MAX_TRENDS)};
    for (size_t i = 0; i < group_count; i++)
        self->groups[i] =
            (group_evidence_t){g_array_new(FALSE, TRUE, sizeof(slice_t)),
                               g_array_new(FALSE, TRUE, sizeof(slice_t)), g_ptr_array_new()};
    return self;
}

void evidence_destroy(evidence_t **self_pointer)
{
    evidence_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    for (size_t i = 0; i < self->group_count; i++) {
        g_array_unref(self->groups[i].slices);
        g_array_unref(self->groups[i].seconds);
        g_ptr_array_unref(self->groups[i].trends);
    }
    name_table_destroy(&self->trends);
    name_table_destroy(&self->firsts);
    g_free(self->groups);
    g_free(self);
}

trend_t *evidence_trend(evidence_t *self, uint64_t group, trend_kind_t kind, view_t method,
                        view_t name)
{
    name_table_key_t key = {group * TREND_KINDS + kind, {name, method}};
    trend_t *trend = name_table_get(self->trends, &key);
    if (trend->key.number != key.number)
        return NULL;
    if (!trend->slices) {
        trend->kind = kind;
        trend->slices = g_array_new(FALSE, TRUE, sizeof(trend_slice_t));
        g_ptr_array_add(self->groups[group].trends, trend);
    }
    return trend;
}

/* The element at `index`, after zeroed ones have been added as far as that. */
static void *reach(GArray *array, size_t index)
{
    if (index >= array->len)
        g_array_set_size(array, (guint)index + 1);
    return array->data + index * g_array_get_element_size(array);
}

double evidence_time_s(const evidence_t *self, size_t slice)
{
    return self->from_s + (double)slice * self->width_s;
}

static size_t slice_of(const evidence_t *self, int64_t second)
{
    return (size_t)(((double)second - self->from_s) / self->width_s);
}

static void add_to_group(evidence_t *self, uint64_t group, int64_t second, slice_t added)
{
    slice_add(reach(self->groups[group].slices, slice_of(self, second)), &added);
    if (second >= self->recent_from)
        slice_add(reach(self->groups[group].seconds, (size_t)(second - self->recent_from)), &added);
}

static void add_to_trend(const evidence_t *self, trend_t *trend, int64_t second,
                         trend_slice_t added)
{
    if (trend)
        trend_slice_add(reach(trend->slices, slice_of(self, second)), &added);
}

static double milliseconds(uint64_t duration)
{
    return (double)duration / MILLISECOND;
}

static trend_slice_t slice_of_times(const packed_histogram_t *times, uint64_t failures)
{
    return (trend_slice_t){.count = (float)times->count,
                           .sum_ms = (float)milliseconds(times->sum),
                           .min_ms = (float)milliseconds((uint64_t)times->min),
                           .failures = (float)failures};
}

static void add_request(evidence_t *self, const delta_request_t *record, int64_t second)
{
    uint64_t failures = record->failed.count + record->failed_late.count;
    double latency = milliseconds(record->ok.sum) + milliseconds(record->failed.sum);
    add_to_group(
        self, record->group, second,
        (slice_t){{[FIGURE_REQUESTS] = (double)(record->ok.count + record->failed.count),
                   [FIGURE_FAILURES] = (double)failures,
                   [FIGURE_LATENCY_MS] = latency,
                   [FIGURE_QUEUED_MS] = MAX(milliseconds(record->scheduled.sum) - latency, 0)}});
    add_to_trend(self,
                 evidence_trend(self, record->group, TREND_REQUEST, record->method, record->name),
                 second, slice_of_times(&record->ok, failures));
}

static void add_waiting(evidence_t *self, const delta_waiting_t *record, int64_t second)
{
    waiting_t waiting = record->waiting;
    add_to_group(self, record->group, second,
                 (slice_t){{[FIGURE_WAITING] = (double)waiting.count}});
    trend_t *trend =
        evidence_trend(self, record->group, TREND_REQUEST, record->method, record->name);
    add_to_trend(
        self, trend, second,
        (trend_slice_t){.waiting = (float)waiting.count,
                        .longest_wait_ms = (float)milliseconds((uint64_t)waiting.longest)});
    size_t slot = (size_t)second % TREND_OPEN_SECONDS;
    if (trend && trend->latest[slot].second <= second) {
        waiting_merge(&waiting, trend_waiting(trend, second));
        trend->latest[slot].second = second;
        trend->latest[slot].waiting = waiting;
    }
}

static void add_stream(evidence_t *self, const delta_stream_t *record, int64_t second)
{
    add_to_group(self, record->group, second,
                 (slice_t){{[FIGURE_FAILURES] = (double)record->counts.failed,
                            [FIGURE_OPEN_STREAMS] = (double)record->peak_open,
                            [FIGURE_MESSAGES] = (double)delta_stream_received(record)}});
    add_to_trend(
        self,
        evidence_trend(self, record->group, TREND_FIRST_MESSAGE, record->protocol, record->name),
        second, slice_of_times(&record->times[STREAM_FIRST_MESSAGE], record->counts.failed));
    add_to_trend(self,
                 evidence_trend(self, record->group, TREND_GAP, record->protocol, record->name),
                 second, slice_of_times(&record->times[STREAM_GAP], 0));
}

/* A scheduled latency also has its iteration's late start, which is no time in a pool. */
static void add_iterations(evidence_t *self, const delta_group_t *record, int64_t second)
{
    add_to_group(self, record->group, second,
                 (slice_t){{[FIGURE_QUEUED_MS] = -milliseconds(record->lateness.sum),
                            [FIGURE_ARRIVALS] = (double)(record->lateness.count + record->dropped),
                            [FIGURE_DROPPED] = (double)record->dropped,
                            [FIGURE_ITERATIONS] = (double)(record->completed + record->interrupted),
                            [FIGURE_FAILED_ITERATIONS] = (double)record->failed}});
}

static void add_users(evidence_t *self, const delta_users_t *record, int64_t second)
{
    add_to_group(self, record->group, second,
                 (slice_t){{[FIGURE_USER_SECONDS] = clock_seconds(record->running),
                            [FIGURE_WAITING_USER_SECONDS] = clock_seconds(record->waiting)}});
}

void evidence_add(evidence_t *self, const delta_t *delta, int64_t second)
{
    second = CLAMP(second, (int64_t)self->from_s, self->settled_until + MAX_OPEN_SECONDS);
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++)
        add_request(self, delta_at(delta, DELTA_REQUESTS, i), second);
    for (size_t i = 0; i < delta_count(delta, DELTA_WAITING); i++)
        add_waiting(self, delta_at(delta, DELTA_WAITING, i), second);
    for (size_t i = 0; i < delta_count(delta, DELTA_STREAMS); i++)
        add_stream(self, delta_at(delta, DELTA_STREAMS, i), second);
    for (size_t i = 0; i < delta_count(delta, DELTA_GROUPS); i++)
        add_iterations(self, delta_at(delta, DELTA_GROUPS, i), second);
    for (size_t i = 0; i < delta_count(delta, DELTA_USERS); i++)
        add_users(self, delta_at(delta, DELTA_USERS, i), second);
}

void evidence_note_firsts(evidence_t *self, const delta_t *delta, int64_t second)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *record = delta_at(delta, DELTA_REQUESTS, i);
        if (record->ok.count == 0)
            continue;
        name_table_key_t key = {record->group * TREND_KINDS + TREND_REQUEST,
                                {record->name, record->method}};
        first_t *first = name_table_get(self->firsts, &key);
        double quickest = milliseconds((uint64_t)record->ok.min);
        if (!first->is_known || second < first->second ||
            (second == first->second && quickest < first->min_ms))
            *first = (first_t){first->key, true, second, quickest};
    }
}

void evidence_succeed(evidence_t *self, evidence_t **earlier)
{
    name_table_destroy(&self->firsts);
    self->firsts = g_steal_pointer(&(*earlier)->firsts);
    evidence_destroy(earlier);
}

double evidence_earlier_ms(const evidence_t *self, const trend_t *trend)
{
    const first_t *first = name_table_find(self->firsts, &trend->key);
    return first && (double)first->second < self->from_s ? first->min_ms : INFINITY;
}

static void coarsen_group(GArray *slices)
{
    for (guint i = 0; 2 * i < slices->len; i++) {
        slice_t joined = g_array_index(slices, slice_t, 2 * i);
        slice_add(&joined, reach(slices, 2 * i + 1));
        g_array_index(slices, slice_t, i) = joined;
    }
    g_array_set_size(slices, slices->len / 2);
}

static void coarsen_trend(GArray *slices)
{
    for (guint i = 0; 2 * i < slices->len; i++) {
        trend_slice_t joined = g_array_index(slices, trend_slice_t, 2 * i);
        trend_slice_add(&joined, reach(slices, 2 * i + 1));
        g_array_index(slices, trend_slice_t, i) = joined;
    }
    g_array_set_size(slices, slices->len / 2);
}

void evidence_settle(evidence_t *self, int64_t second)
{
    bool is_full = slice_of(self, second) >= MAX_SLICES;
    bool forgets = second - self->recent_from >= RECENT_SECONDS;
    for (size_t i = 0; i < self->group_count; i++) {
        group_evidence_t *group = &self->groups[i];
        add_to_group(self, i, second, (slice_t){{[FIGURE_SECONDS] = 1}});
        if (forgets)
            g_array_remove_index(group->seconds, 0);
        if (!is_full)
            continue;
        coarsen_group(group->slices);
        for (guint trend = 0; trend < group->trends->len; trend++)
            coarsen_trend(((trend_t *)group->trends->pdata[trend])->slices);
    }
    self->width_s *= is_full ? 2 : 1;
    self->recent_from += forgets;
    self->settled_until = second + 1;
}
