#include "master/results/workers/worker_stats.h"

#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "master/results/workers/slow_hosts.h"
#include "master/summary/format.h"
#include "master/summary/values.h"
#include "proto/transport/node_id.h"

enum { MAX_WORKERS = 10000, SATURATED_SECONDS = 2, LEAST_INFLATED = 10 };

#define STALLED_LOOP_LAG SECOND
#define SCARCE_DESCRIPTORS 0.9
/* With this share of its latencies inflated, a p95 is no longer the target's. */
#define MANY_INFLATED 0.05

typedef struct {
    uint64_t requests, inflated;
} inflation_t;

typedef struct {
    name_table_key_t key;
    char *state;
    histogram_t latency, delay;
    uint64_t failures;
    health_t health, peak;
    int64_t readings, busy_seconds;
    inflation_t whole, latest;               /* the second is of `latest_second` */
    int64_t latest_second, inflated_seconds; /* the count leaves that one out */
} worker_row_t;

struct worker_stats {
    name_table_t *rows;
    health_t worst;
    bool worst_is_taken;
    uint64_t stale_samples;
};

static void worker_row_clear(void *pointer)
{
    worker_row_t *row = pointer;
    g_free(row->state);
    histogram_clear(&row->latency);
    histogram_clear(&row->delay);
}

worker_stats_t *worker_stats_new(void)
{
    static const name_table_type_t type = {
        sizeof(worker_row_t), worker_row_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    worker_stats_t *self = g_new0(worker_stats_t, 1);
    self->rows = name_table_new(&type, MAX_WORKERS);
    return self;
}

void worker_stats_destroy(worker_stats_t **self)
{
    if (*self)
        name_table_destroy(&(*self)->rows);
    g_clear_pointer(self, g_free);
}

void worker_stats_reset(worker_stats_t *self)
{
    for (size_t i = 0; i < name_table_count(self->rows); i++) {
        worker_row_t *row = name_table_at(self->rows, i);
        histogram_clear(&row->latency);
        histogram_clear(&row->delay);
        row->failures = 0;
        row->busy_seconds = row->inflated_seconds = 0;
        row->whole = row->latest = (inflation_t){0};
        row->peak = row->health;
    }
}

static worker_row_t *find(worker_stats_t *self, const char *worker)
{
    return name_table_get(self->rows, &(name_table_key_t){0, {view_of(worker)}});
}

void worker_stats_set_state(worker_stats_t *self, const char *worker, const char *state)
{
    worker_row_t *row = find(self, worker);
    g_free(row->state);
    row->state = label_new(view_of(state));
}

void worker_stats_add_totals(worker_stats_t *self, const char *worker, const totals_t *totals)
{
    worker_row_t *row = find(self, worker);
    histogram_merge(&row->latency, &totals->latency);
    row->failures += totals->counts.failures;
}

static bool is_inflated(inflation_t counts)
{
    return counts.inflated > 0 &&
           (double)counts.inflated >= MANY_INFLATED * (double)counts.requests;
}

void worker_stats_add_delay(worker_stats_t *self, const char *worker, const delta_worker_t *record,
                            int64_t second)
{
    worker_row_t *row = find(self, worker);
    if (second != row->latest_second) {
        row->inflated_seconds += is_inflated(row->latest);
        row->latest = (inflation_t){0};
        row->latest_second = second;
    }
    histogram_add(&row->delay, &record->delay);
    row->latest.requests += record->delay.count;
    row->latest.inflated += record->inflated;
    row->whole.requests += record->delay.count;
    row->whole.inflated += record->inflated;
    self->stale_samples += record->stale_samples;
}

static health_t highest(const health_t *a, const health_t *b)
{
    return (health_t){MAX(a->cpu_percent, b->cpu_percent), MAX(a->loop_lag, b->loop_lag),
                      MAX(a->memory_bytes, b->memory_bytes), MAX(a->descriptors, b->descriptors),
                      MAX(a->descriptor_limit, b->descriptor_limit)};
}

void worker_stats_add_health(worker_stats_t *self, const char *worker, const health_t *health)
{
    worker_row_t *row = find(self, worker);
    row->health = *health;
    row->peak = highest(&row->peak, health);
    row->readings++;
    row->busy_seconds += health_is_overloaded(health);
    self->worst = self->worst_is_taken ? *health : highest(&self->worst, health);
    self->worst_is_taken = false;
}

health_t worker_stats_take_worst_health(worker_stats_t *self)
{
    self->worst_is_taken = true;
    return self->worst;
}

static int64_t inflated_seconds(const worker_row_t *row)
{
    return row->inflated_seconds + is_inflated(row->latest);
}

static bool inflates_latency(const worker_row_t *row)
{
    return row->whole.inflated >= LEAST_INFLATED &&
           (inflated_seconds(row) >= SATURATED_SECONDS || is_inflated(row->whole));
}

static bool was_busy(const worker_row_t *row)
{
    return row->busy_seconds >= SATURATED_SECONDS ||
           (row->busy_seconds > 0 && row->peak.loop_lag >= STALLED_LOOP_LAG);
}

static bool was_merely_busy(const worker_row_t *row)
{
    return was_busy(row) && !inflates_latency(row);
}

static json_t *health_json(int64_t readings, const health_t *health)
{
    if (readings == 0)
        return json_null();
    json_t *json = json_object();
    value_set_number(json, "cpu_percent", health->cpu_percent);
    value_set(json, "loop_lag_ms", value_milliseconds(health->loop_lag));
    value_set(json, "memory_bytes", json_integer(health->memory_bytes));
    value_set(json, "descriptors", json_integer(health->descriptors));
    value_set(json, "descriptor_limit", json_integer(health->descriptor_limit));
    return json;
}

static bool is_saturated(const worker_row_t *row)
{
    return was_busy(row) || inflates_latency(row);
}

static int64_t saturated_seconds(const worker_row_t *row)
{
    return MAX(row->busy_seconds, inflates_latency(row) ? inflated_seconds(row) : 0);
}

json_t *worker_stats_json(const worker_stats_t *self, bool brief)
{
    json_t *workers = json_array();
    for (size_t i = 0; i < name_table_count(self->rows); i++) {
        const worker_row_t *row = name_table_at(self->rows, i);
        g_autofree char *host = node_id_host(row->key.texts[0].data);
        json_t *json = json_object();
        value_set(json, "id", json_string(row->key.texts[0].data));
        value_set(json, "host", json_string(host));
        value_set(json, "state", json_string(row->state ? row->state : "running"));
        value_set_count(json, "requests", row->latency.count);
        value_set_count(json, "failures", row->failures);
        if (!brief) {
            value_set(json, "latency_ms", value_latency(&row->latency, brief));
            value_set(json, "generator_delay_ms", value_latency(&row->delay, brief));
        }
        value_set(json, "health", health_json(row->readings, &row->health));
        value_set(json, "peak_health", health_json(row->readings, &row->peak));
        value_set(json, "saturated", json_boolean(is_saturated(row)));
        value_set(json, "saturated_s", json_integer(saturated_seconds(row)));
        value_set(json, "inflates_latency", json_boolean(inflates_latency(row)));
        json_array_append_new(workers, json);
    }
    return workers;
}

typedef struct {
    histogram_t latency, delay;
    uint64_t workers, lost, failures;
    health_t peak;
    int64_t readings, saturated_seconds;
    bool saturated;
} host_row_t;

static void host_row_free(void *pointer)
{
    host_row_t *host = pointer;
    histogram_clear(&host->latency);
    histogram_clear(&host->delay);
    g_free(host);
}

static void host_row_add(host_row_t *host, const worker_row_t *row)
{
    histogram_merge(&host->latency, &row->latency);
    histogram_merge(&host->delay, &row->delay);
    host->workers++;
    host->lost += g_strcmp0(row->state, "lost") == 0;
    host->failures += row->failures;
    host->peak = highest(&host->peak, &row->peak);
    host->readings += row->readings;
    host->saturated |= is_saturated(row);
    host->saturated_seconds = MAX(host->saturated_seconds, saturated_seconds(row));
}

static gboolean append_host(void *name, void *pointer, void *hosts)
{
    const host_row_t *host = pointer;
    json_t *json = json_object();
    value_set(json, "name", json_string(name));
    value_set_count(json, "workers", host->workers);
    value_set_count(json, "lost", host->lost);
    value_set_count(json, "requests", host->latency.count);
    value_set_count(json, "failures", host->failures);
    value_set(json, "latency_ms", value_latency(&host->latency, true));
    value_set(json, "generator_delay_ms", value_latency(&host->delay, true));
    value_set(json, "peak_health", health_json(host->readings, &host->peak));
    value_set(json, "saturated", json_boolean(host->saturated));
    value_set(json, "saturated_s", json_integer(host->saturated_seconds));
    json_array_append_new(hosts, json);
    return FALSE;
}

json_t *worker_stats_hosts_json(const worker_stats_t *self)
{
    g_autoptr(GTree) by_name = g_tree_new_full(node_id_compare_hosts, NULL, g_free, host_row_free);
    for (size_t i = 0; i < name_table_count(self->rows); i++) {
        const worker_row_t *row = name_table_at(self->rows, i);
        g_autofree char *name = node_id_host(row->key.texts[0].data);
        host_row_t *host = g_tree_lookup(by_name, name);
        if (!host)
            g_tree_insert(by_name, g_steal_pointer(&name), host = g_new0(host_row_t, 1));
        host_row_add(host, row);
    }
    json_t *hosts = json_array();
    g_tree_foreach(by_name, append_host, hosts);
    slow_hosts_mark(hosts);
    return hosts;
}

static bool lacks_descriptors(const worker_row_t *row)
{
    const health_t *peak = &row->peak;
    return peak->descriptor_limit > 0 &&
           (double)peak->descriptors >= SCARCE_DESCRIPTORS * (double)peak->descriptor_limit;
}

/* Names the workers of which `test` is true, and finds their highest readings. NULL if none. */
static char *name_those(const worker_stats_t *self, bool (*test)(const worker_row_t *),
                        health_t *peak)
{
    const char *first = NULL;
    size_t count = 0;
    *peak = (health_t){0};
    for (size_t i = 0; i < name_table_count(self->rows); i++) {
        const worker_row_t *row = name_table_at(self->rows, i);
        if (test(row)) {
            first = count++ == 0 ? row->key.texts[0].data : first;
            *peak = highest(peak, &row->peak);
        }
    }
    if (count > 1)
        return g_strdup_printf("%zu of %zu workers", count, name_table_count(self->rows));
    return first ? g_strdup_printf("worker %s", first) : NULL;
}

void worker_stats_warn(const worker_stats_t *self, json_t *warnings)
{
    health_t peak;
    g_autofree char *inflating = name_those(self, inflates_latency, &peak);
    if (inflating)
        json_array_append_new(
            warnings,
            json_sprintf("the generator was saturated: %s came late to handshakes or replies that "
                         "had no timestamp, so the latencies are partly its own; add workers or "
                         "lower the load",
                         inflating));
    g_autofree char *saturated = name_those(self, was_merely_busy, &peak);
    if (saturated)
        json_array_append_new(
            warnings,
            json_sprintf("the generator was saturated: %s reached %.0f%% CPU and %s ms of loop "
                         "lag, so it may have sent less or later than planned; add workers or "
                         "lower the load",
                         saturated, peak.cpu_percent,
                         format_number((double)peak.loop_lag / MILLISECOND).text));
    g_autofree char *lacking = name_those(self, lacks_descriptors, &peak);
    if (lacking)
        json_array_append_new(warnings, json_sprintf("%s came close to the descriptor limit, with "
                                                     "%s open; raise it with ulimit -n",
                                                     lacking, units_count(peak.descriptors).text));
    if (self->stale_samples > 0)
        json_array_append_new(
            warnings,
            json_sprintf("--samples lacks %s of the failures, since their checks came after "
                         "their lines were written",
                         units_count((int64_t)MIN(self->stale_samples, INT64_MAX)).text));
}
