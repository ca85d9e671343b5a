#include "master/results/worker_stats.h"

#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "master/summary/format.h"
#include "master/summary/values.h"

enum { MOST_WORKERS = 10000, BUSY_CPU_PERCENT = 90, SATURATED_SECONDS = 2 };

#define BUSY_LOOP_LAG (100 * MILLISECOND)
#define STALLED_LOOP_LAG SECOND
#define SCARCE_DESCRIPTORS 0.9

typedef struct {
    catalog_key_t key;
    char *state;
    histogram_t latency;
    uint64_t failures;
    health_t health, peak;
    int64_t readings, busy_seconds;
} member_t;

struct roster {
    catalog_t *members;
    health_t worst;
    bool worst_is_taken;
};

static void member_clear(void *pointer)
{
    member_t *member = pointer;
    g_free(member->state);
    histogram_clear(&member->latency);
}

roster_t *roster_new(void)
{
    static const catalog_type_t type = {
        sizeof(member_t), member_clear, {0, {CATALOG_TEXT(CATALOG_OTHER)}}};
    roster_t *self = g_new0(roster_t, 1);
    self->members = catalog_new(&type, MOST_WORKERS);
    return self;
}

void roster_destroy(roster_t **self)
{
    if (*self)
        catalog_destroy(&(*self)->members);
    g_clear_pointer(self, g_free);
}

void roster_reset(roster_t *self)
{
    for (size_t i = 0; i < catalog_count(self->members); i++) {
        member_t *member = catalog_at(self->members, i);
        histogram_clear(&member->latency);
        member->failures = 0;
        member->busy_seconds = 0;
        member->peak = member->health;
    }
}

static member_t *find(roster_t *self, const char *worker)
{
    return catalog_get(self->members, &(catalog_key_t){0, {view_of(worker)}});
}

void roster_set_state(roster_t *self, const char *worker, const char *state)
{
    member_t *member = find(self, worker);
    g_free(member->state);
    member->state = label_new(view_of(state));
}

void roster_add_tally(roster_t *self, const char *worker, const tally_t *tally)
{
    member_t *member = find(self, worker);
    histogram_merge(&member->latency, &tally->latency);
    member->failures += tally->counts.failures;
}

static health_t highest(const health_t *a, const health_t *b)
{
    return (health_t){MAX(a->cpu_percent, b->cpu_percent), MAX(a->loop_lag, b->loop_lag),
                      MAX(a->memory_bytes, b->memory_bytes), MAX(a->descriptors, b->descriptors),
                      MAX(a->descriptor_limit, b->descriptor_limit)};
}

void roster_add_health(roster_t *self, const char *worker, const health_t *health)
{
    member_t *member = find(self, worker);
    member->health = *health;
    member->peak = highest(&member->peak, health);
    member->readings++;
    member->busy_seconds +=
        health->cpu_percent >= BUSY_CPU_PERCENT || health->loop_lag >= BUSY_LOOP_LAG;
    self->worst = self->worst_is_taken ? *health : highest(&self->worst, health);
    self->worst_is_taken = false;
}

health_t roster_take_worst_health(roster_t *self)
{
    self->worst_is_taken = true;
    return self->worst;
}

static bool is_saturated(const member_t *member)
{
    return member->busy_seconds >= SATURATED_SECONDS ||
           (member->busy_seconds > 0 && member->peak.loop_lag >= STALLED_LOOP_LAG);
}

static json_t *health_json(const member_t *member, const health_t *health)
{
    if (member->readings == 0)
        return json_null();
    json_t *json = json_object();
    value_set_number(json, "cpu_percent", health->cpu_percent);
    value_set(json, "loop_lag_ms", value_milliseconds(health->loop_lag));
    value_set(json, "memory_bytes", json_integer(health->memory_bytes));
    value_set(json, "descriptors", json_integer(health->descriptors));
    value_set(json, "descriptor_limit", json_integer(health->descriptor_limit));
    return json;
}

json_t *roster_json(const roster_t *self, bool brief)
{
    json_t *workers = json_array();
    for (size_t i = 0; i < catalog_count(self->members); i++) {
        const member_t *member = catalog_at(self->members, i);
        json_t *json = json_object();
        value_set(json, "id", json_string(member->key.texts[0].data));
        value_set(json, "state", json_string(member->state ? member->state : "running"));
        value_set_count(json, "requests", member->latency.count);
        value_set_count(json, "failures", member->failures);
        if (!brief)
            value_set(json, "latency_ms", value_latency(&member->latency, brief));
        value_set(json, "health", health_json(member, &member->health));
        value_set(json, "peak_health", health_json(member, &member->peak));
        value_set(json, "saturated", json_boolean(is_saturated(member)));
        value_set(json, "saturated_s", json_integer(member->busy_seconds));
        json_array_append_new(workers, json);
    }
    return workers;
}

static bool lacks_descriptors(const member_t *member)
{
    const health_t *peak = &member->peak;
    return peak->descriptor_limit > 0 &&
           (double)peak->descriptors >= SCARCE_DESCRIPTORS * (double)peak->descriptor_limit;
}

/* Names the workers of which `test` is true, and finds their highest readings. NULL if none. */
static char *name_those(const roster_t *self, bool (*test)(const member_t *), health_t *peak)
{
    const char *first = NULL;
    size_t count = 0;
    *peak = (health_t){0};
    for (size_t i = 0; i < catalog_count(self->members); i++) {
        const member_t *member = catalog_at(self->members, i);
        if (test(member)) {
            first = count++ == 0 ? member->key.texts[0].data : first;
            *peak = highest(peak, &member->peak);
        }
    }
    if (count > 1)
        return g_strdup_printf("%zu of %zu workers", count, catalog_count(self->members));
    return first ? g_strdup_printf("worker %s", first) : NULL;
}

void roster_warn(const roster_t *self, json_t *warnings)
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
