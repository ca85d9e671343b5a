#include "master/capacity/trial.h"

#include <math.h>

#include "master/summary/format.h"

/* How far from the end of a second a worker may count its users' time. */
#define REPORT_JITTER_S 0.2

enum { NAMES_KEPT = 1000 };

static void clear_request(void *request)
{
    totals_clear(&((trial_request_t *)request)->totals);
}

static void forget(trial_t *self)
{
    span_clear(&self->span);
    for (size_t i = 0; i < self->plan->threshold_count; i++) {
        trial_threshold_t *one = &self->thresholds[i];
        totals_clear(&one->totals);
        *one = (trial_threshold_t){.threshold = one->threshold, .query = one->query};
    }
    name_table_destroy(&self->requests);
    name_table_destroy(&self->errors);
    verdict_destroy(&self->verdict);
    g_array_set_size(self->waiting, 0);
}

void trial_begin(trial_t *self, trial_setup_t setup)
{
    static const name_table_type_t requests = {
        sizeof(trial_request_t), clear_request, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    static const name_table_type_t errors = {
        sizeof(trial_error_t), NULL, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    forget(self);
    self->setup = setup;
    self->requests = name_table_new(&requests, NAMES_KEPT);
    self->errors = name_table_new(&errors, NAMES_KEPT);
    self->verdict = verdict_new_for_trial(self->plan);
    self->first_quickest = self->last_quickest = 0;
    self->busy_seconds = 0;
    self->worst_health = (health_t){0};
    self->replies = self->inflated_replies = self->generator_errors = 0;
}

trial_t *trial_new(const plan_t *plan, results_t *results)
{
    trial_t *self = g_new(trial_t, 1);
    *self = (trial_t){.plan = plan,
                      .group = (uint32_t)(plan->search.group - plan->groups),
                      .thresholds = g_new0(trial_threshold_t, plan->threshold_count),
                      .waiting = g_array_new(FALSE, FALSE, sizeof(double))};
    filter_set(&self->filter, SCOPE_GROUP, plan->search.group->name);
    self->query = results_query(results, &self->filter, 1);
    for (size_t i = 0; i < plan->threshold_count; i++) {
        const threshold_t *threshold = self->thresholds[i].threshold = &plan->thresholds[i];
        self->thresholds[i].query = results_query(
            results, &threshold->filter, MAX(threshold_check_seconds_needed(threshold), 1));
    }
    return self;
}

void trial_destroy(trial_t **self)
{
    if (!*self)
        return;
    forget(*self);
    filter_clear(&(*self)->filter);
    g_array_unref((*self)->waiting);
    g_free((*self)->thresholds);
    g_clear_pointer(self, g_free);
}

static bool covers(const trial_t *self, int64_t second)
{
    return second >= self->setup.first && second < self->setup.first + self->setup.seconds;
}

static trial_request_t *request_of(trial_t *self, uint64_t group, view_t method, view_t name)
{
    return name_table_get(self->requests, &(name_table_key_t){group, {name, method}});
}

static void add_requests(trial_t *self, const delta_t *delta, int64_t second)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *record = delta_at(delta, DELTA_REQUESTS, i);
        totals_add_request(&request_of(self, record->group, record->method, record->name)->totals,
                           record);
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_WAITING); i++) {
        const delta_waiting_t *record = delta_at(delta, DELTA_WAITING, i);
        trial_request_t *request = request_of(self, record->group, record->method, record->name);
        if (second > request->waited_in)
            request->longest_wait = 0;
        request->waited_in = MAX(request->waited_in, second);
        if (second == request->waited_in)
            request->longest_wait = MAX(request->longest_wait, record->waiting.longest);
    }
}

void trial_add(trial_t *self, const delta_t *delta, int64_t second)
{
    if (!covers(self, second))
        return;
    add_requests(self, delta, second);
    verdict_add(self->verdict, delta, true);
    self->span.user_time = MIN(self->span.user_time + span_user_time_in(delta, self->group), NEVER);
    for (size_t i = 0; i < delta_count(delta, DELTA_ERRORS); i++) {
        const delta_error_t *record = delta_at(delta, DELTA_ERRORS, i);
        name_table_key_t key = {record->kind, {record->name, record->method, record->message}};
        ((trial_error_t *)name_table_get(self->errors, &key))->count += record->count;
        self->generator_errors += record->kind == FAILURE_GENERATOR ? record->count : 0;
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_WORKER); i++) {
        const delta_worker_t *record = delta_at(delta, DELTA_WORKER, i);
        self->replies += record->delay.count;
        self->inflated_replies += record->inflated;
    }
}

static bool has_overdue(const totals_t *totals, const totals_t *last_second)
{
    waiting_t waiting = last_second->counts.waiting;
    return waiting.count > 0 && waiting.longest > totals_judged(totals)->max;
}

/* Requests that have waited longer than any that finished are missing from the latencies, which
 * flatters a target that leaves some unanswered. Only the oldest one's wait is known. The others
 * are those beyond what the last second's latencies explain, and are taken to be evenly spread. */
static void add_overdue(totals_t *totals, const totals_t *last_second)
{
    if (!has_overdue(totals, last_second))
        return;
    waiting_t waiting = last_second->counts.waiting;
    usec_t slowest = totals_judged(totals)->max;
    double usual = clock_seconds((usec_t)totals_judged(last_second)->sum);
    double count = fmax(floor((double)waiting.count - usual - 3 * sqrt(usual)), 1);
    int64_t steps = (int64_t)fmin(count, PLAN_MAX_USERS);
    histogram_t waits = {0};
    uint64_t hung = 0;
    for (int64_t i = 1; i <= steps; i++) {
        usec_t wait = slowest + llround((double)(waiting.longest - slowest) * (double)i / count);
        histogram_record(&waits, wait);
        hung += wait > MAX(2 * slowest, DELTA_SHORTEST_HANG);
    }
    packed_histogram_t packed = histogram_pack(&waits);
    totals_add_hung(totals, &packed);
    totals->counts.hung -= packed.count - hung;
    packed_histogram_clear(&packed);
    histogram_clear(&waits);
}

static threshold_reading_t read_totals(const trial_threshold_t *one, const threshold_t *threshold,
                                       const totals_t *totals, const totals_t *last_second,
                                       int64_t seconds)
{
    if (!has_overdue(totals, last_second))
        return threshold_check_totals(threshold, one->query, totals, seconds * SECOND);
    totals_t all = {0};
    totals_merge(&all, totals);
    add_overdue(&all, last_second);
    threshold_reading_t reading =
        threshold_check_totals(threshold, one->query, &all, seconds * SECOND);
    totals_clear(&all);
    return reading;
}

static void read_window(trial_threshold_t *one, const totals_t *last_second, int64_t until)
{
    int64_t seconds = one->threshold->window / SECOND;
    totals_t totals = {0};
    query_sum(one->query, until - seconds, until, &totals);
    threshold_reading_t reading = read_totals(one, one->threshold, &totals, last_second, seconds);
    totals_clear(&totals);
    bool is_worse = threshold_is_ceiling(one->threshold) ? reading.value > one->reading.value
                                                         : reading.value < one->reading.value;
    if (reading.known && (is_worse || !one->is_of_window)) {
        one->reading = reading;
        one->is_of_window = true;
        one->is_hopeless = !reading.holds;
    }
}

/* Whether it would still be missed if the rest had as many samples a second, all perfect. */
static bool is_hopeless(const trial_t *self, const trial_threshold_t *one,
                        const totals_t *last_second)
{
    threshold_t eased = *one->threshold;
    double done = (double)self->span.seconds / (double)self->setup.seconds;
    if (!one->reading.known || one->reading.holds || !threshold_is_ceiling(&eased))
        return false;
    if (eased.measure == MEASURE_PERCENTILE)
        eased.percentile = 100 - (100 - eased.percentile) / done;
    else if (eased.measure == MEASURE_MEAN || eased.measure == MEASURE_RPS ||
             threshold_is_share(&eased))
        eased.limit /= done;
    return (eased.measure != MEASURE_PERCENTILE || eased.percentile > 0) &&
           !read_totals(one, &eased, &one->totals, last_second, self->span.seconds).holds;
}

double trial_shortfall(const trial_t *self)
{
    if (self->plan->search.group->open)
        return 0;
    double planned = self->setup.load * ((double)self->span.seconds - REPORT_JITTER_S);
    return fmax(1 - clock_seconds(self->span.user_time) / planned, 0);
}

static void read_shortfall(const trial_t *self, trial_threshold_t *one)
{
    if (!filter_takes(&one->threshold->filter, SCOPE_GROUP,
                      view_of(self->plan->search.group->name)))
        return;
    double share = trial_shortfall(self);
    one->reading = (threshold_reading_t){
        .known = true, .holds = threshold_holds(one->threshold, share), .value = share};
    g_strlcpy(one->reading.text, format_share(share).text, sizeof one->reading.text);
}

static void read_threshold(const trial_t *self, trial_threshold_t *one, int64_t second)
{
    totals_t last_second = {0};
    query_sum(one->query, second, second + 1, &last_second);
    totals_merge(&one->totals, &last_second);
    if (one->threshold->window > 0 && self->span.seconds * SECOND >= one->threshold->window)
        read_window(one, &last_second, second + 1);
    if (!one->is_of_window) {
        one->reading =
            read_totals(one, one->threshold, &one->totals, &last_second, self->span.seconds);
        one->is_hopeless = is_hopeless(self, one, &last_second);
    }
    totals_clear(&last_second);
}

static void note_quickest(trial_t *self, int64_t second)
{
    totals_t totals = {0};
    query_sum(self->query, second, second + 1, &totals);
    if (totals.latency.count > 0)
        self->last_quickest = totals.latency.min;
    if (self->first_quickest == 0)
        self->first_quickest = self->last_quickest;
    totals_clear(&totals);
}

void trial_settle(trial_t *self, const settled_second_t *settled)
{
    double waiting = (double)settled->waiting;
    if (covers(self, settled->second) || settled->second + 1 == self->setup.first)
        g_array_append_val(self->waiting, waiting);
    if (!covers(self, settled->second))
        return;
    span_add_second(&self->span, self->query, settled->second);
    note_quickest(self, settled->second);
    for (size_t i = 0; i < self->plan->threshold_count; i++) {
        trial_threshold_t *one = &self->thresholds[i];
        if (one->threshold->measure == MEASURE_SHORTFALL)
            read_shortfall(self, one);
        else
            read_threshold(self, one, settled->second);
    }
    const health_t *health = &settled->worst_health;
    self->busy_seconds += health_is_overloaded(health);
    self->worst_health.cpu_percent = fmax(self->worst_health.cpu_percent, health->cpu_percent);
    self->worst_health.loop_lag = MAX(self->worst_health.loop_lag, health->loop_lag);
}

void trial_close(trial_t *self)
{
    int64_t end = self->span.first + self->span.seconds;
    totals_t last_second = {0};
    query_sum(self->query, end - 1, end, &last_second);
    add_overdue(&self->span.totals, &last_second);
    totals_clear(&last_second);
}

double trial_iterations_going(const trial_t *self)
{
    const totals_counts_t *counts = &query_whole(self->query)->counts;
    return fmax((double)counts->started - (double)counts->attempts, 0);
}
