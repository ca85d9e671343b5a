#include "master/results/tables/tables_internal.h"

#include "master/results/tables/gauges.h"
#include "master/results/tables/streams.h"

enum { MAX_HISTORIES = 50 };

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
}

void tables_add_sum(tables_t *self, const delta_request_t *sum, int64_t second)
{
    row_add(&self->groups[sum->group].row, sum, second);
    series_add_request(self->groups[sum->group].series, sum, second);
    series_add_request(self->total, sum, second);
}

static request_entry_t *find_request(tables_t *self, const delta_request_t *record)
{
    return name_table_get(self->requests, &(name_table_key_t){0, {record->name, record->method}});
}

usec_t tables_slowest_success(tables_t *self, const delta_request_t *request)
{
    return find_request(self, request)->row.ok.max;
}

static usec_t percentile_or_zero(const histogram_t *times, double percentile)
{
    usec_t value = 0;
    if (times->count > 0)
        histogram_percentiles(times, &percentile, 1, &value);
    return value;
}

usec_t tables_usual_wait(tables_t *self, const delta_request_t *request)
{
    const row_t *row = &find_request(self, request)->row;
    return percentile_or_zero(&row->ok, 99) +
           (row->ok.count > row->failed.count ? percentile_or_zero(&row->scheduled, 50) : 0);
}

usec_t tables_message_wait(tables_t *self, view_t protocol, view_t name, double percentile)
{
    const histogram_t *times = stream_table_times(self->streams, protocol, name);
    usec_t first = percentile_or_zero(&times[STREAM_FIRST_MESSAGE], percentile);
    usec_t gap = percentile_or_zero(&times[STREAM_GAP], percentile);
    return MAX(first, gap);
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

bool tables_overflowed(const tables_t *self)
{
    return name_table_overflowed(self->requests);
}

bool tables_have_excess(const tables_t *self)
{
    return name_table_has_excess(self->requests) || name_table_has_excess(self->streams);
}
