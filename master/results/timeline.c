#include "master/results/timeline.h"

#include "master/summary/values.h"

typedef struct {
    timeline_span_t span;
    uint64_t waiting;
    packed_totals_t totals;
} point_t;

struct timeline {
    size_t limit;
    timeline_policy_t policy;
    int64_t width; /* of a full point, in seconds */
    int64_t first_open;
    GArray *points;
    GHashTable *open; /* second -> totals_t */
};

static void free_totals(void *totals)
{
    totals_clear(totals);
    g_free(totals);
}

static void point_clear(void *point)
{
    packed_totals_clear(&((point_t *)point)->totals);
}

static point_t *point_at(const timeline_t *self, size_t index)
{
    return &g_array_index(self->points, point_t, index);
}

static point_t *last_point(const timeline_t *self)
{
    return point_at(self, self->points->len - 1);
}

timeline_t *timeline_new(size_t limit, timeline_policy_t policy)
{
    timeline_t *self = g_new(timeline_t, 1);
    *self = (timeline_t){.limit = limit,
                         .policy = policy,
                         .width = 1,
                         .points = g_array_new(FALSE, FALSE, sizeof(point_t)),
                         .open = g_hash_table_new_full(NULL, NULL, NULL, free_totals)};
    g_array_set_clear_func(self->points, point_clear);
    return self;
}

void timeline_destroy(timeline_t **self_pointer)
{
    timeline_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    g_array_unref(self->points);
    g_hash_table_unref(self->open);
    g_free(self);
}

static void add_to_point(timeline_t *self, int64_t second, const totals_t *totals)
{
    size_t index = self->points->len - 1;
    while (index > 0 && point_at(self, index)->span.start / SECOND > second)
        index--;
    point_t *point = point_at(self, index);
    if (self->policy == TIMELINE_COARSENS || point->span.start / SECOND <= second)
        packed_totals_add(&point->totals, totals);
}

void timeline_add(timeline_t *self, int64_t second, const totals_t *totals)
{
    if (second < self->first_open && self->points->len > 0) {
        add_to_point(self, second, totals);
        return;
    }
    totals_t *open = g_hash_table_lookup(self->open, GSIZE_TO_POINTER(second));
    if (!open) {
        open = g_new0(totals_t, 1);
        g_hash_table_insert(self->open, GSIZE_TO_POINTER(second), open);
    }
    totals_merge(open, totals);
}

static gboolean close_if_settled(void *key, void *totals, void *context)
{
    timeline_t *self = context;
    int64_t second = (int64_t)GPOINTER_TO_SIZE(key);
    if (second < self->first_open)
        add_to_point(self, second, totals);
    return second < self->first_open;
}

static void close_before(timeline_t *self, int64_t second)
{
    self->first_open = second;
    if (self->points->len > 0)
        g_hash_table_foreach_remove(self->open, close_if_settled, self);
}

static void take_totals(point_t *self, point_t *next)
{
    totals_t totals = {0};
    totals_add_packed(&totals, &next->totals);
    packed_totals_add(&self->totals, &totals);
    totals_clear(&totals);
    point_clear(next);
    self->span.end = next->span.end;
}

static void join(point_t *self, point_t *next)
{
    double rate = self->span.load.intended_rate;
    take_totals(self, next);
    self->span.seconds += next->span.seconds;
    self->span.load = next->span.load;
    self->waiting = next->waiting;
    if (rate >= 0)
        self->span.load.intended_rate = rate + MAX(next->span.load.intended_rate, 0);
    self->span.cpu_percent = MAX(self->span.cpu_percent, next->span.cpu_percent);
    self->span.loop_lag = MAX(self->span.loop_lag, next->span.loop_lag);
}

static void coarsen(timeline_t *self)
{
    size_t half = self->limit / 2;
    for (size_t i = 0; i < half; i++) {
        point_t joined = *point_at(self, 2 * i);
        *point_at(self, 2 * i) = (point_t){0};
        join(&joined, point_at(self, 2 * i + 1));
        *point_at(self, i) = joined;
    }
    g_array_set_size(self->points, (guint)half);
    self->width *= 2;
}

void timeline_settle(timeline_t *self, const settled_second_t *settled)
{
    point_t point = {.span = {.start = settled->start,
                              .end = (settled->second + 1) * SECOND,
                              .seconds = 1,
                              .load = settled->load,
                              .cpu_percent = settled->worst_health.cpu_percent,
                              .loop_lag = settled->worst_health.loop_lag},
                     .waiting = settled->waiting};
    if (self->points->len > 0 && last_point(self)->span.seconds < self->width) {
        join(last_point(self), &point);
    } else {
        if (self->points->len == self->limit && self->policy == TIMELINE_COARSENS)
            coarsen(self);
        else if (self->points->len == self->limit)
            g_array_remove_index(self->points, 0);
        g_array_append_val(self->points, point);
    }
    close_before(self, settled->second + 1);
}

void timeline_end(timeline_t *self, usec_t at)
{
    close_before(self, INT64_MAX);
    while (self->points->len > 1 && at - last_point(self)->span.start < TIMELINE_NARROWEST) {
        take_totals(last_point(self) - 1, last_point(self));
        g_array_set_size(self->points, self->points->len - 1);
    }
    if (self->points->len > 0)
        last_point(self)->span.end = MAX(at, last_point(self)->span.start);
}

void timeline_sum(const timeline_t *self, int64_t from, int64_t until, totals_t *sum)
{
    for (size_t i = self->points->len; i > 0 && point_at(self, i - 1)->span.start / SECOND >= from;
         i--)
        if (point_at(self, i - 1)->span.start / SECOND < until)
            totals_add_packed(sum, &point_at(self, i - 1)->totals);
}

static void set_totals(json_t *json, const totals_t *totals, bool brief)
{
    value_set_count(json, "requests", totals->latency.count);
    value_set_count(json, "failures", totals->counts.failures);
    value_set_count(json, "bytes_received", totals->counts.bytes_received);
    value_set(json, "latency_ms", value_latency(&totals->latency, brief));
}

json_t *timeline_point_json(const timeline_span_t *span, const totals_t *totals, totals_t *so_far)
{
    bool brief = !so_far;
    const results_load_t *load = &span->load;
    usec_t width = span->end - span->start;
    json_t *json = json_object();
    value_set_number(json, "time_s", clock_seconds(span->start));
    value_set_number(json, "width_s", clock_seconds(width));
    value_set(json, "users", json_integer(load->users));
    value_set(json, "intended_users", json_integer(load->intended_users));
    value_set(json, "workers", json_integer(load->workers));
    value_set(json, "intended_rate",
              load->intended_rate >= 0 ? value_rate(load->intended_rate, span->seconds * SECOND)
                                       : json_null());
    value_set_count(json, "started", totals->counts.started);
    value_set_count(json, "dropped", totals->counts.dropped);
    value_set_count(json, "iterations", totals->counts.iterations);
    value_set(json, "rps", value_rate((double)totals->latency.count, width));
    value_set(json, "failures_per_s", value_rate((double)totals->counts.failures, width));
    set_totals(json, totals, brief);
    value_set(json, "scheduled_latency_ms", value_latency(&totals->scheduled, brief));
    value_set_number(json, "cpu_percent", span->cpu_percent);
    value_set(json, "loop_lag_ms", value_milliseconds(span->loop_lag));
    if (so_far) {
        json_t *sums = json_object();
        totals_merge(so_far, totals);
        set_totals(sums, so_far, brief);
        value_set(json, "so_far", sums);
    }
    return json;
}

json_t *timeline_json(const timeline_t *self, bool brief)
{
    json_t *points = json_array();
    totals_t totals = {0}, so_far = {0};
    for (size_t i = 0; i < self->points->len; i++) {
        totals_reset(&totals);
        totals_add_packed(&totals, &point_at(self, i)->totals);
        json_t *point =
            timeline_point_json(&point_at(self, i)->span, &totals, brief ? NULL : &so_far);
        value_set_count(point, "waiting", point_at(self, i)->waiting);
        json_array_append_new(points, point);
    }
    totals_clear(&totals);
    totals_clear(&so_far);
    return points;
}
