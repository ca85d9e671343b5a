#include "master/run/collector.h"

#include "master/report/jtl.h"

struct collector {
    run_context_t *context;
    schedule_t *schedule;
    jtl_t *samples;
    results_t *results;
    char *scenario_hash;
    int64_t epoch; /* deltas from earlier ones are not measured */
    usec_t epoch_from;
    bool warming_up, reset_when_steady, stopping;
    int64_t settled_seconds, health_second, workers;
    usec_t ended_at;
};

static int64_t users_around(const void *user_counts, int64_t group, usec_t at)
{
    return user_counts_around(user_counts, group, at);
}

collector_t *collector_new(run_context_t *context, schedule_t *schedule, const bundle_t *bundle,
                           const outputs_t *outputs, usec_t started_utc)
{
    jtl_users_t users = {users_around, context->user_counts};
    jtl_t *samples = outputs->samples ? jtl_open(outputs->samples, users) : NULL;
    collector_t *self = g_new(collector_t, 1);
    *self = (collector_t){.context = context,
                          .schedule = schedule,
                          .samples = samples,
                          .scenario_hash = bundle_hash(bundle),
                          .warming_up = context->settings->warm_up > 0,
                          .reset_when_steady = context->settings->reset_stats,
                          .ended_at = NEVER};
    self->results = results_new(&(results_config_t){.plan = context->plan,
                                                    .settings = context->settings,
                                                    .scenario_name = bundle_file(bundle, 0)->name,
                                                    .scenario_hash = self->scenario_hash,
                                                    .run_id = context->members.run,
                                                    .started_utc = started_utc,
                                                    .shortfalls = context->shortfalls,
                                                    .samples = jtl_sink(samples),
                                                    .row_history = outputs->csv_full_history});
    if (self->warming_up) {
        self->epoch = 1;
        self->epoch_from = NEVER;
        results_measure_from(self->results, NEVER);
    }
    return self;
}

void collector_destroy(collector_t **self)
{
    if (!*self)
        return;
    results_destroy(&(*self)->results);
    jtl_close(&(*self)->samples, NULL);
    g_free((*self)->scenario_hash);
    g_clear_pointer(self, g_free);
}

results_t *collector_results(const collector_t *self)
{
    return self->results;
}

static void send_epoch(const collector_t *self, const member_t *member)
{
    if (self->epoch == 0 || self->epoch_from == NEVER || !member_is_active(member))
        return;
    message_t *order = message_new(MESSAGE_MEASURE);
    order->measure.epoch = self->epoch;
    order->measure.from = self->epoch_from;
    members_send(&self->context->members, member, order);
}

void collector_add_member(collector_t *self, member_t *member, usec_t now)
{
    member->closed_seconds = MAX(now, 0) / SECOND;
    results_set_worker_state(self->results, member->id, "running");
    send_epoch(self, member);
}

static void measure_from(collector_t *self, usec_t at)
{
    self->epoch++;
    self->epoch_from = at;
    self->warming_up = false;
    results_measure_from(self->results, at);
    user_counts_restart_peak(self->context->user_counts, at);
    results_set_peak(self->results, user_counts_peak(self->context->user_counts));
    for (size_t i = 0; i < self->context->plan->group_count; i++)
        if (self->context->shortfalls[i].planned_until <= at)
            self->context->shortfalls[i] = (shortfall_t){0};
    for (guint i = 0; i < members_total(&self->context->members); i++)
        send_epoch(self, members_at(&self->context->members, i));
}

void collector_reset(collector_t *self, usec_t now)
{
    /* Nothing is measured before the warm-up ends, so there is nothing to drop. */
    if (now >= self->epoch_from || self->epoch == 0)
        measure_from(self, CLAMP(now, 0, self->ended_at));
}

bool collector_merge(collector_t *self, member_t *member, const message_stats_t *stats, usec_t now,
                     GError **error)
{
    if (stats->second < 0 || stats->second > now / SECOND + 60 ||
        stats->iterations->len != self->context->plan->group_count)
        return error_set(error, "`stats` do not fit this run");
    results_delta_t delta = {
        .worker = member->id, .second = stats->second, .measured = stats->epoch == self->epoch};
    delta.delta.data = g_bytes_get_data(stats->delta, &delta.delta.length);
    member->closed_seconds = MAX(member->closed_seconds, stats->second + stats->closes_second);
    memcpy(member->iterations, stats->iterations->data, stats->iterations->len * sizeof(int64_t));
    return results_merge(self->results, &delta, error);
}

static void settle_until(collector_t *self, int64_t seconds, int64_t workers)
{
    for (; self->settled_seconds < seconds; self->settled_seconds++) {
        results_load_t load = {.workers = workers};
        load.users =
            user_counts_settle(self->context->user_counts, (self->settled_seconds + 1) * SECOND);
        schedule_count_shortfall(self->schedule, self->epoch_from, self->settled_seconds * SECOND,
                                 MIN((self->settled_seconds + 1) * SECOND, self->ended_at));
        schedule_intended(self->schedule, self->settled_seconds, &load);
        results_set_peak(self->results, user_counts_peak(self->context->user_counts));
        results_settle(self->results, self->settled_seconds, &load);
    }
}

void collector_record_health(collector_t *self, const member_t *member)
{
    if (member_is_active(member))
        results_add_health(self->results, member->id, &member->worker->health);
}

void collector_tick(collector_t *self, usec_t now)
{
    usec_t main_start = schedule_main_start(self->schedule);
    if (self->warming_up && main_start != NEVER)
        measure_from(self, main_start + self->context->settings->warm_up);
    if (self->reset_when_steady && now >= self->epoch_from &&
        schedule_is_steady(self->schedule, now)) {
        self->reset_when_steady = false;
        collector_reset(self, now);
    }
    if (now >= self->epoch_from)
        results_add_planned_users(self->results, schedule_planned_users(self->schedule, now));
    if (!self->stopping && schedule_is_stopping(self->schedule)) {
        self->stopping = true;
        results_set_stopping(self->results, now);
    }
    if (now / SECOND > self->health_second) {
        self->health_second = now / SECOND;
        for (guint i = 0; i < members_total(&self->context->members); i++)
            collector_record_health(self, members_at(&self->context->members, i));
    }

    int64_t closed = now / SECOND, workers = 0;
    for (guint i = 0; i < members_total(&self->context->members); i++) {
        const member_t *member = members_at(&self->context->members, i);
        closed = member_is_active(member) ? MIN(closed, member->closed_seconds) : closed;
        workers += member_is_active(member);
    }
    self->workers = workers > 0 ? workers : self->workers;
    if (!schedule_is_over(self->schedule))
        settle_until(self, closed, workers);
}

bool collector_is_writing(collector_t *self)
{
    return self->samples && jtl_is_writing(self->samples);
}

bool collector_close(collector_t *self, usec_t ended_at, GError **error)
{
    self->ended_at = ended_at;
    settle_until(self, (ended_at + SECOND - 1) / SECOND, self->workers);
    schedule_count_shortfall(self->schedule, self->epoch_from, ended_at, ended_at);
    if (schedule_ran_out_of_users(self->schedule))
        results_set_out_of_users(self->results);
    results_end(self->results, ended_at);
    user_counts_settle(self->context->user_counts, NEVER);
    results_set_peak(self->results, user_counts_peak(self->context->user_counts));
    return !self->samples || jtl_flush(self->samples, error);
}
