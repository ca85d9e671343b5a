#include "master/capacity/capacity.h"

#include <math.h>

#include "common/base/invariant.h"
#include "common/base/units.h"
#include "master/capacity/conclusion.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

enum {
    /* An open group gets this many times the users that its load seems to need. */
    USER_MARGIN = 4,
    MOST_ADDED_USERS = 1000000,
    LONGEST_CYCLE = 4, /* in trials */
};

typedef enum {
    PHASE_TO_DRAIN, /* the order to lower the load is yet to be asked for */
    PHASE_DRAINING,
    PHASE_TO_TRY,
    PHASE_TRYING,
    PHASE_OVER,
} phase_t;

struct capacity {
    const plan_t *plan;
    const plan_search_t *search;
    const settings_t *settings;
    const shortfall_t *shortfall;
    const results_t *results;

    phase_t phase;
    bool stopped;
    search_step_t step;
    trial_t *trial;
    GArray *history; /* of search_trial_t */
    GArray *records; /* of trial_record_t, one for each of those */
    json_t *rows;    /* likewise */

    double level;      /* as last ordered */
    int64_t max_users; /* of an open group */
    double cycle; /* the seconds that an iteration takes, with any wait, at a load that passed */
    uint64_t usual_waiting; /* at the end of the last trial that passed */
    double usual_load;      /* of that trial */
    usec_t slowest;         /* reply of the trials that passed */
    usec_t risen_at, rest_until, drain_until;
};

static bool is_of_rate(const capacity_t *self)
{
    return self->search->group->open;
}

static void take_next_step(capacity_t *self)
{
    search_range_t range = {self->search->first, self->search->max, !is_of_rate(self)};
    self->step = search_next(&range, (const search_trial_t *)(void *)self->history->data,
                             self->history->len);
    INVARIANT(self->step.state != SEARCH_GOING ||
              (self->step.load > 0 && self->step.load <= self->search->max));
}

static int64_t trial_seconds(const capacity_t *self)
{
    int64_t seconds = self->search->trial / SECOND;
    if (self->step.kind == TRIAL_RECOVER)
        return (seconds + 3) / 4;
    return self->step.kind == TRIAL_CONFIRM ? 2 * seconds : seconds;
}

/* From half a trial to four, as setbacks follow one another. But until some load has passed, the
 * target may simply be down. */
static usec_t rest_time(const capacity_t *self)
{
    unsigned setbacks = self->step.setbacks;
    unsigned doublings = MIN(setbacks, self->step.lower > 0 ? 5U : 2U);
    return setbacks < 2 ? 0 : self->search->trial / 8 << doublings;
}

static int64_t users_wanted(const capacity_t *self, double rate)
{
    return (int64_t)fmin(ceil(USER_MARGIN * rate * self->cycle), MOST_ADDED_USERS);
}

static controller_order_t move_to(capacity_t *self, double level, usec_t over)
{
    self->level = level;
    if (self->search->adds_users)
        self->max_users = MAX(self->max_users, users_wanted(self, level));
    return (controller_order_t){.kind = ORDER_MOVE,
                                .users = is_of_rate(self) ? self->max_users : llround(level),
                                .rate = level,
                                .over = over,
                                .replaces_ended = true};
}

/* Fewer users are a shorter queue already, and those that stay need not log in again. */
static controller_order_t begin_drain(capacity_t *self, usec_t at)
{
    self->phase = PHASE_DRAINING;
    self->rest_until = at + rest_time(self);
    self->drain_until = self->rest_until + self->settings->timeout;
    double users = floor(fmin(self->step.load, self->level) / (rest_time(self) > 0 ? 2 : 1));
    return move_to(self, is_of_rate(self) ? 0 : users, 0);
}

static usec_t cycle_time(const capacity_t *self)
{
    return llround(fmin(self->cycle * SECOND, (double)(LONGEST_CYCLE * self->search->trial)));
}

/* Users that start within one iteration's time would go on sending in waves. */
static usec_t rise_time(const capacity_t *self, double rise)
{
    const plan_group_t *group = self->search->group;
    if (self->search->ramp_up != SETTING_UNSET)
        return self->search->ramp_up;
    if (!group->open && group->keeps_pace)
        return llround(fmin(rise / group->spawn_rate * SECOND, 10000.0 * HOUR));
    return MAX(self->search->trial / 10, group->open ? 0 : cycle_time(self));
}

/* A new rate has reached the last requests of an iteration only when that has run its course. */
static controller_order_t begin_trial(capacity_t *self, usec_t at)
{
    double rise = self->step.load - self->level;
    usec_t over = rise > 0 ? rise_time(self, rise) : 0;
    usec_t settling = self->search->trial / 10 + (is_of_rate(self) ? cycle_time(self) * 3 / 2 : 0);
    usec_t warm_up = self->history->len == 0 ? self->settings->warm_up : 0;
    usec_t from = at + MAX(over + settling, warm_up);
    self->phase = PHASE_TRYING;
    self->risen_at = at + over;
    trial_begin(self->trial, (trial_setup_t){.load = self->step.load,
                                             .first = (from + SECOND - 1) / SECOND,
                                             .seconds = trial_seconds(self),
                                             .lost_before = self->shortfall->lost});
    return move_to(self, self->step.load, over);
}

static bool ask(void *context, const plan_group_t *group G_GNUC_UNUSED,
                usec_t group_start G_GNUC_UNUSED, usec_t at, controller_order_t *order,
                GError **error G_GNUC_UNUSED)
{
    capacity_t *self = context;
    *order = self->phase == PHASE_TO_DRAIN ? begin_drain(self, at)
             : self->phase == PHASE_TO_TRY ? begin_trial(self, at)
                                           : (controller_order_t){.kind = ORDER_KEEP};
    return true;
}

controller_t capacity_controller(capacity_t *self)
{
    return (controller_t){ask, self};
}

static const char *kind_name(trial_kind_t kind)
{
    static const char *const names[] = {
        [TRIAL_CLIMB] = "climb",   [TRIAL_DESCEND] = "descend", [TRIAL_BISECT] = "bisect",
        [TRIAL_REPEAT] = "repeat", [TRIAL_CONFIRM] = "confirm", [TRIAL_RECOVER] = "recover",
    };
    return names[kind];
}

static json_t *readings_json(const trial_t *trial)
{
    json_t *list = json_array();
    for (size_t i = 0; i < trial->plan->threshold_count; i++) {
        const threshold_reading_t *reading = &trial->thresholds[i].reading;
        json_t *json = json_object();
        value_set_number(json, "value", reading->known ? reading->value : NAN);
        value_set(json, "value_text", value_text_or_null(reading->known ? reading->text : NULL));
        json_array_append_new(list, json);
    }
    return list;
}

static json_t *row_of(const capacity_t *self, const judgement_t *judgement)
{
    const span_t *span = &self->trial->span;
    bool is_judged = judgement->result == TRIAL_PASSED || judgement->result == TRIAL_MISSED;
    json_t *row = json_object();
    value_set_number(row, "time_s", (double)span->first);
    value_set_number(row, "width_s", (double)span->seconds);
    value_set(row, "kind", json_string(kind_name(self->step.kind)));
    value_set_number(row, "load", self->step.load);
    value_set(row, "passed",
              is_judged ? json_boolean(judgement->result == TRIAL_PASSED) : json_null());
    value_set(row, "limit", value_text_or_null(judgement->limit));
    value_set(row, "reason", judgement->reason ? json_string(judgement->reason) : json_null());
    value_set(row, "thresholds", readings_json(self->trial));
    span_describe(span, is_of_rate(self), self->results, row);
    return row;
}

static void record(capacity_t *self, judgement_t judgement)
{
    trial_record_t entry = {{self->step.kind, self->step.load, judgement.result},
                            judgement,
                            g_new(threshold_reading_t, self->plan->threshold_count)};
    for (size_t i = 0; i < self->plan->threshold_count; i++)
        entry.readings[i] = self->trial->thresholds[i].reading;
    g_array_append_val(self->history, entry.trial);
    g_array_append_val(self->records, entry);
    trial_close(self->trial);
    json_array_append_new(self->rows, row_of(self, &judgement));
}

static void clear_record(void *pointer)
{
    trial_record_t *entry = pointer;
    judgement_clear(&entry->judgement);
    g_free(entry->readings);
}

/* By Little's law. */
static void learn_cycle(capacity_t *self)
{
    const span_t *span = &self->trial->span;
    self->cycle = is_of_rate(self) ? trial_iterations_going(self->trial) / self->step.load
                                   : summary_ratio(clock_seconds(span->user_time),
                                                   (double)span->totals.counts.iterations);
}

/* A cap that nobody asked for is no answer, so the load is tried again with a higher one. */
static bool raises_cap(capacity_t *self, const judgement_t *judgement)
{
    if (!self->search->adds_users || g_strcmp0(judgement->limit, LIMIT_USER_CAP) != 0 ||
        self->max_users >= MOST_ADDED_USERS)
        return false;
    self->cycle = fmax(self->cycle, (double)self->max_users / self->step.load);
    return true;
}

/* Until a load has passed, nothing says how long a healthy request or iteration takes. */
static bool may_be_unsettled(const capacity_t *self)
{
    usec_t longest = MAX(LONGEST_CYCLE * self->search->trial, self->settings->timeout);
    if (self->step.lower > 0)
        longest = MIN(longest, 2 * self->slowest);
    return self->trial->setup.first * SECOND < self->risen_at + longest;
}

/* Reports of the very next second may have come already. */
static void measure_afresh(capacity_t *self, const settled_second_t *settled)
{
    trial_setup_t setup = self->trial->setup;
    setup.first = settled->second + 2;
    trial_begin(self->trial, setup);
}

static void end_trial(capacity_t *self, const settled_second_t *settled)
{
    bool has_passed = self->step.lower > 0;
    trial_facts_t facts = {.max_users = self->max_users,
                           .users_are_ample = self->search->adds_users && has_passed &&
                                              self->max_users < MOST_ADDED_USERS,
                           .lost_users = self->shortfall->lost};
    judgement_t judgement = judge_trial(self->trial, &facts);
    if (may_be_unsettled(self) && judge_may_be_early(self->trial, &judgement)) {
        judgement_clear(&judgement);
        measure_afresh(self, settled);
        return;
    }
    if (raises_cap(self, &judgement)) {
        judgement.result = TRIAL_VOID;
        g_free(judgement.reason);
        judgement.reason = g_strdup_printf("all %s users are busy, so it is tried again with more",
                                           units_count(self->max_users).text);
    }
    if (judgement.result == TRIAL_PASSED || judgement.result == TRIAL_EMPTY) {
        learn_cycle(self);
        self->slowest = MAX(self->slowest, self->trial->span.totals.latency.max);
        self->usual_waiting = settled->waiting;
        self->usual_load = self->step.load;
    }
    bool is_setback = trial_is_setback(judgement.result);
    record(self, judgement);
    take_next_step(self);
    self->phase = self->step.state != SEARCH_GOING ? PHASE_OVER
                  : is_setback                     ? PHASE_TO_DRAIN
                                                   : PHASE_TO_TRY;
}

static bool has_drained(const capacity_t *self, const settled_second_t *settled)
{
    double usual = is_of_rate(self) ? (double)self->usual_waiting
                                    : fmax((double)self->usual_waiting, self->level);
    return (double)settled->waiting <= usual + 3 * sqrt(usual) + 1 &&
           settled->worst_health.loop_lag < HEALTH_MAX_LOOP_LAG;
}

/* A rate under which the queue has run away already is measured at once, and so soon ended. */
static void cut_settling_short(capacity_t *self, const settled_second_t *settled)
{
    trial_setup_t setup = self->trial->setup;
    if (!is_of_rate(self) || self->usual_load == 0 || settled->second + 2 >= setup.first ||
        settled->second * SECOND < self->risen_at)
        return;
    double usual = (double)(self->usual_waiting + 1) * fmax(setup.load / self->usual_load, 1);
    if ((double)settled->waiting > 4 * usual + setup.load / 2)
        measure_afresh(self, settled);
}

static void settle(void *context, const settled_second_t *settled)
{
    capacity_t *self = context;
    usec_t now = (settled->second + 1) * SECOND;
    if (self->phase == PHASE_TRYING) {
        cut_settling_short(self, settled);
        trial_settle(self->trial, settled);
        if (self->trial->span.seconds == self->trial->setup.seconds ||
            judge_is_hopeless(self->trial))
            end_trial(self, settled);
    }
    if (self->phase == PHASE_TO_DRAIN && is_of_rate(self) && rest_time(self) == 0 &&
        has_drained(self, settled))
        self->phase = PHASE_TO_TRY;
    if (self->phase == PHASE_DRAINING && now >= self->rest_until &&
        (now >= self->drain_until || has_drained(self, settled)))
        self->phase = PHASE_TO_TRY;
}

static void add(void *context, const delta_t *delta, int64_t second)
{
    capacity_t *self = context;
    if (self->phase == PHASE_TRYING)
        trial_add(self->trial, delta, second);
}

bool capacity_is_over(const capacity_t *self)
{
    return self->phase == PHASE_OVER;
}

void capacity_stop(capacity_t *self)
{
    if (self->phase == PHASE_TRYING && self->trial->span.seconds > 0)
        record(self, (judgement_t){TRIAL_VOID, NULL, g_strdup("the run was stopped")});
    self->stopped |= self->phase != PHASE_OVER;
    self->phase = PHASE_OVER;
}

static json_t *current_json(const capacity_t *self)
{
    if (self->phase == PHASE_OVER)
        return json_null();
    int64_t done = self->phase == PHASE_TRYING ? self->trial->span.seconds : 0;
    bool draining = self->phase == PHASE_TO_DRAIN || self->phase == PHASE_DRAINING;
    return json_pack("{sssssfsfsf}", "state",
                     draining   ? "draining"
                     : done > 0 ? "measuring"
                                : "settling",
                     "kind", kind_name(self->step.kind), "load", self->step.load, "done_s",
                     (double)done, "width_s", (double)trial_seconds(self));
}

static void describe(void *context, json_t *summary)
{
    const capacity_t *self = context;
    conclusion_t conclusion = {self->plan, (const trial_record_t *)(void *)self->records->data,
                               self->records->len, self->step, self->stopped};
    json_t *json = json_object();
    value_set(json, "of", json_string(is_of_rate(self) ? "rate" : "users"));
    value_set(json, "group", value_text_or_null(self->search->group->name));
    value_set_number(json, "max", self->search->max);
    value_set_number(json, "trial_s", clock_seconds(self->search->trial));
    conclusion_describe(&conclusion, json);
    value_set(json, "current", current_json(self));
    value_set(json, "trials", json_deep_copy(self->rows));
    value_set(summary, "capacity", json);
    conclusion_amend_thresholds(&conclusion, json_object_get(summary, "thresholds"));
}

capacity_t *capacity_new(const plan_t *plan, const settings_t *settings,
                         const shortfall_t *shortfalls, results_t *results)
{
    capacity_t *self = g_new(capacity_t, 1);
    *self = (capacity_t){.plan = plan,
                         .search = &plan->search,
                         .settings = settings,
                         .shortfall = &shortfalls[plan->search.group - plan->groups],
                         .results = results,
                         .phase = PHASE_TO_TRY,
                         .trial = trial_new(plan, results),
                         .history = g_array_new(FALSE, FALSE, sizeof(search_trial_t)),
                         .records = g_array_new(FALSE, FALSE, sizeof(trial_record_t)),
                         .rows = json_array(),
                         .max_users = plan->search.group->users};
    g_array_set_clear_func(self->records, clear_record);
    take_next_step(self);
    results_observe(results, (results_observer_t){add, settle, NULL, describe, self});
    return self;
}

void capacity_destroy(capacity_t **self)
{
    if (!*self)
        return;
    trial_destroy(&(*self)->trial);
    g_array_unref((*self)->history);
    g_array_unref((*self)->records);
    json_decref((*self)->rows);
    g_clear_pointer(self, g_free);
}
