#include "master/verdict/verdict.h"

#include <math.h>

#include "common/stats/label.h"
#include "master/summary/read.h"
#include "master/verdict/reasons.h"

#define BY(measure) (1U << MEASURE_##measure)
#define TOLERATED_SHORTFALL 0.05

enum { FINDINGS_KEPT = 1000 };

typedef enum {
    FAULT,
    NOTHING_SENT,
    NO_ROW,
    NO_CAPACITY,
    MISSED_THRESHOLD,
    ERROR_STOP,
    LOST_USERS,
    FAILED_REQUEST,
    HUNG_REQUEST,
    FAILED_STREAM,
    FAILED_CHECK,
    FAILED_ITERATION,
    FAILED_ON_START,
    FAILED_HOOK,
    DROPPED_ARRIVAL,
    HELD_USERS,
    RULES,
} rule_id_t;

struct verdict {
    const plan_t *plan;
    name_table_t *findings[RULES]; /* of finding_t: what no threshold covers */
    char *empty_file;
    bool spares_main_phase;
    double held_allowance; /* the tightest failure_rate limit on a request that held a user up */
};

typedef struct {
    const verdict_t *verdict;
    const verdict_facts_t *facts;
    evidence_t evidence;
} decision_t;

typedef bool excuse_fn(const decision_t *decision);

static excuse_fn has_no_planned_end, is_slight, is_within_failure_rate, is_held_little;

/* The table in docs/results.md. What happened gives the verdict, unless a threshold on one of the
 * measures covers it, or the excuse holds. That threshold has to hold too, by MISSED_THRESHOLD. */
/* clang-format off */
static const struct {
    enum { PASS, FAIL, INVALID } verdict;
    unsigned allowed_by;
    excuse_fn *excuse;
    reasons_fn *explain;
    bool lasts; /* through a warm-up or reset */
} rules[RULES] = {
    [FAULT]            = {INVALID, 0,                          NULL,                   reasons_faults,       true},
    [NOTHING_SENT]     = {INVALID, 0,                          NULL,                   reasons_nothing_sent, false},
    [NO_ROW]           = {INVALID, 0,                          has_no_planned_end,     reasons_no_row,       true},
    [NO_CAPACITY]      = {FAIL,    0,                          NULL,                   reasons_no_capacity,  false},
    [MISSED_THRESHOLD] = {FAIL,    0,                          NULL,                   reasons_thresholds,   false},
    [ERROR_STOP]       = {FAIL,    0,                          NULL,                   reasons_error_stop,   true},
    [LOST_USERS]       = {FAIL,    BY(SHORTFALL),              is_slight,              reasons_lost_users,   true},
    [FAILED_REQUEST]   = {FAIL,    BY(FAILURE_RATE),           NULL,                   reasons_failures,     false},
    [HUNG_REQUEST]     = {FAIL,    BY(FAILURE_RATE),           NULL,                   reasons_hangs,        false},
    [FAILED_STREAM]    = {FAIL,    BY(FAILURE_RATE),           NULL,                   reasons_streams,      false},
    [FAILED_CHECK]     = {FAIL,    BY(FAILURE_RATE),           NULL,                   reasons_checks,       false},
    [FAILED_ITERATION] = {FAIL,    BY(ITERATION_FAILURE_RATE), is_within_failure_rate, reasons_iterations,   false},
    [FAILED_ON_START]  = {FAIL,    BY(ITERATION_FAILURE_RATE) |
                                   BY(SHORTFALL),              is_within_failure_rate, reasons_hooks,        false},
    [FAILED_HOOK]      = {FAIL,    BY(ITERATION_FAILURE_RATE), is_within_failure_rate, reasons_hooks,        false},
    [DROPPED_ARRIVAL]  = {FAIL,    BY(DROPPED),                NULL,                   reasons_dropped,      false},
    [HELD_USERS]       = {FAIL,    BY(SHORTFALL),              is_held_little,         reasons_held_users,   false},
};
/* clang-format on */

static bool has_no_planned_end(const decision_t *decision)
{
    return !decision->facts->has_planned_end;
}

static bool is_slight(const decision_t *decision)
{
    return decision->evidence.lost_share <= TOLERATED_SHORTFALL;
}

/* A limit on failure_rate allows as much of the load to go missing as it allows to fail. */
static bool is_held_little(const decision_t *decision)
{
    double share = decision->evidence.shortfall.share;
    return share == decision->evidence.lost_share ||
           share <= MAX(decision->verdict->held_allowance, TOLERATED_SHORTFALL);
}

static double failed_hooks(const verdict_t *self)
{
    return (double)findings_total(self->findings[FAILED_ON_START]) +
           (double)findings_total(self->findings[FAILED_HOOK]);
}

/* Whether the share of iterations that failed by themselves keeps every unscoped limit on
 * failure_rate, of which there must be one. */
static bool keeps_failure_rate(const verdict_t *self, double attempts)
{
    double failed = (double)findings_total(self->findings[FAILED_ITERATION]) + failed_hooks(self);
    double share = summary_ratio(failed, attempts);
    bool limited = false;
    for (size_t i = 0; i < self->plan->threshold_count; i++) {
        const threshold_t *threshold = &self->plan->thresholds[i];
        if (threshold->measure != MEASURE_FAILURE_RATE || !threshold_is_ceiling(threshold) ||
            filter_scopes(&threshold->filter) != 0)
            continue;
        if (!threshold_holds(threshold, share))
            return false;
        limited = true;
    }
    return limited;
}

static bool is_within_failure_rate(const decision_t *decision)
{
    return keeps_failure_rate(decision->verdict, evidence_attempts(&decision->evidence));
}

/* A threshold on a step or a metric measures no request, and so covers none. */
static bool covers(const verdict_t *self, const filter_t *filter, rule_id_t rule,
                   const delta_incident_t *incident)
{
    bool is_of_stream = rule == FAILED_STREAM || incident->kind == INCIDENT_STREAM_CHECK;
    unsigned known = SCOPE_BIT(SCOPE_REQUEST) | SCOPE_BIT(SCOPE_GROUP) |
                     (rule == FAILED_CHECK ? SCOPE_BIT(SCOPE_CHECK) : 0) |
                     (is_of_stream ? SCOPE_BIT(SCOPE_STREAM) : 0);
    return (filter_scopes(filter) & ~known) == 0 &&
           filter_takes(filter, SCOPE_GROUP, view_of(self->plan->groups[incident->group].name)) &&
           filter_takes_request(filter, incident->method, incident->name) &&
           filter_takes_stream(filter, incident->method, incident->name) &&
           filter_takes(filter, SCOPE_CHECK, incident->text);
}

static bool is_allowed(const verdict_t *self, rule_id_t rule, const delta_incident_t *incident)
{
    if (self->spares_main_phase && rules[rule].allowed_by != 0 &&
        self->plan->groups[incident->group].phase == PHASE_MAIN)
        return true;
    for (size_t i = 0; i < self->plan->threshold_count; i++) {
        const threshold_t *threshold = &self->plan->thresholds[i];
        if (rules[rule].allowed_by & 1U << threshold->measure &&
            covers(self, &threshold->filter, rule, incident))
            return true;
    }
    return false;
}

static void note(verdict_t *self, rule_id_t rule, const delta_incident_t *incident)
{
    if (incident->count == 0 || is_allowed(self, rule, incident))
        return;
    name_table_key_t key = {0, {incident->name, incident->method, incident->text}};
    finding_t *finding = name_table_get(self->findings[rule], &key);
    finding->count += incident->count;
}

static void note_requests(verdict_t *self, rule_id_t rule, const delta_request_t *request,
                          uint64_t count)
{
    note(self, rule,
         &(delta_incident_t){.group = request->group,
                             .method = request->method,
                             .name = request->name,
                             .count = count});
}

static void add_incident(verdict_t *self, const delta_incident_t *incident, bool measured)
{
    static const rule_id_t rule_of[INCIDENT_KINDS] = {
        [INCIDENT_CHECK] = FAILED_CHECK,
        [INCIDENT_STREAM_CHECK] = FAILED_CHECK,
        [INCIDENT_ITERATION] = FAILED_ITERATION,
        [INCIDENT_ON_START] = FAILED_ON_START,
        [INCIDENT_HOOK] = FAILED_HOOK,
        [INCIDENT_NO_ROW] = NO_ROW,
        [INCIDENT_LAST_ROW] = NO_ROW,
    };
    rule_id_t rule = rule_of[incident->kind];
    if (rule == NO_ROW && !self->empty_file &&
        self->plan->groups[incident->group].phase == PHASE_MAIN)
        self->empty_file = label_new(incident->text);
    if ((measured || rules[rule].lasts) && incident->kind != INCIDENT_LAST_ROW)
        note(self, rule, incident);
}

void verdict_add(verdict_t *self, const delta_t *delta, bool measured)
{
    for (size_t i = 0; measured && i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *request = delta_at(delta, DELTA_REQUESTS, i);
        uint64_t failed = request->failed.count + request->failed_late.count;
        note_requests(self, FAILED_REQUEST, request, failed - request->failed_by_checks);
    }
    for (size_t i = 0; measured && i < delta_count(delta, DELTA_STREAMS); i++) {
        const delta_stream_t *stream = delta_at(delta, DELTA_STREAMS, i);
        note(self, FAILED_STREAM,
             &(delta_incident_t){.group = stream->group,
                                 .method = stream->protocol,
                                 .name = stream->name,
                                 .count = stream->counts.failed});
    }
    for (size_t i = 0; measured && i < delta_count(delta, DELTA_GROUPS); i++) {
        const delta_group_t *group = delta_at(delta, DELTA_GROUPS, i);
        note(self, DROPPED_ARRIVAL,
             &(delta_incident_t){.group = group->group,
                                 .name = view_of(self->plan->groups[group->group].name),
                                 .count = group->dropped});
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_INCIDENTS); i++)
        add_incident(self, delta_at(delta, DELTA_INCIDENTS, i), measured);
}

void verdict_add_hung(verdict_t *self, const delta_request_t *request)
{
    note_requests(self, HUNG_REQUEST, request, request->cut_off.count);
}

static double failure_limit(const verdict_t *self, rule_id_t rule, const delta_incident_t *incident)
{
    double limit = INFINITY;
    for (size_t i = 0; i < self->plan->threshold_count; i++) {
        const threshold_t *threshold = &self->plan->thresholds[i];
        if (threshold->measure == MEASURE_FAILURE_RATE && threshold_is_ceiling(threshold) &&
            covers(self, &threshold->filter, rule, incident))
            limit = MIN(limit, threshold->limit);
    }
    return isinf(limit) ? 0 : limit;
}

void verdict_add_holding(verdict_t *self, const delta_request_t *request, bool is_stream)
{
    delta_incident_t incident = {.group = request->group,
                                 .method = request->method,
                                 .name = request->name,
                                 .count = request->held.count};
    double limit = failure_limit(self, is_stream ? FAILED_STREAM : FAILED_REQUEST, &incident);
    if (!is_allowed(self, HELD_USERS, &incident))
        self->held_allowance = MIN(self->held_allowance, limit);
    note(self, HELD_USERS, &incident);
}

void verdict_add_error_stop(verdict_t *self, const char *reason)
{
    note(self, ERROR_STOP, &(delta_incident_t){.text = view_of(reason), .count = 1});
}

int64_t verdict_unallowed(const verdict_t *self, double iterations, const char **noun,
                          const name_table_key_t **commonest)
{
    static const char *const nouns[RULES] = {
        [FAILED_REQUEST] = "request",     [FAILED_STREAM] = "stream",  [FAILED_CHECK] = "check",
        [FAILED_ITERATION] = "iteration", [FAILED_ON_START] = "start", [FAILED_HOOK] = "hook"};
    for (rule_id_t rule = 0; rule < RULES; rule++) {
        const name_table_t *findings = self->findings[rule];
        if (!nouns[rule] || name_table_count(findings) == 0 ||
            (rules[rule].excuse && keeps_failure_rate(self, iterations + failed_hooks(self))))
            continue;
        *noun = nouns[rule];
        *commonest = &findings_commonest(findings)->key;
        return (int64_t)findings_total(findings);
    }
    return 0;
}

bool verdict_allows_hang(const verdict_t *self, uint64_t group, view_t method, view_t name)
{
    return is_allowed(self, HUNG_REQUEST,
                      &(delta_incident_t){.group = group, .method = method, .name = name});
}

const char *verdict_empty_file(const verdict_t *self)
{
    return self->empty_file;
}

void verdict_reset(verdict_t *self)
{
    static const name_table_type_t type = {
        sizeof(finding_t), NULL, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    self->held_allowance = 1;
    for (rule_id_t rule = 0; rule < RULES; rule++) {
        if (!rules[rule].lasts)
            name_table_destroy(&self->findings[rule]);
        if (!self->findings[rule])
            self->findings[rule] = name_table_new(&type, FINDINGS_KEPT);
    }
}

verdict_t *verdict_new_for_trial(const plan_t *plan)
{
    verdict_t *self = g_new(verdict_t, 1);
    *self = (verdict_t){.plan = plan};
    verdict_reset(self);
    return self;
}

verdict_t *verdict_new(const plan_t *plan)
{
    verdict_t *self = verdict_new_for_trial(plan);
    self->spares_main_phase = plan->search.group != NULL;
    return self;
}

void verdict_destroy(verdict_t **self)
{
    if (!*self)
        return;
    for (rule_id_t rule = 0; rule < RULES; rule++)
        name_table_destroy(&(*self)->findings[rule]);
    g_free((*self)->empty_file);
    g_clear_pointer(self, g_free);
}

static shortfall_t uncovered_shortfall(const verdict_t *self, const shortfall_t *groups,
                                       bool with_held)
{
    g_autofree shortfall_t *uncovered = g_new0(shortfall_t, self->plan->group_count);
    for (size_t i = 0; groups && i < self->plan->group_count; i++) {
        if (!is_allowed(self, LOST_USERS, &(delta_incident_t){.group = i}))
            uncovered[i] = groups[i];
        uncovered[i].held_time *= with_held;
    }
    return shortfall_of(self->plan, uncovered, &(filter_t){0});
}

void verdict_decide(const verdict_t *self, const verdict_facts_t *facts, json_t *summary)
{
    static const char *const names[] = {[PASS] = "pass", [FAIL] = "fail", [INVALID] = "invalid"};
    decision_t decision = {self,
                           facts,
                           {.plan = self->plan,
                            .summary = summary,
                            .faults = facts->faults,
                            .shortfall = uncovered_shortfall(self, facts->shortfalls, true),
                            .lost_share = uncovered_shortfall(self, facts->shortfalls, false).share,
                            .failed_hooks = failed_hooks(self)}};
    json_t *reasons = json_array();
    unsigned verdict = PASS;
    for (rule_id_t rule = 0; rule < RULES; rule++) {
        size_t before = json_array_size(reasons);
        if (!rules[rule].excuse || !rules[rule].excuse(&decision))
            rules[rule].explain(&decision.evidence, self->findings[rule], reasons);
        if (json_array_size(reasons) > before)
            verdict = MAX(verdict, rules[rule].verdict);
    }
    json_object_set_new(summary, "verdict", json_string(names[verdict]));
    json_object_set_new(summary, "reasons", reasons);
}
