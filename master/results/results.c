#include "master/results/results.h"

#include "common/base/text.h"
#include "common/stats/name_table.h"
#include "master/results/cut_offs.h"
#include "master/results/errors.h"
#include "master/results/examples.h"
#include "master/results/run_info.h"
#include "master/results/tables.h"
#include "master/results/threshold_check.h"
#include "master/results/worker_stats.h"
#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"
#include "master/verdict/verdict.h"

enum {
    SERIES_POINTS = 720,
    RECENT_SECONDS = 10,
    MAX_OPEN_SECONDS = 3600,
    MAX_EVENTS = 1000,
    MAX_INVALID_REASONS = 20,
};

/* All that the end of the warm-up, or a reset, throws away. */
typedef struct {
    usec_t from;
    tables_t *tables;
    cut_offs_t *cut_offs;
    timeline_t *series, *recent;
    threshold_check_t **checks;
    json_t *examples;
    int64_t planned_users;
} measurement_t;

struct results {
    results_config_t config;
    char *scenario_name, *scenario_hash;
    measurement_t measurement;
    GPtrArray *queries; /* first one for each threshold */
    verdict_t *verdict;
    errors_t *errors;
    worker_stats_t *worker_stats;
    totals_t scratch;
    int64_t settled_seconds;
    results_load_t load; /* the latest */
    usec_t planned_duration, stopping_at, ended_at;
    ending_t stop; /* its reason is NULL until there is one */
    bool out_of_users;
    int64_t *peak;
    json_t *events, *invalid_reasons;
    int64_t unlisted_events, unlisted_reasons;
    usec_t last_event_at;
};

static void begin_measuring(results_t *self, usec_t from)
{
    const plan_t *plan = self->config.plan;
    self->measurement = (measurement_t){
        .from = from,
        .tables =
            tables_new(plan, (size_t)self->config.settings->max_names, self->config.row_history),
        .cut_offs = cut_offs_new(),
        .series = timeline_new(SERIES_POINTS, TIMELINE_COARSENS),
        .recent = timeline_new(RECENT_SECONDS, TIMELINE_FORGETS),
        .checks = g_new0(threshold_check_t *, plan->threshold_count + 1),
        .examples = examples_new(),
    };
    for (size_t i = 0; i < plan->threshold_count; i++)
        self->measurement.checks[i] =
            threshold_check_new(&plan->thresholds[i], self->queries->pdata[i], &self->config, from);
}

static void measurement_clear(measurement_t *self)
{
    tables_destroy(&self->tables);
    cut_offs_destroy(&self->cut_offs);
    timeline_destroy(&self->series);
    timeline_destroy(&self->recent);
    for (threshold_check_t **check = self->checks; *check; check++)
        threshold_check_destroy(check);
    g_free(self->checks);
    json_decref(self->examples);
}

static void free_query(void *pointer)
{
    query_t *query = pointer;
    query_destroy(&query);
}

const query_t *results_query(results_t *self, const filter_t *filter, size_t seconds_kept)
{
    query_t *query = query_new(filter, self->config.plan, seconds_kept);
    g_ptr_array_add(self->queries, query);
    return query;
}

results_t *results_new(const results_config_t *config)
{
    results_t *self = g_new(results_t, 1);
    *self = (results_t){
        .config = *config,
        .scenario_name = g_strdup(config->scenario_name),
        .scenario_hash = g_strdup(config->scenario_hash),
        .queries = g_ptr_array_new_with_free_func(free_query),
        .verdict = verdict_new(config->plan),
        .errors = errors_new((size_t)config->settings->max_names, config->started_utc),
        .worker_stats = worker_stats_new(),
        .load.intended_rate = -1,
        .planned_duration = plan_duration(config->plan),
        .stopping_at = NEVER,
        .ended_at = NEVER,
        .peak = g_new0(int64_t, config->plan->class_count),
        .events = json_array(),
        .invalid_reasons = json_array(),
    };
    self->config.scenario_name = self->scenario_name;
    self->config.scenario_hash = self->scenario_hash;
    for (size_t i = 0; i < config->plan->threshold_count; i++) {
        const threshold_t *threshold = &config->plan->thresholds[i];
        results_query(self, &threshold->filter, threshold_check_seconds_needed(threshold));
    }
    begin_measuring(self, 0);
    return self;
}

void results_destroy(results_t **self_pointer)
{
    results_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    measurement_clear(&self->measurement);
    g_ptr_array_unref(self->queries);
    verdict_destroy(&self->verdict);
    g_free((char *)self->stop.stop.reason);
    errors_destroy(&self->errors);
    worker_stats_destroy(&self->worker_stats);
    totals_clear(&self->scratch);
    json_decref(self->events);
    json_decref(self->invalid_reasons);
    g_free(self->scenario_name);
    g_free(self->scenario_hash);
    g_free(self->peak);
    g_free(self);
}

static int64_t peak_users(const results_t *self)
{
    int64_t users = 0;
    for (size_t i = 0; i < self->config.plan->class_count; i++)
        users += self->peak[i];
    return users;
}

static void add_totals(results_t *self, const delta_t *delta, const results_delta_t *origin)
{
    totals_t *total = &self->scratch;
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++)
        totals_add_request(total, delta_at(delta, DELTA_REQUESTS, i));
    for (size_t i = 0; i < delta_count(delta, DELTA_GROUPS); i++)
        totals_add_group(total, delta_at(delta, DELTA_GROUPS, i));
    worker_stats_add_totals(self->worker_stats, origin->worker, total);
    for (size_t i = 0; i < delta_count(delta, DELTA_WORKER); i++)
        worker_stats_add_delay(self->worker_stats, origin->worker, delta_at(delta, DELTA_WORKER, i),
                               origin->second);
    timeline_add(self->measurement.series, origin->second, total);
    timeline_add(self->measurement.recent, origin->second, total);
    totals_reset(total);
}

static void count_hung(void *context, const delta_request_t *request, int64_t second)
{
    results_t *self = context;
    tables_add_hung(self->measurement.tables, request);
    verdict_add_hung(self->verdict, request);
    for (guint i = 0; i < self->queries->len; i++)
        query_add_hung(self->queries->pdata[i], request, MIN(second, self->settled_seconds - 1));
}

static void judge_cut_offs(results_t *self)
{
    cut_offs_judge(self->measurement.cut_offs, self->measurement.tables,
                   self->ended_at == NEVER ? self->settled_seconds : INT64_MAX, count_hung, self);
}

static void apply(results_t *self, delta_t *delta, results_delta_t origin)
{
    measurement_t *measurement = &self->measurement;
    origin.second = CLAMP(origin.second, 0, self->settled_seconds + MAX_OPEN_SECONDS);
    errors_add(self->errors, delta, &origin);
    verdict_add(self->verdict, delta, origin.measured);
    if (!origin.measured)
        return;
    tables_add(measurement->tables, delta, origin.second);
    add_totals(self, delta, &origin);
    for (guint i = 0; i < self->queries->len; i++)
        query_add(self->queries->pdata[i], delta, origin.second);
    cut_offs_add(measurement->cut_offs, delta, origin.second);
    if (self->ended_at != NEVER)
        judge_cut_offs(self);
    examples_add(measurement->examples, delta, origin.worker, self->config.started_utc);
    if (self->config.samples.take)
        self->config.samples.take(self->config.samples.context, delta, self->config.started_utc);
}

bool results_merge(results_t *self, const results_delta_t *origin, GError **error)
{
    delta_t delta;
    delta_init(&delta);
    bool sound = delta_decode(&delta, origin->delta, error) &&
                 tables_check(self->measurement.tables, &delta, error);
    if (sound)
        apply(self, &delta, *origin);
    delta_clear(&delta);
    return sound;
}

void results_settle(results_t *self, int64_t second, const results_load_t *load)
{
    measurement_t *measurement = &self->measurement;
    if (second < self->settled_seconds || self->ended_at != NEVER)
        return;
    self->settled_seconds = second + 1;
    self->load = *load;
    settled_second_t settled = {second, MAX(second * SECOND, measurement->from), *load,
                                worker_stats_take_worst_health(self->worker_stats)};
    if (second < measurement->from / SECOND)
        return;
    timeline_settle(measurement->series, &settled);
    timeline_settle(measurement->recent, &settled);
    tables_settle(measurement->tables, &settled);
    judge_cut_offs(self);
    for (guint i = 0; i < self->queries->len; i++)
        query_settle(self->queries->pdata[i], &settled);
    usec_t load_end = MIN(self->stopping_at, self->planned_duration);
    for (threshold_check_t **check = measurement->checks; *check; check++)
        threshold_check_settle(*check, &settled, load_end);
}

const char *results_abort_reason(const results_t *self)
{
    for (threshold_check_t **check = self->measurement.checks; *check; check++)
        if (threshold_check_abort_reason(*check))
            return threshold_check_abort_reason(*check);
    return NULL;
}

void results_measure_from(results_t *self, usec_t at)
{
    measurement_clear(&self->measurement);
    begin_measuring(self, at);
    for (guint i = 0; i < self->queries->len; i++)
        query_reset(self->queries->pdata[i]);
    verdict_reset(self->verdict);
    errors_reset(self->errors);
    worker_stats_reset(self->worker_stats);
}

void results_set_stopping(results_t *self, usec_t at)
{
    self->stopping_at = MIN(self->stopping_at, at);
}

void results_set_planned_duration(results_t *self, usec_t duration)
{
    self->planned_duration = duration;
}

bool results_has_planned_end(const results_t *self)
{
    return plan_ends(self->config.plan) || self->config.settings->run_time != SETTING_UNSET;
}

void results_add_stop(results_t *self, const stop_t *stop, usec_t at)
{
    if (!self->stop.stop.reason)
        self->stop = (ending_t){{stop->cause, g_strdup(stop->reason), stop->signal},
                                MAX(at, 0),
                                results_has_planned_end(self)};
}

void results_add_error_stop(results_t *self, const char *reason)
{
    verdict_add_error_stop(self->verdict, reason);
}

void results_set_out_of_users(results_t *self)
{
    self->out_of_users = true;
}

void results_end(results_t *self, usec_t at)
{
    measurement_t *measurement = &self->measurement;
    if (self->ended_at != NEVER)
        return;
    while (self->settled_seconds * SECOND < MAX(at, 1))
        results_settle(self, self->settled_seconds, &self->load);
    self->ended_at = at;
    judge_cut_offs(self);
    timeline_end(measurement->series, at);
    timeline_end(measurement->recent, at);
    tables_end(measurement->tables, at);
    for (threshold_check_t **check = measurement->checks; *check; check++)
        threshold_check_end(*check, at);
}

void results_set_peak(results_t *self, const int64_t *classes)
{
    for (size_t i = 0; i < self->config.plan->class_count; i++)
        self->peak[i] = classes[i];
}

void results_add_planned_users(results_t *self, int64_t users)
{
    self->measurement.planned_users = MAX(self->measurement.planned_users, users);
}

void results_set_worker_state(results_t *self, const char *worker, const char *state)
{
    worker_stats_set_state(self->worker_stats, worker, state);
}

void results_add_health(results_t *self, const char *worker, const health_t *health)
{
    worker_stats_add_health(self->worker_stats, worker, health);
}

static json_t *event_json(usec_t at, const char *kind, const char *worker, const char *message)
{
    return json_pack("{sfsososo}", "time_s", clock_seconds(at), "kind", json_string(kind), "worker",
                     value_text_or_null(worker), "message", value_text_or_null(message));
}

void results_add_event(results_t *self, usec_t at, const char *kind, const char *worker,
                       const char *message)
{
    self->last_event_at = at;
    if (json_array_size(self->events) < MAX_EVENTS)
        json_array_append_new(self->events, event_json(at, kind, worker, message));
    else
        self->unlisted_events++;
}

void results_invalidate(results_t *self, const char *reason)
{
    json_auto_t *text = value_text_or_null(reason);
    for (size_t i = 0; i < json_array_size(self->invalid_reasons); i++)
        if (json_equal(json_array_get(self->invalid_reasons, i), text))
            return;
    if (json_array_size(self->invalid_reasons) < MAX_INVALID_REASONS)
        json_array_append(self->invalid_reasons, text);
    else
        self->unlisted_reasons++;
}

static json_t *users_json(const results_t *self)
{
    const plan_t *plan = self->config.plan;
    json_t *classes = json_object();
    for (size_t i = 0; i < plan->class_count; i++) {
        g_autofree char *name = text_printable(view_of(plan->classes[i].name));
        value_set(classes, name, json_integer(self->peak[i]));
    }
    return json_pack("{sIsIso}", "peak", (json_int_t)peak_users(self), "planned",
                     (json_int_t)self->measurement.planned_users, "classes", classes);
}

static json_t *thresholds_json(const results_t *self, usec_t duration)
{
    json_t *thresholds = json_array();
    for (threshold_check_t **check = self->measurement.checks; *check; check++)
        json_array_append_new(thresholds, threshold_check_json(*check, duration));
    return thresholds;
}

static json_t *events_json(const results_t *self)
{
    json_t *events = json_deep_copy(self->events);
    if (self->unlisted_events > 0) {
        g_autofree char *message =
            g_strdup_printf("%s more, not listed", units_count(self->unlisted_events).text);
        json_array_append_new(events, event_json(self->last_event_at, "other", NULL, message));
    }
    return events;
}

/* A few that hang are a small share of a run, however long they keep their users from sending. */
static json_t *describe_hangs(const json_t *summary, int64_t count)
{
    const json_t *row, *worst = NULL;
    for (EACH_IN(row, summary, "requests"))
        if (summary_count(row, "hung") > summary_count(worst, "hung"))
            worst = row;
    g_autofree char *name = summary_row_name(worst);
    return json_sprintf("%s request%s hung (%s%s); thresholds count each as one failure that took "
                        "as long as it had waited",
                        units_count(count).text, text_plural(count),
                        summary_count(worst, "hung") < count ? "most often " : "", name);
}

static json_t *warnings_json(const results_t *self, const json_t *summary)
{
    json_t *warnings = json_array();
    worker_stats_warn(self->worker_stats, warnings);
    int64_t dropped = summary_count(json_object_get(summary, "iterations"), "dropped");
    if (dropped > 0)
        json_array_append_new(
            warnings, json_sprintf("%s arrival%s found no free user, so the target got less "
                                   "load than planned; raise max_users (or -u)",
                                   units_count(dropped).text, text_plural(dropped)));
    int64_t hung = summary_count(json_object_get(summary, "total"), "hung");
    if (hung > 0 && self->config.plan->threshold_count > 0)
        json_array_append_new(warnings, describe_hangs(summary, hung));
    if (tables_overflowed(self->measurement.tables))
        json_array_append_new(warnings,
                              json_sprintf("request names past the first %s share the row \"%s\"; "
                                           "give such requests a name, or raise --max-names",
                                           units_count(self->config.settings->max_names).text,
                                           NAME_TABLE_OTHER));
    return warnings;
}

static bool lost_a_whole_group(const results_t *self)
{
    for (size_t i = 0; self->config.shortfalls && i < self->config.plan->group_count; i++) {
        const shortfall_t *group = &self->config.shortfalls[i];
        if (self->config.plan->groups[i].phase == PHASE_MAIN && group->share > 0 &&
            group->lost >= group->users)
            return true;
    }
    return false;
}

static void describe_ending(const results_t *self, json_t *summary)
{
    const char *empty_file = verdict_empty_file(self->verdict);
    ending_t ending = {{ENDED_PLANNED, "the last user had ended", 0},
                       self->ended_at,
                       self->out_of_users && results_has_planned_end(self)};
    if (self->stop.stop.reason)
        ending = self->stop;
    else if (self->out_of_users && empty_file)
        ending.stop = (stop_t){ENDED_OUT_OF_DATA, empty_file, 0};
    else if (self->out_of_users && lost_a_whole_group(self))
        ending.stop = (stop_t){ENDED_ERROR, "failures left no user running", 0};
    ending_describe(&ending, summary);
}

static void decide(const results_t *self, json_t *summary)
{
    json_auto_t *invalid_reasons = json_deep_copy(self->invalid_reasons);
    if (self->unlisted_reasons > 0)
        json_array_append_new(
            invalid_reasons,
            json_sprintf("%s more such reasons", units_count(self->unlisted_reasons).text));
    errors_list_invalid_reasons(self->errors, invalid_reasons);
    if (tables_have_excess(self->measurement.tables))
        json_array_append_new(
            invalid_reasons,
            json_sprintf(
                "thresholds cover more than %s request names, so they missed those in the "
                "row \"%s\"; give such requests a name, or raise --max-names",
                units_count(MAX(self->config.settings->max_names, NAME_TABLE_MAX_SPARED)).text,
                NAME_TABLE_EXCESS));
    verdict_facts_t facts = {invalid_reasons, self->config.shortfalls,
                             results_has_planned_end(self)};
    verdict_decide(self->verdict, &facts, summary);
}

json_t *results_summary(const results_t *self, usec_t now, bool brief)
{
    const measurement_t *measurement = &self->measurement;
    bool complete = self->ended_at != NEVER;
    usec_t elapsed = MAX(complete ? self->ended_at : now, 0);
    summary_range_t range = {measurement->from, MAX(elapsed - measurement->from, 0),
                             self->settled_seconds, brief};
    /* The ending and the verdict are decided last, but are listed first. */
    json_t *summary =
        json_pack("{sisbsnsnsnsnsnsn}", "format", SUMMARY_FORMAT, "complete", complete,
                  "ended_early", "ended", "signal", "verdict", "reasons", "warnings");
    value_set_number(summary, "duration_s", clock_seconds(range.duration));
    value_set_number(summary, "elapsed_s", clock_seconds(elapsed));
    value_set(summary, "measured_from_s", value_seconds_or_null(measurement->from));
    run_info_describe(&self->config, self->planned_duration, summary);
    value_set_number(
        summary, "shortfall",
        shortfall_of(self->config.plan, self->config.shortfalls, &(filter_t){0}).share);
    value_set(summary, "thresholds", thresholds_json(self, range.duration));
    value_set(summary, "users", users_json(self));
    tables_describe(measurement->tables, summary, &range);
    value_set(summary, "errors", errors_json(self->errors));
    value_set(summary, "script_errors", errors_of_scripts_json(self->errors));
    value_set(summary, "workers", worker_stats_json(self->worker_stats, brief));
    value_set(summary, "events", events_json(self));
    if (!brief)
        value_set(summary, "examples", json_deep_copy(measurement->examples));
    value_set(summary, "series",
              timeline_json(brief ? measurement->recent : measurement->series, brief));
    value_set(summary, "warnings", warnings_json(self, summary));
    if (complete)
        describe_ending(self, summary);
    decide(self, summary);
    return summary;
}
