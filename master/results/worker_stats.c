#include "master/results/worker_stats.h"

#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "master/summary/format.h"
#include "master/summary/values.h"

enum { MAX_WORKERS = 10000, SATURATED_SECONDS = 2 };

#define STALLED_LOOP_LAG SECOND
#define SCARCE_DESCRIPTORS 0.9

typedef struct {
    name_table_key_t key;
    char *state;
    histogram_t latency;
    uint64_t failures;
    health_t health, peak;
    int64_t readings, busy_seconds;
} worker_row_t;

struct worker_stats {
    name_table_t *rows;
    health_t worst;
    bool worst_is_taken;
};

static void worker_row_clear(void *pointer)
{
    worker_row_t *row = pointer;
    g_free(row->state);
    histogram_clear(&row->latency);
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
        row->failures = 0;
        row->busy_seconds = 0;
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

static bool is_saturated(const worker_row_t *row)
{
    return row->busy_seconds >= SATURATED_SECONDS ||
           (row->busy_seconds > 0 && row->peak.loop_lag >= STALLED_LOOP_LAG);
}

static json_t *health_json(const worker_row_t *row, const health_t *health)
{
    if (row->readings == 0)
        return json_null();
    json_t *json = json_object();
    value_set_number(json, "cpu_percent", health->cpu_percent);
    value_set(json, "loop_lag_ms", value_milliseconds(health->loop_lag));
    value_set(json, "memory_bytes", json_integer(health->memory_bytes));
    value_set(json, "descriptors", json_integer(health->descriptors));
    value_set(json, "descriptor_limit", json_integer(health->descriptor_limit));
    return json;
}

json_t *worker_stats_json(const worker_stats_t *self, bool brief)
{
    json_t *workers = json_array();
    for (size_t i = 0; i < name_table_count(self->rows); i++) {
        const worker_row_t *row = name_table_at(self->rows, i);
        json_t *json = json_object();
        value_set(json, "id", json_string(row->key.texts[0].data));
        value_set(json, "state", json_string(row->state ? row->state : "running"));
        value_set_count(json, "requests", row->latency.count);
        value_set_count(json, "failures", row->failures);
        if (!brief)
            value_set(json, "latency_ms", value_latency(&row->latency, brief));
        value_set(json, "health", health_json(row, &row->health));
        value_set(json, "peak_health", health_json(row, &row->peak));
        value_set(json, "saturated", json_boolean(is_saturated(row)));
        value_set(json, "saturated_s", json_integer(row->busy_seconds));
        json_array_append_new(workers, json);
    }
    return workers;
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
    g_autofree char *saturated = name_those(self, is_saturated, &peak);
    if (saturated)
        json_array_append_new(
            warnings,
            json_sprintf("the generator was saturated: %s reached %.0f%% CPU and %s ms of loop "
                         "lag, so the latencies are partly its own; add workers or lower the load",
                         saturated, peak.cpu_percent,
                         format_number((double)peak.loop_lag / MILLISECOND).text));
    g_autofree char *lacking = name_those(self, lacks_descriptors, &peak);
    if (lacking)
        json_array_append_new(warnings, json_sprintf("%s came close to the descriptor limit, with "
                                                     "%s open; raise it with ulimit -n",
                                                     lacking, units_count(peak.descriptors).text));
}
