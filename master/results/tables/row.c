#include "master/results/tables/row.h"

#include "common/stats/scheduled.h"
#include "master/summary/values.h"

enum { CURRENT_SECONDS = 5 };

void row_clear(row_t *self)
{
    histogram_clear(&self->ok);
    histogram_clear(&self->failed);
    histogram_clear(&self->scheduled);
    statuses_clear(&self->statuses);
}

static void add_recent(row_t *self, row_second_t added)
{
    row_second_t *slot = &self->recent[added.second % ROW_RECENT_SECONDS];
    if (slot->second < added.second) {
        *slot = added;
    } else if (slot->second == added.second) {
        slot->requests += added.requests;
        slot->failures += added.failures;
        waiting_merge(&slot->waiting, added.waiting);
    }
}

bool row_add(row_t *self, const delta_request_t *request, int64_t second)
{
    row_second_t added = {
        second, request->ok.count + request->failed.count, request->failed.count, {0}};
    if (scheduled_is_kept(&self->scheduled, request->scheduled.count > 0, &self->ok, &self->failed))
        delta_add_scheduled(request, &self->scheduled);
    histogram_add(&self->ok, &request->ok);
    histogram_add(&self->failed, &request->failed);
    traffic_merge(&self->traffic, &request->traffic);
    const packed_histogram_t *late = &request->failed_late;
    bool moved = late->count == 0 || histogram_remove(&self->ok, late);
    if (moved) {
        histogram_add(&self->failed, late);
        added.failures += late->count;
    }
    add_recent(self, added);
    return moved;
}

void row_add_waiting(row_t *self, waiting_t waiting, int64_t second)
{
    add_recent(self, (row_second_t){.second = second, .waiting = waiting});
}

waiting_t row_waiting(const row_t *self, int64_t second)
{
    const row_second_t *slot = &self->recent[MAX(second, 0) % ROW_RECENT_SECONDS];
    return slot->second == second ? slot->waiting : (waiting_t){0};
}

void row_merge(row_t *self, const row_t *other)
{
    bool waited = other->scheduled.count > 0;
    if (scheduled_is_kept(&self->scheduled, waited, &self->ok, &self->failed)) {
        histogram_merge(&self->scheduled, waited ? &other->scheduled : &other->ok);
        if (!waited)
            histogram_merge(&self->scheduled, &other->failed);
    }
    histogram_merge(&self->ok, &other->ok);
    histogram_merge(&self->failed, &other->failed);
    self->hung += other->hung;
    traffic_merge(&self->traffic, &other->traffic);
    for (size_t i = 0; i < other->statuses.count; i++)
        statuses_add(&self->statuses, other->statuses.items[i].status,
                     other->statuses.items[i].count);
    for (size_t i = 0; i < ROW_RECENT_SECONDS; i++)
        add_recent(self, other->recent[i]);
}

static void set_current_rates(json_t *json, const row_t *self, const summary_range_t *range)
{
    int64_t end = range->settled_seconds;
    usec_t start = MAX((end - CURRENT_SECONDS) * SECOND, range->from);
    usec_t span = MIN(end * SECOND, range->from + range->duration) - start;
    row_second_t sum = {0};
    for (size_t i = 0; i < ROW_RECENT_SECONDS; i++) {
        const row_second_t *slot = &self->recent[i];
        if (slot->second >= start / SECOND && slot->second < end) {
            sum.requests += slot->requests;
            sum.failures += slot->failures;
        }
    }
    value_set(json, "current_rps", value_rate((double)sum.requests, span));
    value_set(json, "current_failures_per_s", value_rate((double)sum.failures, span));
}

static void set_waiting(json_t *json, const row_t *self, const summary_range_t *range)
{
    waiting_t waiting = row_waiting(self, range->complete ? -1 : range->settled_seconds - 1);
    value_set_count(json, "waiting", waiting.count);
    value_set(json, "longest_wait_ms",
              waiting.count > 0 ? value_milliseconds(waiting.longest) : json_null());
}

static int compare_statuses(const void *a, const void *b)
{
    return ((const status_count_t *)a)->status - ((const status_count_t *)b)->status;
}

json_t *row_statuses_json(const statuses_t *statuses)
{
    json_t *json = json_object();
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(status_count_t));
    g_array_sort(g_array_append_vals(sorted, statuses->items, (guint)statuses->count),
                 compare_statuses);
    for (size_t i = 0; i < sorted->len; i++) {
        const status_count_t *item = &g_array_index(sorted, status_count_t, i);
        value_set_count(json, status_label(item->status).text, item->count);
    }
    return json;
}

static void set_latencies(json_t *json, const row_t *self, const summary_range_t *range)
{
    bool brief = range->brief;
    histogram_t both = {0};
    const histogram_t *all = self->failed.count > 0 ? &both : &self->ok;
    if (all == &both) {
        histogram_merge(&both, &self->ok);
        histogram_merge(&both, &self->failed);
    }
    json_t *ok = value_latency(&self->ok, brief);
    value_set(json, "latency_ms", all == &both ? value_latency(all, brief) : json_incref(ok));
    value_set(json, "ok_latency_ms", ok);
    value_set(json, "failed_latency_ms", value_latency(&self->failed, brief));
    value_set(json, "scheduled_latency_ms", value_latency(&self->scheduled, brief));
    details_add_histogram(range->details, json, "histogram", all);
    details_add_histogram(range->details, json, "failed_histogram", &self->failed);
    details_add_histogram(range->details, json, "scheduled_histogram", &self->scheduled);
    histogram_clear(&both);
}

json_t *row_json(const row_t *self, const char *method, const char *name,
                 const summary_range_t *range)
{
    uint64_t count = self->ok.count + self->failed.count;
    json_t *json = json_object();
    value_set(json, "method", json_string(method));
    value_set(json, "name", json_string(name));
    value_set_count(json, "count", count);
    value_set_count(json, "failures", self->failed.count);
    value_set_count(json, "interrupted", self->traffic.interrupted);
    value_set_count(json, "hung", self->hung);
    value_set_count(json, "resent", self->traffic.resent);
    value_set(json, "rps", value_rate((double)count, range->duration));
    set_current_rates(json, self, range);
    set_waiting(json, self, range);
    value_set_count(json, "bytes_received", self->traffic.bytes_received);
    value_set_count(json, "bytes_sent", self->traffic.bytes_sent);
    value_set_count(json, "connections", self->traffic.connections);
    value_set(json, "status_codes", row_statuses_json(&self->statuses));
    value_set(json, "timings_ms", value_timings(&self->traffic, count));
    set_latencies(json, self, range);
    return json;
}
