#include "master/results/query.h"

#include "common/stats/label.h"

struct query {
    const filter_t *filter;
    const plan_t *plan;
    size_t seconds_kept;
    delta_section_t metric_kind;
    totals_t whole, scratch;
    timeline_t *seconds; /* NULL if it keeps none */
    int64_t first_second;

    /* Steps or transactions that were cut off, until every worker has told of its own times. */
    histogram_t cut_off;
    int64_t cut_off_second;

    char *slowest;
    usec_t slowest_latency;
    bool slowest_hung;
};

void query_reset(query_t *self)
{
    totals_reset(&self->whole);
    histogram_reset(&self->cut_off);
    timeline_destroy(&self->seconds);
    if (self->seconds_kept > 0)
        self->seconds = timeline_new(self->seconds_kept, TIMELINE_FORGETS);
    self->first_second = NEVER;
    self->metric_kind = self->filter->monitor ? DELTA_GAUGES : DELTA_SECTIONS;
    g_clear_pointer(&self->slowest, g_free);
    self->slowest_latency = 0;
}

query_t *query_new(const filter_t *filter, const plan_t *plan, size_t seconds_kept)
{
    query_t *self = g_new(query_t, 1);
    *self = (query_t){.filter = filter, .plan = plan, .seconds_kept = seconds_kept};
    query_reset(self);
    return self;
}

void query_destroy(query_t **self_pointer)
{
    query_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    totals_clear(&self->whole);
    totals_clear(&self->scratch);
    histogram_clear(&self->cut_off);
    timeline_destroy(&self->seconds);
    g_free(self->slowest);
    g_free(self);
}

static bool takes_group(const query_t *self, uint64_t group)
{
    return filter_takes(self->filter, SCOPE_GROUP, view_of(self->plan->groups[group].name));
}

static bool takes_request(const query_t *self, const delta_request_t *request)
{
    return takes_group(self, request->group) &&
           filter_takes_request(self->filter, request->method, request->name);
}

static void note_slowest(query_t *self, const delta_request_t *request, usec_t latency, bool hung)
{
    if (latency <= self->slowest_latency)
        return;
    g_autofree char *method = label_new(request->method);
    g_autofree char *name = label_new(request->name);
    g_free(self->slowest);
    self->slowest = g_strconcat(method, *method ? " " : "", name, NULL);
    self->slowest_latency = latency;
    self->slowest_hung = hung;
}

static void gather_iterations(query_t *self, const delta_t *delta)
{
    totals_counts_t *counts = &self->scratch.counts;
    for (size_t i = 0; i < delta_count(delta, DELTA_GROUPS); i++) {
        const delta_group_t *group = delta_at(delta, DELTA_GROUPS, i);
        if (takes_group(self, group->group)) {
            totals_add_group(&self->scratch, group);
            counts->arrival_records += self->plan->groups[group->group].open;
        }
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_INCIDENTS); i++) {
        const delta_incident_t *incident = delta_at(delta, DELTA_INCIDENTS, i);
        if ((incident->kind == INCIDENT_ON_START || incident->kind == INCIDENT_HOOK) &&
            takes_group(self, incident->group)) {
            counts->attempts += incident->count;
            counts->failed_attempts += incident->count;
        }
    }
}

/* A stream that fails counts against the request that opened it. */
static void gather_failed_streams(query_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_STREAMS); i++) {
        const delta_stream_t *stream = delta_at(delta, DELTA_STREAMS, i);
        if (stream->counts.failed > 0 && takes_group(self, stream->group) &&
            filter_takes_request(self->filter, stream->protocol, stream->name)) {
            self->scratch.counts.records++;
            self->scratch.counts.failures += stream->counts.failed;
        }
    }
}

static void gather_waiting(query_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_WAITING); i++) {
        const delta_waiting_t *record = delta_at(delta, DELTA_WAITING, i);
        if (takes_group(self, record->group) &&
            filter_takes_request(self->filter, record->method, record->name))
            waiting_merge(&self->scratch.counts.waiting, record->waiting);
    }
}

static void gather_requests(query_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *request = delta_at(delta, DELTA_REQUESTS, i);
        if (!takes_request(self, request))
            continue;
        totals_add_request(&self->scratch, request);
        usec_t longest = MAX(MAX(request->ok.max, request->failed.max), request->scheduled.max);
        note_slowest(self, request, longest, false);
    }
    gather_failed_streams(self, delta);
    gather_waiting(self, delta);
    if (!self->filter->names[SCOPE_REQUEST])
        gather_iterations(self, delta);
}

static void gather_metric(query_t *self, const delta_t *delta)
{
    for (delta_section_t kind = DELTA_TRANSACTIONS; kind <= DELTA_GAUGES; kind++) {
        for (size_t i = 0; kind <= self->metric_kind && i < delta_count(delta, kind); i++) {
            const delta_metric_t *metric = delta_at(delta, kind, i);
            if (!filter_takes(self->filter, SCOPE_METRIC, metric->name))
                continue;
            if (kind < self->metric_kind && self->metric_kind != DELTA_SECTIONS)
                query_reset(self);
            self->metric_kind = kind;
            totals_add_metric(&self->scratch, metric);
            histogram_add(&self->cut_off, &metric->cut_off);
        }
    }
}

static void gather_checks(query_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_CHECKS); i++) {
        const delta_check_t *check = delta_at(delta, DELTA_CHECKS, i);
        if (filter_takes(self->filter, SCOPE_CHECK, check->label))
            totals_add_check(&self->scratch, check);
    }
}

static void gather_steps(query_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_STEPS); i++) {
        const delta_step_t *step = delta_at(delta, DELTA_STEPS, i);
        const char *name = self->plan->classes[step->class_index].steps[step->step].name;
        if (!filter_takes(self->filter, SCOPE_STEP, view_of(name)))
            continue;
        totals_add_step(&self->scratch, step);
        histogram_add(&self->cut_off, &step->cut_off);
    }
}

static void gather_streams(query_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_STREAMS); i++) {
        const delta_stream_t *stream = delta_at(delta, DELTA_STREAMS, i);
        if (takes_group(self, stream->group) &&
            filter_takes_stream(self->filter, stream->protocol, stream->name))
            totals_add_stream(&self->scratch, stream, filter_of(self->filter));
    }
}

typedef void gather_fn(query_t *self, const delta_t *delta);

/* Some scopes choose another table than that of requests. */
static gather_fn *gatherer_of(const filter_t *filter)
{
    static gather_fn *const gatherers[SCOPES] = {
        [SCOPE_METRIC] = gather_metric,
        [SCOPE_CHECK] = gather_checks,
        [SCOPE_STEP] = gather_steps,
        [SCOPE_STREAM] = gather_streams,
    };
    for (scope_t scope = 0; scope < SCOPES; scope++)
        if (filter->names[scope] && gatherers[scope])
            return gatherers[scope];
    return gather_requests;
}

static void keep_gathered(query_t *self, int64_t second)
{
    const totals_counts_t *counts = &self->scratch.counts;
    if (counts->records > 0)
        self->first_second = MIN(self->first_second, second);
    if (counts->records > 0 || counts->arrival_records > 0 || counts->attempts > 0 ||
        counts->waiting.count > 0) {
        totals_merge(&self->whole, &self->scratch);
        if (self->seconds)
            timeline_add(self->seconds, second, &self->scratch);
    }
    totals_reset(&self->scratch);
}

void query_add(query_t *self, const delta_t *delta, int64_t second)
{
    if (self->filter->monitor)
        return;
    uint64_t cut_off = self->cut_off.count;
    gatherer_of(self->filter)(self, delta);
    if (self->cut_off.count > cut_off)
        self->cut_off_second = MAX(self->cut_off_second, second);
    keep_gathered(self, second);
}

void query_add_hung(query_t *self, const delta_request_t *request, int64_t second)
{
    if (gatherer_of(self->filter) != gather_requests || !takes_request(self, request))
        return;
    totals_add_hung(&self->scratch, &request->cut_off);
    note_slowest(self, request, request->cut_off.max, true);
    keep_gathered(self, second);
}

void query_add_reading(query_t *self, const monitor_t *monitor, const level_t *level,
                       int64_t second)
{
    if (self->filter->monitor != monitor)
        return;
    totals_add_metric(&self->scratch, &(delta_metric_t){.level = *level});
    keep_gathered(self, second);
}

void query_judge_cut_offs(query_t *self, int64_t until, int64_t last_second)
{
    if (self->cut_off.count == 0 || self->cut_off_second >= until)
        return;
    packed_histogram_t hung = histogram_pack_above(&self->cut_off, self->whole.latency.max);
    if (hung.count > 0)
        totals_add_hung(&self->scratch, &hung);
    keep_gathered(self, MIN(self->cut_off_second, last_second));
    packed_histogram_clear(&hung);
    histogram_reset(&self->cut_off);
}

void query_settle(query_t *self, const settled_second_t *settled)
{
    if (self->seconds)
        timeline_settle(self->seconds, settled);
}

const totals_t *query_whole(const query_t *self)
{
    return &self->whole;
}

void query_sum(const query_t *self, int64_t from, int64_t until, totals_t *sum)
{
    if (self->seconds)
        timeline_sum(self->seconds, from, until, sum);
}

int64_t query_first_second(const query_t *self)
{
    return self->first_second;
}

delta_section_t query_metric_kind(const query_t *self)
{
    return self->metric_kind;
}

const char *query_slowest(const query_t *self, bool *hung)
{
    *hung = self->slowest_hung;
    return self->slowest;
}
