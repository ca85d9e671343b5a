#include "master/capacity/judge.h"

#include <math.h>

#include "common/base/text.h"
#include "common/plan/search.h"
#include "common/stats/median.h"
#include "master/summary/format.h"

/* A queue that keeps this share of the load is growing, and with the second it is beyond hope. */
#define GROWING_SHARE 0.005
#define RUNAWAY_SHARE 0.1
#define TOLERATED_SHORTFALL 0.05
#define QUEUED_RATIO 1.3
#define MANY_INFLATED 0.05
#define MUCH_OF_LIMIT 0.2
#define NOTABLE_WAIT (10 * MILLISECOND)

enum { LEAST_SECONDS = 2, LEAST_SAMPLES = 10, SATURATED_SECONDS = 2 };

static judgement_t G_GNUC_PRINTF(3, 4)
    judged(trial_result_t result, const char *limit, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    judgement_t judgement = {result, g_strdup(limit), g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    return judgement;
}

void judgement_clear(judgement_t *self)
{
    g_clear_pointer(&self->limit, g_free);
    g_clear_pointer(&self->reason, g_free);
}

static const judgement_t PASSED = {.result = TRIAL_PASSED};

static char *name_of(const name_table_key_t *key)
{
    const char *method = key->texts[1].data;
    return g_strconcat(method, *method ? " " : "", key->texts[0].data, NULL);
}

/* It compares the medians of the trial's thirds, so that one stall is not taken for a trend. */
static bool queue_grows(const trial_t *trial, double share)
{
    size_t count = trial->waiting->len, third = MAX(count / 3, 1);
    if (count < 2)
        return false;
    g_autofree double *waiting = g_memdup2(trial->waiting->data, count * sizeof(double));
    double first = median_of(waiting, third), last = median_of(waiting + count - third, third);
    double middle = count > 2 ? median_of(waiting + third, count - 2 * third) : (first + last) / 2;
    double growth = (last - first) * (double)(count - 1) / (double)(count - third);
    /* Of an iteration's many requests, it may be only one that queues. */
    const totals_counts_t *counts = &trial->span.totals.counts;
    uint64_t done = counts->attempts > 0 ? MIN(counts->attempts, counts->count) : counts->count;
    double sent = (double)done + growth;
    /* Random arrivals are above their rate in every other trial. */
    double chance = trial->plan->search.group->poisson ? sqrt(sent) : 0;
    return first < middle && middle < last && growth > fmax(share * sent, chance) &&
           last - first > 3 * sqrt(middle + 1);
}

static const trial_error_t *commonest_error(const trial_t *trial, const filter_t *filter)
{
    const trial_error_t *commonest = NULL;
    for (size_t i = 0; i < name_table_count(trial->errors); i++) {
        const trial_error_t *error = name_table_at(trial->errors, i);
        if (filter_takes_request(filter, error->key.texts[1], error->key.texts[0]) &&
            (!commonest || error->count > commonest->count))
            commonest = error;
    }
    return commonest;
}

static void name_error(const trial_t *trial, const filter_t *filter, GString *reason)
{
    const trial_error_t *error = commonest_error(trial, filter);
    g_autofree char *name = error ? name_of(&error->key) : NULL;
    if (error)
        g_string_append_printf(reason, ", most often on %s: %s", name, error->key.texts[2].data);
}

/* Names the worst request, unless all of them miss the threshold, as in a shared queue. */
static void name_slowest(const trial_t *trial, const trial_threshold_t *one, GString *reason)
{
    const filter_t *filter = &one->threshold->filter;
    const trial_request_t *worst = NULL;
    double worst_value = 0;
    bool some_hold = false;
    for (size_t i = 0; i < name_table_count(trial->requests); i++) {
        const trial_request_t *request = name_table_at(trial->requests, i);
        const name_table_key_t *key = &request->key;
        if (!filter_takes(filter, SCOPE_GROUP, view_of(trial->plan->groups[key->number].name)) ||
            !filter_takes_request(filter, key->texts[1], key->texts[0]))
            continue;
        threshold_reading_t reading = threshold_check_totals(
            one->threshold, one->query, &request->totals, trial->span.seconds * SECOND);
        some_hold |= reading.holds;
        if (reading.known && !reading.holds && reading.value > worst_value) {
            worst = request;
            worst_value = reading.value;
        }
    }
    g_autofree char *name = worst && some_hold ? name_of(&worst->key) : NULL;
    if (name)
        g_string_append_printf(reason, ", first on %s", name);
}

static bool is_missed(const trial_threshold_t *one)
{
    return search_is_limited_by(one->threshold) && one->reading.known && !one->reading.holds;
}

static judgement_t waited_inside(void)
{
    return judged(
        TRIAL_LIMITED, LIMIT_GENERATOR,
        "requests wait in the generator; add workers, or raise http.connections if it is set");
}

/* Whether the target's own part of a missed latency holds, and the rest is much of the limit. */
static bool is_missed_by_waiting(const trial_t *trial, const trial_threshold_t *one)
{
    usec_t duration = trial->span.seconds * SECOND;
    totals_t sent = {.counts = one->totals.counts, .latency = one->totals.latency};
    threshold_reading_t own = threshold_check_totals(one->threshold, one->query, &sent, duration);
    threshold_reading_t all =
        threshold_check_totals(one->threshold, one->query, &one->totals, duration);
    return one->totals.counts.hung == 0 && own.holds &&
           all.value - own.value > MUCH_OF_LIMIT * one->threshold->limit;
}

/* A dropped arrival is not the target's miss; see judge_arrivals. */
static judgement_t judge_thresholds(const trial_t *trial)
{
    for (size_t i = 0; i < trial->plan->threshold_count; i++) {
        const trial_threshold_t *one = &trial->thresholds[i];
        const threshold_t *threshold = one->threshold;
        if (!is_missed(one) || threshold->measure == MEASURE_DROPPED)
            continue;
        if (threshold_is_latency(threshold) && is_missed_by_waiting(trial, one))
            return waited_inside();
        g_autofree char *label = threshold_label(threshold);
        g_autoptr(GString) reason = g_string_new(NULL);
        g_string_printf(reason, "\"%s\" is missed with %s", label, one->reading.text);
        unsigned others = filter_scopes(&threshold->filter) &
                          ~(SCOPE_BIT(SCOPE_REQUEST) | SCOPE_BIT(SCOPE_GROUP));
        if (one->totals.counts.count == 0 && one->totals.counts.waiting.count > 0)
            g_string_append(reason, ", and none of its requests is answered");
        else if (!others && threshold->measure == MEASURE_FAILURE_RATE)
            name_error(trial, &threshold->filter, reason);
        else if (!others && threshold_is_latency(threshold) && threshold_is_ceiling(threshold))
            name_slowest(trial, one, reason);
        return judged(TRIAL_MISSED, label, "%s", reason->str);
    }
    return PASSED;
}

static judgement_t judge_failures(const trial_t *trial)
{
    const char *noun;
    const name_table_key_t *commonest;
    int64_t count = verdict_unallowed(trial->verdict, (double)trial->span.totals.counts.attempts,
                                      &noun, &commonest);
    if (count == 0)
        return PASSED;
    g_autoptr(GString) reason = g_string_new(NULL);
    g_string_printf(reason, "%s %s%s fail%s and no threshold allows it", units_count(count).text,
                    noun, text_plural(count), count == 1 ? "s" : "");
    g_autofree char *name = name_of(commonest);
    name_error(trial, &(filter_t){.names[SCOPE_REQUEST] = *name ? name : NULL}, reason);
    return judged(TRIAL_MISSED, LIMIT_FAILURES, "%s", reason->str);
}

/* With a short trial, such a request may never come to its timeout. */
static judgement_t judge_hangs(const trial_t *trial)
{
    usec_t least = MAX(trial->setup.seconds * SECOND / 2, DELTA_SHORTEST_HANG);
    for (size_t i = 0; i < name_table_count(trial->requests); i++) {
        const trial_request_t *request = name_table_at(trial->requests, i);
        const name_table_key_t *key = &request->key;
        if (request->waited_in != trial->span.first + trial->span.seconds - 1 ||
            request->longest_wait <= MAX(least, 2 * totals_judged(&request->totals)->max) ||
            verdict_allows_hang(trial->verdict, key->number, key->texts[1], key->texts[0]))
            continue;
        g_autofree char *name = name_of(key);
        return judged(TRIAL_MISSED, LIMIT_FAILURES, "%s is still unanswered after %s", name,
                      format_seconds(clock_seconds(request->longest_wait)).text);
    }
    return PASSED;
}

static judgement_t judge_queue(const trial_t *trial)
{
    if (!queue_grows(trial, GROWING_SHARE))
        return PASSED;
    const totals_t *totals = &trial->span.totals;
    if (totals->counts.hung == 0 &&
        totals->scheduled.sum > 2 * totals->latency.sum + totals->latency.count * NOTABLE_WAIT)
        return waited_inside();
    const double *waiting = &g_array_index(trial->waiting, double, 0);
    return judged(TRIAL_MISSED, LIMIT_QUEUE, "the queue keeps growing, from %s to %s requests",
                  format_brief(waiting[0]).text,
                  format_brief(waiting[trial->waiting->len - 1]).text);
}

/* Whether a threshold on that measure was read, and holds. */
static bool is_allowed(const trial_t *trial, measure_t measure)
{
    bool allowed = false;
    for (size_t i = 0; i < trial->plan->threshold_count; i++) {
        const trial_threshold_t *one = &trial->thresholds[i];
        if (one->threshold->measure != measure ||
            !filter_takes(&one->threshold->filter, SCOPE_GROUP,
                          view_of(trial->plan->search.group->name)))
            continue;
        if (!one->reading.holds)
            return false;
        allowed = true;
    }
    return allowed;
}

static judgement_t judge_users(const trial_t *trial, const trial_facts_t *facts)
{
    if (trial_shortfall(trial) <= TOLERATED_SHORTFALL || is_allowed(trial, MEASURE_SHORTFALL))
        return PASSED;
    units_text_t running = format_brief(span_delivered(&trial->span, false));
    int64_t lost = facts->lost_users - trial->setup.lost_before;
    if (lost > 0)
        return judged(TRIAL_MISSED, LIMIT_FAILURES, "failures end %s user%s, and only %s run",
                      units_count(lost).text, text_plural(lost), running.text);
    return judged(TRIAL_LIMITED, LIMIT_GENERATOR,
                  "only %s run: the others ended by themselves, or started late", running.text);
}

static double most_waiting(const trial_t *trial)
{
    double most = 0;
    for (guint i = 0; i < trial->waiting->len; i++)
        most = fmax(most, g_array_index(trial->waiting, double, i));
    return most;
}

static judgement_t judge_arrivals(const trial_t *trial, const trial_facts_t *facts)
{
    const totals_counts_t *counts = &trial->span.totals.counts;
    int64_t dropped = (int64_t)MIN(counts->dropped, INT64_MAX);
    units_text_t users = units_count(facts->max_users);
    if (dropped > 0 && !is_allowed(trial, MEASURE_DROPPED)) {
        if (facts->users_are_ample && 2 * most_waiting(trial) >= (double)facts->max_users)
            return judged(TRIAL_MISSED, LIMIT_QUEUE, "the queue grows until it holds all %s users",
                          users.text);
        return judged(TRIAL_LIMITED, LIMIT_USER_CAP,
                      "all %s users are busy, and %s arrival%s dropped; raise -u (max_users)",
                      users.text, units_count(dropped).text, dropped == 1 ? " is" : "s are");
    }
    double due = trial->setup.load * (double)trial->span.seconds;
    double slack = 0.02 * due + trial->setup.load / 5 + 2 +
                   (trial->plan->search.group->poisson ? 5 * sqrt(due) : 0);
    if ((double)(counts->started + counts->dropped) >= due - slack)
        return PASSED;
    return judged(TRIAL_LIMITED, LIMIT_GENERATOR, "the generator starts only %s of %s iterations",
                  format_brief((double)counts->started).text, format_brief(round(due)).text);
}

static bool has_data(const trial_t *trial)
{
    for (size_t i = 0; i < trial->plan->threshold_count; i++)
        if (search_is_limited_by(trial->thresholds[i].threshold) &&
            trial->thresholds[i].reading.known)
            return true;
    return false;
}

/* A load that arrived on schedule and passed has passed, however hard the generator worked. But
 * users on a saturated worker are slow, and so are less load than their number says. */
static judgement_t judge_generator(const trial_t *trial, bool passed)
{
    const health_t *worst = &trial->worst_health;
    int64_t seconds = trial->span.seconds;
    bool busy = trial->busy_seconds >= MIN(SATURATED_SECONDS, seconds) || worst->loop_lag >= SECOND;
    if (passed)
        busy = busy && !trial->plan->search.group->open && 4 * trial->busy_seconds >= seconds;
    if (busy)
        return judged(TRIAL_LIMITED, LIMIT_GENERATOR,
                      "the generator is saturated (%.0f%% CPU, %s ms of loop lag); add workers",
                      worst->cpu_percent, format_brief(round((double)worst->loop_lag / 1000)).text);
    if (!passed && trial->generator_errors > 0)
        return judged(TRIAL_LIMITED, LIMIT_GENERATOR,
                      "the generator runs out of descriptors or ports; add workers");
    if (!passed && trial->inflated_replies >= LEAST_SAMPLES &&
        (double)trial->inflated_replies >= MANY_INFLATED * (double)trial->replies)
        return judged(TRIAL_LIMITED, LIMIT_GENERATOR,
                      "the latencies are partly the generator's own; add workers");
    return PASSED;
}

static judgement_t judge_target(const trial_t *trial, const trial_facts_t *facts)
{
    static judgement_t (*const judges[])(const trial_t *) = {judge_thresholds, judge_failures,
                                                             judge_queue, judge_hangs};
    for (size_t i = 0; i < G_N_ELEMENTS(judges); i++) {
        judgement_t judgement = judges[i](trial);
        if (judgement.result != TRIAL_PASSED)
            return judgement;
    }
    return (trial->plan->search.group->open ? judge_arrivals : judge_users)(trial, facts);
}

judgement_t judge_trial(const trial_t *trial, const trial_facts_t *facts)
{
    judgement_t target = judge_target(trial, facts);
    judgement_t generator = judge_generator(trial, target.result == TRIAL_PASSED);
    if (generator.result != TRIAL_PASSED) {
        judgement_clear(&target);
        return generator;
    }
    if (target.result == TRIAL_PASSED && !has_data(trial))
        return judged(TRIAL_EMPTY, LIMIT_NO_DATA, "no threshold has any data");
    return target;
}

/* A request that is still unanswered is as slow as it has waited, but may yet succeed. */
static bool is_surely_missed(const trial_t *trial, const trial_threshold_t *one)
{
    if (!is_missed(one) || one->threshold->measure != MEASURE_FAILURE_RATE)
        return is_missed(one);
    threshold_reading_t finished = threshold_check_totals(one->threshold, one->query, &one->totals,
                                                          trial->span.seconds * SECOND);
    return finished.known && !finished.holds;
}

static bool has_unallowed_failures(const trial_t *trial, double attempts)
{
    const char *noun;
    const name_table_key_t *commonest;
    return verdict_unallowed(trial->verdict, attempts, &noun, &commonest) > 0;
}

/* Slow requests pile up at first as a queue does, but only in a queue does the quickest slow. */
bool judge_may_be_early(const trial_t *trial, const judgement_t *judgement)
{
    const totals_counts_t *counts = &trial->span.totals.counts;
    if (!trial_is_setback(judgement->result))
        return counts->attempts == 0 || 2 * counts->attempts < counts->started;
    for (size_t i = 0; i < trial->plan->threshold_count; i++)
        if (is_surely_missed(trial, &trial->thresholds[i]))
            return false;
    return judgement->result == TRIAL_MISSED && counts->dropped == 0 &&
           trial_shortfall(trial) <= TOLERATED_SHORTFALL &&
           !has_unallowed_failures(trial, (double)counts->attempts) &&
           (double)trial->last_quickest <=
               QUEUED_RATIO * (double)trial->first_quickest + NOTABLE_WAIT;
}

bool judge_is_hopeless(const trial_t *trial)
{
    if (trial->span.seconds < LEAST_SECONDS)
        return false;
    for (size_t i = 0; i < trial->plan->threshold_count; i++)
        if (is_missed(&trial->thresholds[i]) && trial->thresholds[i].is_hopeless)
            return true;
    double attempts = (double)trial->span.totals.counts.attempts * (double)trial->setup.seconds /
                      (double)trial->span.seconds;
    return has_unallowed_failures(trial, attempts) ||
           (trial->span.totals.counts.dropped > 0 && !is_allowed(trial, MEASURE_DROPPED)) ||
           (trial->span.seconds > LEAST_SECONDS && queue_grows(trial, RUNAWAY_SHARE));
}
