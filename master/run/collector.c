#include "master/run/collector.h"

struct accounts {
    cluster_t *cluster;
    schedule_t *schedule;
    samples_t *samples;
    results_t *results;
    char *scenario_hash;
    int64_t epoch; /* deltas from earlier ones are not measured */
    usec_t epoch_from;
    bool warming_up, reset_when_steady, stopping;
    int64_t settled_seconds, health_second, workers;
    usec_t ended_at;
};

accounts_t *accounts_new(cluster_t *cluster, schedule_t *schedule, const bundle_t *bundle,
                         const outputs_t *outputs, usec_t started_utc, GError **error)
{
    samples_t *samples = NULL;
    if (outputs->samples && !(samples = samples_open(outputs->samples, error)))
        return NULL;
    accounts_t *self = g_new(accounts_t, 1);
    *self = (accounts_t){.cluster = cluster,
                         .schedule = schedule,
                         .samples = samples,
                         .scenario_hash = bundle_hash(bundle),
                         .warming_up = cluster->settings->warm_up > 0,
                         .reset_when_steady = cluster->settings->reset_stats,
                         .ended_at = NEVER};
    self->results = results_new(&(results_config_t){.plan = cluster->plan,
                                                    .settings = cluster->settings,
                                                    .scenario_name = bundle_file(bundle, 0)->name,
                                                    .scenario_hash = self->scenario_hash,
                                                    .run_id = cluster->crew.run,
                                                    .started_utc = started_utc,
                                                    .samples = samples,
                                                    .row_history = outputs->csv_full_history});
    if (self->warming_up) {
        self->epoch = 1;
        self->epoch_from = NEVER;
        results_measure_from(self->results, NEVER);
    }
    return self;
}

void accounts_destroy(accounts_t **self)
{
    if (!*self)
        return;
    results_destroy(&(*self)->results);
    samples_close(&(*self)->samples, NULL);
    g_free((*self)->scenario_hash);
    g_clear_pointer(self, g_free);
}

results_t *accounts_results(const accounts_t *self)
{
    return self->results;
}

static void send_epoch(const accounts_t *self, const member_t *member)
{
    if (self->epoch == 0 || self->epoch_from == NEVER || !member_is_on_duty(member))
        return;
    message_t *order = message_new(MESSAGE_MEASURE);
    order->measure.epoch = self->epoch;
    order->measure.from = self->epoch_from;
    crew_send(&self->cluster->crew, member, order);
}

void accounts_brief(accounts_t *self, member_t *member, usec_t now)
{
    member->closed_seconds = MAX(now, 0) / SECOND;
    results_set_worker_state(self->results, member->id, "running");
    send_epoch(self, member);
}

static void measure_from(accounts_t *self, usec_t at)
{
    self->epoch++;
    self->epoch_from = at;
    self->warming_up = false;
    results_measure_from(self->results, at);
    for (guint i = 0; i < self->cluster->crew.members->len; i++)
        send_epoch(self, crew_member(&self->cluster->crew, i));
}

void accounts_reset(accounts_t *self, usec_t now)
{
    /* Nothing is measured before the warm-up ends, so there is nothing to drop. */
    if (now >= self->epoch_from || self->epoch == 0)
        measure_from(self, CLAMP(now, 0, self->ended_at));
}

bool accounts_merge(accounts_t *self, member_t *member, const message_stats_t *stats, usec_t now,
                    GError **error)
{
    if (stats->second < 0 || stats->second > now / SECOND + 60 ||
        stats->iterations->len != self->cluster->plan->group_count)
        return error_set(error, "`stats` do not fit this run");
    results_delta_t delta = {
        .worker = member->id, .second = stats->second, .measured = stats->epoch == self->epoch};
    delta.delta.data = g_bytes_get_data(stats->delta, &delta.delta.length);
    member->closed_seconds = MAX(member->closed_seconds, stats->second + stats->closes_second);
    memcpy(member->iterations, stats->iterations->data, stats->iterations->len * sizeof(int64_t));
    return results_merge(self->results, &delta, error);
}

static void settle_until(accounts_t *self, int64_t seconds, int64_t workers)
{
    for (; self->settled_seconds < seconds; self->settled_seconds++) {
        results_load_t load = {.workers = workers};
        load.users = census_settle(self->cluster->census, (self->settled_seconds + 1) * SECOND);
        schedule_intended(self->schedule, self->settled_seconds, &load);
        results_set_peak(self->results, census_peak(self->cluster->census));
        results_settle(self->results, self->settled_seconds, &load);
    }
}

void accounts_record_health(accounts_t *self, const member_t *member)
{
    if (member_is_on_duty(member))
        results_add_health(self->results, member->id, &member->peer->health);
}

void accounts_tick(accounts_t *self, usec_t now)
{
    usec_t main_start = schedule_main_start(self->schedule);
    if (self->warming_up && main_start != NEVER)
        measure_from(self, main_start + self->cluster->settings->warm_up);
    if (self->reset_when_steady && now >= self->epoch_from &&
        schedule_is_steady(self->schedule, now)) {
        self->reset_when_steady = false;
        accounts_reset(self, now);
    }
    if (!self->stopping && schedule_is_stopping(self->schedule)) {
        self->stopping = true;
        results_set_stopping(self->results, now);
    }
    if (now / SECOND > self->health_second) {
        self->health_second = now / SECOND;
        for (guint i = 0; i < self->cluster->crew.members->len; i++)
            accounts_record_health(self, crew_member(&self->cluster->crew, i));
    }

    int64_t closed = now / SECOND, workers = 0;
    for (guint i = 0; i < self->cluster->crew.members->len; i++) {
        const member_t *member = crew_member(&self->cluster->crew, i);
        closed = member_is_on_duty(member) ? MIN(closed, member->closed_seconds) : closed;
        workers += member_is_on_duty(member);
    }
    self->workers = workers > 0 ? workers : self->workers;
    if (!schedule_is_over(self->schedule))
        settle_until(self, closed, workers);
}

bool accounts_close(accounts_t *self, usec_t ended_at, GError **error)
{
    self->ended_at = ended_at;
    settle_until(self, (ended_at + SECOND - 1) / SECOND, self->workers);
    results_end(self->results, ended_at);
    census_settle(self->cluster->census, NEVER);
    results_set_peak(self->results, census_peak(self->cluster->census));
    return !self->samples || samples_flush(self->samples, error);
}
