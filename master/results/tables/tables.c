#include "master/results/tables/tables.h"

#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "master/results/tables/gauges.h"
#include "master/results/tables/streams.h"
#include "master/results/totals.h"
#include "master/summary/values.h"

enum { MAX_HISTORIES = 50, METRIC_KINDS = 3 };

typedef struct {
    name_table_key_t key; /* name, method */
    row_t row;
    series_t *series;
} request_entry_t;

typedef struct {
    uint64_t completed, interrupted, dropped, failed;
    histogram_t lateness;
} iterations_t;

typedef struct {
    row_t row;
    iterations_t iterations;
    series_t *series;
} group_entry_t;

typedef struct {
    uint64_t passed, failed, skipped;
    histogram_t durations;
    series_t *series; /* NULL until it has run */
} step_entry_t;

typedef struct {
    name_table_key_t key;
    totals_t totals;
    series_t *series; /* NULL for a counter */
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
    series_store_t *store;
    series_t *total;
    size_t histories_left;
};

static void request_clear(void *pointer)
{
    request_entry_t *request = pointer;
    row_clear(&request->row);
}

static void metric_clear(void *metric)
{
    totals_clear(&((metric_t *)metric)->totals);
}

tables_t *tables_new(const plan_t *plan, series_store_t *store, size_t max_names, bool row_history)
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
                       .store = store,
                       .total = series_store_open(store, SERIES_OF_TIMES, SCOPE_REQUEST, NULL),
                       .histories_left = row_history ? MAX_HISTORIES : 0};
    self->total->priority = SERIES_TOTAL;
    for (size_t i = 0; i < plan->group_count; i++)
        self->groups[i].series =
            series_store_open(store, SERIES_OF_GROUP, SCOPE_GROUP,
                              &(name_table_key_t){0, {view_of(plan->groups[i].name)}});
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

static void add_to_series(tables_t *self, request_entry_t *request, const delta_request_t *record,
                          int64_t second)
{
    if (!request->series) {
        request->series =
            series_store_open(self->store, SERIES_OF_REQUESTS, SCOPE_REQUEST, &request->key);
        if (self->histories_left > 0) {
            self->histories_left--;
            request->series->priority = SERIES_FULL_HISTORY;
        }
    }
    series_add_request(request->series, record, second);
    series_add_request(self->groups[record->group].series, record, second);
    series_add_request(self->total, record, second);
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
        add_to_series(self, request, record, second);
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

static void add_step(tables_t *self, const delta_step_t *record, int64_t second)
{
    step_entry_t *step = &self->steps[record->class_index][record->step];
    step->passed += record->passed;
    step->failed += record->failed;
    step->skipped += record->skipped;
    histogram_add(&step->durations, &record->durations);
    if (!step->series) {
        const char *name = self->plan->classes[record->class_index].steps[record->step].name;
        step->series = series_store_open(self->store, SERIES_OF_TIMES, SCOPE_STEP,
                                         &(name_table_key_t){0, {view_of(name)}});
    }
    series_add_times(step->series, &record->durations, record->failed, second);
}

static void add_metric(tables_t *self, delta_section_t kind, const delta_metric_t *record,
                       int64_t second)
{
    name_table_t *table = self->metrics[kind - DELTA_TRANSACTIONS];
    metric_t *metric = name_table_get(table, &(name_table_key_t){0, {record->name}});
    totals_add_metric(&metric->totals, record);
    if (kind == DELTA_COUNTERS)
        return;
    if (!metric->series)
        metric->series = series_store_open(
            self->store, kind == DELTA_TRANSACTIONS ? SERIES_OF_REQUESTS : SERIES_OF_TIMES,
            SCOPE_METRIC, &metric->key);
    series_add_times(metric->series, &record->durations, record->failures, second);
}

void tables_add(tables_t *self, delta_t *delta, const results_delta_t *origin)
{
    add_requests(self, delta, origin->second);
    stream_table_add(self->streams, self->store, delta, origin);
    gauge_table_add(self->gauges, delta, origin->second);
    for (size_t i = 0; i < delta_count(delta, DELTA_WAITING); i++)
        add_waiting(self, delta_at(delta, DELTA_WAITING, i), origin->second);
    for (size_t i = 0; i < delta_count(delta, DELTA_GROUPS); i++)
        add_group(self, delta_at(delta, DELTA_GROUPS, i));
    for (size_t i = 0; i < delta_count(delta, DELTA_CHECKS); i++)
        add_check(self, delta_at(delta, DELTA_CHECKS, i));
    for (size_t i = 0; i < delta_count(delta, DELTA_STEPS); i++)
        add_step(self, delta_at(delta, DELTA_STEPS, i), origin->second);
    for (delta_section_t section = DELTA_TRANSACTIONS; section <= DELTA_COUNTERS; section++)
        for (size_t i = 0; i < delta_count(delta, section); i++)
            add_metric(self, section, delta_at(delta, section, i), origin->second);
}

static json_t *request_json(const request_entry_t *request, const summary_range_t *range)
{
    const view_t *texts = request->key.texts;
    json_t *row = row_json(&request->row, texts[1].data, texts[0].data, range);
    details_add_series(range->details, row, request->series);
    return row;
}

json_t *tables_gauges_json(const tables_t *self, const summary_range_t *range)
{
    return gauge_table_json(self->gauges, range);
}

json_t *tables_request_json(const tables_t *self, const char *method, const char *name,
                            const summary_range_t *range)
{
    const request_entry_t *request =
        name_table_find(self->requests, &(name_table_key_t){0, {view_of(name), view_of(method)}});
    return request ? request_json(request, range) : NULL;
}

static json_t *requests_json(const tables_t *self, const summary_range_t *range)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(self->requests, name_table_compare_texts);
    json_t *rows = json_array();
    for (size_t i = 0; i < sorted->len; i++)
        json_array_append_new(rows, request_json(sorted->pdata[i], range));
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
    details_add_series(range->details, json_object_get(summary, "total"), self->total);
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
        details_add_series(range->details, row, self->groups[i].series);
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

static json_t *steps_json(const tables_t *self, const summary_range_t *range)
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
            value_set(row, "latency_ms", value_latency(&step->durations, range->brief));
            details_add_series(range->details, row, step->series);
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
    details_add_series(range->details, json, metric->series);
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
    value_set(summary, "steps", steps_json(self, range));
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
