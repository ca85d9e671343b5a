#include "master/results/results_internal.h"

#include "master/results/tables/group_sums.h"
#include "master/summary/values.h"

enum {
    SERIES_POINTS = 720,
    RECENT_SECONDS = 10,
    MAX_OPEN_SECONDS = 3600,
    MAX_INVALID_REASONS = 20,
};

static void begin_measuring(results_t *self, usec_t from)
{
    const plan_t *plan = self->config.plan;
    series_store_t *store = series_store_new(plan, from == NEVER ? 0 : from / SECOND);
    self->measurement = (measurement_t){
        .from = from,
        .store = store,
        .tables = tables_new(plan, store, (size_t)self->config.settings->max_names,
                             self->config.row_history),
        .cut_offs = cut_offs_new(),
        .buckets = buckets_new(plan),
        .evidence = evidence_new(plan->group_count, from == NEVER ? 0 : from),
        .series = timeline_new(SERIES_POINTS, TIMELINE_COARSENS),
        .recent = timeline_new(RECENT_SECONDS, TIMELINE_FORGETS),
        .checks = g_new0(threshold_check_t *, plan->threshold_count + 1),
        .examples = examples_new(&self->config),
    };
    for (size_t i = 0; i < plan->threshold_count; i++)
        self->measurement.checks[i] =
            threshold_check_new(&plan->thresholds[i], self->queries->pdata[i], &self->config, from);
}

static void measurement_clear(measurement_t *self)
{
    tables_destroy(&self->tables);
    series_store_destroy(&self->store);
    cut_offs_destroy(&self->cut_offs);
    buckets_destroy(&self->buckets);
    evidence_destroy(&self->evidence);
    timeline_destroy(&self->series);
    timeline_destroy(&self->recent);
    for (threshold_check_t **check = self->checks; *check; check++)
        threshold_check_destroy(check);
    g_free(self->checks);
    examples_destroy(&self->examples);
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

void results_observe(results_t *self, results_observer_t observer)
{
    g_array_append_val(self->observers, observer);
}

results_t *results_new(const results_config_t *config)
{
    results_t *self = g_new(results_t, 1);
    *self = (results_t){
        .config = *config,
        .scenario_name = g_strdup(config->scenario_name),
        .scenario_hash = g_strdup(config->scenario_hash),
        .queries = g_ptr_array_new_with_free_func(free_query),
        .observers = g_array_new(FALSE, FALSE, sizeof(results_observer_t)),
        .verdict = verdict_new(config->plan),
        .errors = errors_new((size_t)config->settings->max_names, config->started_utc),
        .worker_stats = worker_stats_new(),
        .readings = readings_new(config->plan),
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
    g_array_unref(self->observers);
    verdict_destroy(&self->verdict);
    g_free((char *)self->stop.stop.reason);
    errors_destroy(&self->errors);
    worker_stats_destroy(&self->worker_stats);
    readings_destroy(&self->readings);
    totals_clear(&self->scratch);
    json_decref(self->events);
    json_decref(self->invalid_reasons);
    g_free(self->scenario_name);
    g_free(self->scenario_hash);
    g_free(self->peak);
    g_free(self);
}

static void add_totals(results_t *self, const delta_t *delta, const results_delta_t *origin)
{
    totals_t *total = &self->scratch;
    group_sums_t sums = group_sums_of(delta);
    for (guint i = 0; i < sums.records->len; i++) {
        tables_add_sum(self->measurement.tables, sums.records->pdata[i], origin->second);
        totals_add_request(total, sums.records->pdata[i]);
    }
    group_sums_clear(&sums);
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

static void count_held_users(results_t *self, const delta_request_t *request, bool is_stream,
                             int64_t second)
{
    if (!self->config.shortfalls)
        return;
    shortfall_t *shortfall = &self->config.shortfalls[request->group];
    usec_t end = MIN((second + 1) * SECOND, self->ended_at);
    /* Those that hung were cut off at a known time, if it was by the end of their group. A stream's
     * silence is measured only up to the stop. */
    usec_t stopped_at = MIN(self->stopping_at, shortfall->planned_until);
    usec_t cut_off_at = stopped_at + self->config.settings->stop_timeout;
    if (request->cut_off.count > 0 && cut_off_at >= second * SECOND)
        end = MIN(end, is_stream ? stopped_at : cut_off_at);
    if (shortfall_hold(shortfall, request, end, self->measurement.from, self->stopping_at))
        verdict_add_holding(self->verdict, request, is_stream);
}

/* They count as any stream that a worker reports as failed. */
static void fail_hung_streams(results_t *self, const delta_request_t *record, int64_t second)
{
    results_delta_t origin = {
        .worker = "", .second = MAX(MIN(second, self->settled_seconds - 1), 0), .measured = true};
    delta_t delta;
    delta_init(&delta);
    delta_append(&delta, DELTA_STREAMS,
                 &(delta_stream_t){.group = record->group,
                                   .protocol = record->method,
                                   .name = record->name,
                                   .counts.failed = record->cut_off.count});
    delta_append(
        &delta, DELTA_ERRORS,
        &(delta_error_t){FAILURE_TIMEOUT, record->method, record->name,
                         view_of("hung in silence; give the wait a timeout if it may be quiet"),
                         record->cut_off.count});
    errors_add(self->errors, &delta, &origin);
    verdict_add(self->verdict, &delta, true);
    tables_add(self->measurement.tables, &delta, &origin);
    for (guint i = 0; i < self->queries->len; i++)
        query_add(self->queries->pdata[i], &delta, origin.second);
    delta_clear(&delta);
}

static void count_hung(void *context, const delta_request_t *request, bool is_stream,
                       int64_t second)
{
    results_t *self = context;
    count_held_users(self, request, is_stream, second);
    if (request->cut_off.count == 0)
        return;
    if (is_stream) {
        fail_hung_streams(self, request, second);
        return;
    }
    tables_add_hung(self->measurement.tables, request);
    verdict_add_hung(self->verdict, request);
    for (guint i = 0; i < self->queries->len; i++)
        query_add_hung(self->queries->pdata[i], request, MIN(second, self->settled_seconds - 1));
}

static void judge_cut_offs(results_t *self)
{
    int64_t until = self->ended_at == NEVER ? self->settled_seconds : INT64_MAX;
    cut_offs_judge(self->measurement.cut_offs, self->measurement.tables, until, count_hung, self);
    for (guint i = 0; i < self->queries->len; i++)
        query_judge_cut_offs(self->queries->pdata[i], until, self->settled_seconds - 1);
}

static void apply(results_t *self, delta_t *delta, results_delta_t origin)
{
    measurement_t *measurement = &self->measurement;
    origin.second = CLAMP(origin.second, 0, self->settled_seconds + MAX_OPEN_SECONDS);
    errors_add(self->errors, delta, &origin);
    verdict_add(self->verdict, delta, origin.measured);
    evidence_note_firsts(measurement->evidence, delta, origin.second);
    if (!origin.measured)
        return;
    tables_add(measurement->tables, delta, &origin);
    add_totals(self, delta, &origin);
    buckets_add(measurement->buckets, delta);
    evidence_add(measurement->evidence, delta, origin.second);
    for (guint i = 0; i < self->queries->len; i++)
        query_add(self->queries->pdata[i], delta, origin.second);
    for (guint i = 0; i < self->observers->len; i++) {
        const results_observer_t *observer = results_observer_at(self, i);
        observer->add(observer->context, delta, origin.second);
    }
    cut_offs_add(measurement->cut_offs, delta, origin.second);
    if (self->ended_at != NEVER)
        judge_cut_offs(self);
    examples_add(measurement->examples, delta, origin.worker);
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
                                worker_stats_take_worst_health(self->worker_stats),
                                tables_waiting(measurement->tables, second)};
    if (second < measurement->from / SECOND)
        return;
    timeline_settle(measurement->series, &settled);
    timeline_settle(measurement->recent, &settled);
    evidence_settle(measurement->evidence, second);
    series_store_settle(measurement->store, second);
    judge_cut_offs(self);
    for (guint i = 0; i < self->queries->len; i++)
        query_settle(self->queries->pdata[i], &settled);
    usec_t load_end = MIN(self->stopping_at, self->planned_duration);
    for (threshold_check_t **check = measurement->checks; *check; check++)
        threshold_check_settle(*check, &settled, load_end);
    for (guint i = 0; i < self->observers->len; i++) {
        const results_observer_t *observer = results_observer_at(self, i);
        observer->settle(observer->context, &settled);
    }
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
    evidence_t *earlier = g_steal_pointer(&self->measurement.evidence);
    measurement_clear(&self->measurement);
    begin_measuring(self, at);
    evidence_succeed(self->measurement.evidence, &earlier);
    for (guint i = 0; i < self->queries->len; i++)
        query_reset(self->queries->pdata[i]);
    for (size_t i = 0; self->config.shortfalls && i < self->config.plan->group_count; i++)
        self->config.shortfalls[i].held_time = 0;
    for (guint i = 0; i < self->observers->len; i++) {
        const results_observer_t *observer = results_observer_at(self, i);
        if (observer->reset)
            observer->reset(observer->context, at);
    }
    verdict_reset(self->verdict);
    errors_reset(self->errors);
    worker_stats_reset(self->worker_stats);
    readings_measure_from(self->readings, at);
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

json_t *results_buckets(const results_t *self)
{
    return buckets_json(self->measurement.buckets);
}

json_t *results_hosts(const results_t *self)
{
    return worker_stats_hosts_json(self->worker_stats);
}

void results_add_health(results_t *self, const char *worker, const health_t *health)
{
    worker_stats_add_health(self->worker_stats, worker, health);
}

/* One that comes late goes into the next second, so that no window misses it. */
static void pass_on_reading(void *context, const monitor_t *monitor, const level_t *level,
                            usec_t at)
{
    results_t *self = context;
    for (guint i = 0; i < self->queries->len; i++)
        query_add_reading(self->queries->pdata[i], monitor, level,
                          MAX(at / SECOND, self->settled_seconds));
}

void results_add_scrape(results_t *self, const scrape_t *scrape)
{
    readings_add(self->readings, scrape, pass_on_reading, self);
}

json_t *results_monitors_between(const results_t *self, usec_t from, usec_t until)
{
    return readings_between(self->readings, from, until);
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
