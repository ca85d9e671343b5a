#include "master/results/tables.h"

#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "master/results/tables/gauges.h"
#include "master/results/tables/streams.h"
#include "master/summary/values.h"

enum { MAX_HISTORIES = 50, HISTORY_POINTS = 360, METRIC_KINDS = 3 };

typedef struct {
    name_table_key_t key; /* name, method */
    row_t row;
    timeline_t *history; /* may be NULL */
} request_entry_t;

typedef struct {
    uint64_t completed, interrupted, dropped, failed;
    histogram_t lateness;
} iterations_t;

typedef struct {
    row_t row;
    iterations_t iterations;
} group_entry_t;

typedef struct {
    uint64_t passed, failed, skipped;
    histogram_t durations;
} step_entry_t;

typedef struct {
    name_table_key_t key;
    totals_t totals;
} metric_t;

typedef struct {
    name_table_key_t key;
    uint64_t passed, failed;
} check_entry_t;

struct tables {
    const plan_t *plan;
    name_table_t *requests, *streams, *checks, *gauges;
    name_table_t *metrics[METRIC_KINDS]; /* in the order of their sections */
    group_entry_t *groups;
    step_entry_t **steps; /* by class, then by step */
    GPtrArray *histories; /* of timeline_t, or NULL if requests get none */
};

static void request_clear(void *pointer)
{
    request_entry_t *request = pointer;
    row_clear(&request->row);
    timeline_destroy(&request->history);
}

static void metric_clear(void *metric)
{
    totals_clear(&((metric_t *)metric)->totals);
}

tables_t *tables_new(const plan_t *plan, size_t max_names, bool row_history)
{
    static const name_table_type_t request_type = {
        sizeof(request_entry_t), request_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    static const name_table_type_t metric_type = {
        sizeof(metric_t), metric_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    static const name_table_type_t check_type = {
        sizeof(check_entry_t), NULL, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    tables_t *self = g_new(tables_t, 1);
    *self = (tables_t){.plan = plan,
                       .requests = name_table_new(&request_type, max_names),
                       .checks = name_table_new(&check_type, max_names),
                       .streams = stream_table_new(plan, max_names),
                       .gauges = gauge_table_new(plan, max_names),
                       .groups = g_new0(group_entry_t, plan->group_count),
                       .steps = g_new(step_entry_t *, plan->class_count),
                       .histories = row_history ? g_ptr_array_new() : NULL};
    plan_spare_names(plan, SCOPE_REQUEST, self->requests);
    plan_spare_names(plan, SCOPE_CHECK, self->checks);
    for (size_t i = 0; i < METRIC_KINDS; i++) {
        self->metrics[i] = name_table_new(&metric_type, max_names);
        plan_spare_names(plan, SCOPE_METRIC, self->metrics[i]);
    }
    for (size_t i = 0; i < plan->class_count; i++)
        self->steps[i] = g_new0(step_entry_t, plan->classes[i].step_count);
    return self;
}

void tables_destroy(tables_t **self_pointer)
{
    tables_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    name_table_destroy(&self->requests);
    name_table_destroy(&self->streams);
    name_table_destroy(&self->checks);
    name_table_destroy(&self->gauges);
    for (size_t i = 0; i < METRIC_KINDS; i++)
        name_table_destroy(&self->metrics[i]);
    for (size_t i = 0; i < self->plan->group_count; i++) {
        row_clear(&self->groups[i].row);
        histogram_clear(&self->groups[i].iterations.lateness);
    }
    for (size_t i = 0; i < self->plan->class_count; i++) {
        for (size_t step = 0; step < self->plan->classes[i].step_count; step++)
            histogram_clear(&self->steps[i][step].durations);
        g_free(self->steps[i]);
    }
    g_clear_pointer(&self->histories, g_ptr_array_unref);
    g_free(self->groups);
    g_free(self->steps);
    g_free(self);
}

bool tables_check(const tables_t *self, const delta_t *delta, GError **error)
{
    static const struct {
        delta_section_t section;
        size_t offset; /* of a record's group */
        const char *key;
    } grouped[] = {
        {DELTA_REQUESTS, offsetof(delta_request_t, group), "requests"},
        {DELTA_WAITING, offsetof(delta_waiting_t, group), "waiting"},
        {DELTA_USERS, offsetof(delta_users_t, group), "users"},
        {DELTA_STREAMS, offsetof(delta_stream_t, group), "streams"},
        {DELTA_GROUPS, offsetof(delta_group_t, group), "groups"},
        {DELTA_INCIDENTS, offsetof(delta_incident_t, group), "incidents"},
        {DELTA_SAMPLES, offsetof(delta_sample_t, group), "samples"},
    };
    const plan_t *plan = self->plan;
    for (size_t kind = 0; kind < G_N_ELEMENTS(grouped); kind++)
        for (size_t i = 0; i < delta_count(delta, grouped[kind].section); i++)
            if (G_STRUCT_MEMBER(uint64_t, delta_at(delta, grouped[kind].section, i),
                                grouped[kind].offset) >= plan->group_count)
                return error_set(error, "%s[%zu] is of a group that the plan lacks",
                                 grouped[kind].key, i);
    for (size_t i = 0; i < delta_count(delta, DELTA_STEPS); i++) {
        const delta_step_t *step = delta_at(delta, DELTA_STEPS, i);
        if (step->class_index >= plan->class_count ||
            step->step >= plan->classes[step->class_index].step_count)
            return error_set(error, "steps[%zu] is a step that the plan lacks", i);
    }
    return true;
}

static void add_history(tables_t *self, request_entry_t *request, const delta_request_t *record,
                        int64_t second)
{
    if (!request->history && self->histories && self->histories->len < MAX_HISTORIES) {
        request->history = timeline_new(HISTORY_POINTS, TIMELINE_COARSENS);
        g_ptr_array_add(self->histories, request->history);
    }
    if (!request->history)
        return;
    totals_t totals = {0};
    totals_add_request(&totals, record);
    timeline_add(request->history, second, &totals);
    totals_clear(&totals);
}

static request_entry_t *find_request(tables_t *self, const delta_request_t *record)
{
    return name_table_get(self->requests, &(name_table_key_t){0, {record->name, record->method}});
}

usec_t tables_slowest_success(tables_t *self, const delta_request_t *request)
{
    return find_request(self, request)->row.ok.max;
}

void tables_add_hung(tables_t *self, const delta_request_t *request)
{
    find_request(self, request)->row.hung += request->cut_off.count;
    self->groups[request->group].row.hung += request->cut_off.count;
}

static void add_requests(tables_t *self, delta_t *delta, int64_t second)
{
    g_autofree row_t **rows = g_new(row_t *, delta_count(delta, DELTA_REQUESTS));
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        delta_request_t *record = delta_at(delta, DELTA_REQUESTS, i);
        request_entry_t *request = find_request(self, record);
        rows[i] = &request->row;
        if (!row_add(rows[i], record, second))
            record->failed_late = (packed_histogram_t){0};
        row_add(&self->groups[record->group].row, record, second);
        add_history(self, request, record, second);
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_STATUSES); i++) {
        const delta_status_t *item = delta_at(delta, DELTA_STATUSES, i);
        const delta_request_t *record = delta_at(delta, DELTA_REQUESTS, item->request);
        statuses_add(&rows[item->request]->statuses, (int)item->status, item->count);
        statuses_add(&self->groups[record->group].row.statuses, (int)item->status, item->count);
    }
}

static void add_waiting(tables_t *self, const delta_waiting_t *record, int64_t second)
{
    request_entry_t *request =
        find_request(self, &(delta_request_t){.method = record->method, .name = record->name});
    row_add_waiting(&request->row, record->waiting, second);
    row_add_waiting(&self->groups[record->group].row, record->waiting, second);
}

uint64_t tables_waiting(const tables_t *self, int64_t second)
{
    uint64_t count = 0;
    for (size_t i = 0; i < self->plan->group_count; i++)
        count += row_waiting(&self->groups[i].row, second).count;
    return count;
}

static void add_group(tables_t *self, const delta_group_t *record)
{
    iterations_t *iterations = &self->groups[record->group].iterations;
    iterations->completed += record->completed;
    iterations->interrupted += record->interrupted;
    iterations->dropped += record->dropped;
    iterations->failed += record->failed;
    histogram_add(&iterations->lateness, &record->lateness);
}

static void add_check(tables_t *self, const delta_check_t *record)
{
    check_entry_t *check = name_table_get(self->checks, &(name_table_key_t){0, {record->label}});
    check->passed += record->passed;
    check->failed += record->failed;
}

static void add_step(tables_t *self, const delta_step_t *record)
{
    step_entry_t *step = &self->steps[record->class_index][record->step];
    step->passed += record->passed;
    step->failed += record->failed;
    step->skipped += record->skipped;
    histogram_add(&step->durations, &record->durations);
}

static void add_metric(name_table_t *table, const delta_metric_t *record)
{
    metric_t *metric = name_table_get(table, &(name_table_key_t){0, {record->name}});
    totals_add_metric(&metric->totals, record);
}

void tables_add(tables_t *self, delta_t *delta, const results_delta_t *origin)
{
    add_requests(self, delta, origin->second);
    stream_table_add(self->streams, delta, origin);
    gauge_table_add(self->gauges, delta, origin->second);
    for (size_t i = 0; i < delta_count(delta, DELTA_WAITING); i++)
        add_waiting(self, delta_at(delta, DELTA_WAITING, i), origin->second);
    for (size_t i = 0; i < delta_count(delta, DELTA_GROUPS); i++)
        add_group(self, delta_at(delta, DELTA_GROUPS, i));
    for (size_t i = 0; i < delta_count(delta, DELTA_CHECKS); i++)
        add_check(self, delta_at(delta, DELTA_CHECKS, i));
    for (size_t i = 0; i < delta_count(delta, DELTA_STEPS); i++)
        add_step(self, delta_at(delta, DELTA_STEPS, i));
    for (delta_section_t section = DELTA_TRANSACTIONS; section <= DELTA_COUNTERS; section++)
        for (size_t i = 0; i < delta_count(delta, section); i++)
            add_metric(self->metrics[section - DELTA_TRANSACTIONS], delta_at(delta, section, i));
}

void tables_settle(tables_t *self, const settled_second_t *settled)
{
    for (size_t i = 0; self->histories && i < self->histories->len; i++)
        timeline_settle(self->histories->pdata[i], settled);
}

void tables_end(tables_t *self, usec_t at)
{
    for (size_t i = 0; self->histories && i < self->histories->len; i++)
        timeline_end(self->histories->pdata[i], at);
}

static json_t *requests_json(const tables_t *self, const summary_range_t *range)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(self->requests, name_table_compare_texts);
    json_t *rows = json_array();
    for (size_t i = 0; i < sorted->len; i++) {
        const request_entry_t *request = sorted->pdata[i];
        const view_t *texts = request->key.texts;
        json_t *row = row_json(&request->row, texts[1].data, texts[0].data, range);
        if (request->history && !range->brief)
            value_set(row, "series", timeline_json(request->history, false));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *iterations_json(const iterations_t *iterations, bool brief)
{
    json_t *json = json_object();
    value_set_count(json, "completed", iterations->completed);
    value_set_count(json, "failed", iterations->failed);
    value_set_count(json, "interrupted", iterations->interrupted);
    value_set_count(json, "dropped", iterations->dropped);
    value_set(json, "lateness_ms", value_latency(&iterations->lateness, brief));
    return json;
}

static void describe_totals(const tables_t *self, json_t *summary, const summary_range_t *range)
{
    group_entry_t total = {0};
    for (size_t i = 0; i < self->plan->group_count; i++) {
        const group_entry_t *group = &self->groups[i];
        row_merge(&total.row, &group->row);
        total.iterations.completed += group->iterations.completed;
        total.iterations.interrupted += group->iterations.interrupted;
        total.iterations.dropped += group->iterations.dropped;
        total.iterations.failed += group->iterations.failed;
        histogram_merge(&total.iterations.lateness, &group->iterations.lateness);
    }
    value_set(summary, "iterations", iterations_json(&total.iterations, range->brief));
    value_set(summary, "total", row_json(&total.row, "", "Total", range));
    row_clear(&total.row);
    histogram_clear(&total.iterations.lateness);
}

static json_t *groups_json(const tables_t *self, const summary_range_t *range)
{
    static const char *const phases[] = {
        [PHASE_SETUP] = "setup", [PHASE_MAIN] = "main", [PHASE_TEARDOWN] = "teardown"};
    json_t *rows = json_array();
    for (size_t i = 0; i < self->plan->group_count; i++) {
        const plan_group_t *planned = &self->plan->groups[i];
        g_autofree char *name = label_new(view_of(planned->name));
        json_t *row = row_json(&self->groups[i].row, "", name, range);
        value_set(row, "phase", json_string(phases[planned->phase]));
        value_set(row, "open_model", json_boolean(planned->open));
        value_set(row, "iterations", iterations_json(&self->groups[i].iterations, range->brief));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *checks_json(const tables_t *self)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(self->checks, name_table_compare_texts);
    json_t *rows = json_array();
    for (size_t i = 0; i < sorted->len; i++) {
        const check_entry_t *check = sorted->pdata[i];
        json_t *row = json_pack("{ss}", "label", check->key.texts[0].data);
        value_set_count(row, "passed", check->passed);
        value_set_count(row, "failed", check->failed);
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *steps_json(const tables_t *self, bool brief)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < self->plan->class_count; i++) {
        const plan_class_t *class = &self->plan->classes[i];
        for (size_t place = 0; place < class->step_count; place++) {
            size_t index = class->step_order ? class->step_order[place] : place;
            const step_entry_t *step = &self->steps[i][index];
            json_t *row = json_object();
            value_set(row, "class", value_text_or_null(class->name));
            value_set(row, "name", value_text_or_null(class->steps[index].name));
            value_set_count(row, "passed", step->passed);
            value_set_count(row, "failed", step->failed);
            value_set_count(row, "skipped", step->skipped);
            value_set(row, "latency_ms", value_latency(&step->durations, brief));
            json_array_append_new(rows, row);
        }
    }
    return rows;
}

static json_t *metric_json(const metric_t *metric, delta_section_t kind,
                           const summary_range_t *range)
{
    const totals_t *totals = &metric->totals;
    json_t *json = json_pack("{ss}", "name", metric->key.texts[0].data);
    if (kind == DELTA_COUNTERS) {
        value_set_number(json, "total", totals->counts.amount);
        value_set(json, "per_s", value_rate(totals->counts.amount, range->duration));
        return json;
    }
    value_set_count(json, "count", totals->latency.count);
    if (kind == DELTA_TRANSACTIONS) {
        value_set_count(json, "failures", totals->counts.failures);
        value_set(json, "rps", value_rate((double)totals->latency.count, range->duration));
    }
    value_set(json, "latency_ms", value_latency(&totals->latency, range->brief));
    return json;
}

static json_t *metrics_json(const tables_t *self, delta_section_t kind,
                            const summary_range_t *range)
{
    g_autoptr(GPtrArray) sorted =
        name_table_sorted(self->metrics[kind - DELTA_TRANSACTIONS], name_table_compare_texts);
    json_t *rows = json_array();
    for (size_t i = 0; i < sorted->len; i++)
        json_array_append_new(rows, metric_json(sorted->pdata[i], kind, range));
    return rows;
}

void tables_describe(const tables_t *self, json_t *summary, const summary_range_t *range)
{
    describe_totals(self, summary, range);
    value_set(summary, "requests", requests_json(self, range));
    value_set(summary, "streams", stream_table_json(self->streams, range));
    value_set(summary, "groups", groups_json(self, range));
    value_set(summary, "checks", checks_json(self));
    value_set(summary, "steps", steps_json(self, range->brief));
    value_set(summary, "transactions", metrics_json(self, DELTA_TRANSACTIONS, range));
    value_set(summary, "timers", metrics_json(self, DELTA_TIMERS, range));
    value_set(summary, "counters", metrics_json(self, DELTA_COUNTERS, range));
    value_set(summary, "gauges", gauge_table_json(self->gauges, range));
}

bool tables_overflowed(const tables_t *self)
{
    return name_table_overflowed(self->requests);
}

bool tables_have_excess(const tables_t *self)
{
    return name_table_has_excess(self->requests) || name_table_has_excess(self->streams);
}
