/* Describes the tables in the summary. */
#include "master/results/tables/tables_internal.h"

#include "common/stats/label.h"
#include "master/results/tables/gauges.h"
#include "master/results/tables/streams.h"
#include "master/summary/values.h"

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
