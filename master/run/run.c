#include "master/run/run_internal.h"

#include "master/run/preflight.h"

/* Long enough to send a gigabyte of data over a slow network. */
#define PREPARE_LIMIT (10 * MINUTE)
#define FINISH_LIMIT (30 * SECOND)

static void open_cluster(cluster_t *cluster, int64_t run)
{
    const plan_t *plan = cluster->plan = scenario_plan(cluster->scenario);
    crew_init(&cluster->crew, run, plan->group_count);
    cluster->census = census_new(plan->class_count, plan->group_count);
    ranges_add(&cluster->user_ids, 1, UINT32_MAX - 1);
    cluster->pools = g_new0(pool_t *, POOL_COUNT(plan));
    for (size_t i = 0; i < plan->group_count; i++) {
        int64_t number = POOL_OF_GROUP(i), iterations = plan->groups[i].iterations;
        cluster->pools[number] =
            iterations > 0 ? pool_new(&cluster->crew, number, iterations) : NULL;
    }
    for (size_t i = 0; i < plan->data_count; i++) {
        int64_t number = POOL_OF_DATA(plan, i),
                rows = (int64_t)table_row_count(plan->data[i].table);
        if (plan->data[i].mode == DATA_ONCE)
            cluster->pools[number] = pool_new(&cluster->crew, number, rows);
    }
}

static void close_cluster(cluster_t *cluster)
{
    for (size_t i = 0; cluster->pools && i < POOL_COUNT(cluster->plan); i++)
        pool_destroy(&cluster->pools[i]);
    g_free(cluster->pools);
    ranges_clear(&cluster->user_ids);
    census_destroy(&cluster->census);
    crew_clear(&cluster->crew);
    scenario_destroy(&cluster->scenario);
    settings_destroy(&cluster->settings);
}

static bool load(run_t *self, GError **error)
{
    cluster_t *cluster = &self->cluster;
    cluster->scenario = scenario_load(self->bundle, cluster->settings, 0, error);
    if (!cluster->scenario || !scenario_check_host(cluster->scenario, error) ||
        !outputs_spare(self->config.outputs, self->bundle, error))
        return false;
    open_cluster(cluster, self->config.id);
    self->first_workers = registry_available(self->config.registry);
    if (self->first_workers == 0)
        return error_set(error, "no worker has joined the master; start one with `throng worker`");
    return capacity_check(cluster->plan, NULL, 0, self->config.registry, error);
}

run_t *run_new(const run_config_t *config, bundle_t *bundle, settings_t *settings, usec_t now,
               GError **error)
{
    run_t *self = g_new(run_t, 1);
    *self = (run_t){.config = *config,
                    .bundle = bundle,
                    .cluster.settings = settings,
                    .first_settings = settings_given(settings),
                    .deadline = now + PREPARE_LIMIT,
                    .lost_workers = g_hash_table_new(g_str_hash, g_str_equal)};
    if (!load(self, error)) {
        run_destroy(&self);
        return NULL;
    }
    const GPtrArray *peers = registry_peers(config->registry);
    for (guint i = 0; i < peers->len; i++)
        run_enlist(self, peers->pdata[i], now);
    return self;
}

void run_destroy(run_t **self)
{
    run_t *run = *self;
    if (!run)
        return;
    accounts_destroy(&run->accounts);
    schedule_destroy(&run->schedule);
    g_hash_table_unref(run->lost_workers);
    close_cluster(&run->cluster);
    bundle_destroy(&run->bundle);
    g_strfreev(run->first_settings);
    g_free(run->trouble);
    g_free(run->stop_reason);
    g_clear_pointer(self, g_free);
}

static void order_finish(run_t *self)
{
    const crew_t *crew = &self->cluster.crew;
    for (guint i = 0; i < crew->members->len; i++) {
        member_t *member = crew_member(crew, i);
        if (member->state != MEMBER_GONE)
            crew_send(crew, member, message_new(MESSAGE_FINISH));
        if (member->state == MEMBER_PREPARING)
            member->state = MEMBER_GONE;
    }
}

void run_fail(run_t *self, const char *why)
{
    self->state = RUN_FAILED;
    self->trouble = g_strdup(why);
    order_finish(self);
}

void run_note(run_t *self, usec_t now, const char *kind, const member_t *member, const char *format,
              ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (self->accounts)
        results_add_event(accounts_results(self->accounts), MAX(now - self->origin, 0), kind,
                          member ? member->id : NULL, message);
}

void run_invalidate(run_t *self, const char *reason)
{
    results_invalidate(accounts_results(self->accounts), reason);
}

static void finish(run_t *self, usec_t now)
{
    self->state = RUN_FINISHING;
    self->deadline = now + FINISH_LIMIT;
    order_finish(self);
}

void run_stop_test(run_t *self, const char *reason, bool at_once, usec_t now)
{
    if (self->state == RUN_PREPARING)
        run_fail(self, "the run was stopped before it began");
    if (self->state != RUN_GOING)
        return;
    if (g_strcmp0(reason, self->stop_reason) != 0)
        run_note(self, now, "stop", NULL, "%s", reason);
    g_free(self->stop_reason);
    self->stop_reason = g_strdup(reason);
    schedule_stop(self->schedule, now - self->origin, at_once);
}

void run_stop(run_t *self, const char *reason, usec_t now)
{
    bool spares_teardown =
        !self->told_to_stop && self->state == RUN_GOING && schedule_is_tearing_down(self->schedule);
    self->told_to_stop = true;
    if (!spares_teardown)
        run_stop_test(self, reason, false, now);
}

void run_halt(run_t *self, const char *reason, usec_t now)
{
    if (self->state == RUN_PREPARING)
        run_stop(self, reason, now);
    if (self->state != RUN_GOING)
        return;
    run_note(self, now, "stop", NULL, "%s", reason);
    self->halted_at = now - self->origin;
    finish(self, now);
}

void run_reset(run_t *self, usec_t now)
{
    run_note(self, now, "reset", NULL, "the statistics were reset");
    accounts_reset(self->accounts, now - self->origin);
}

static void begin(run_t *self, usec_t now)
{
    cluster_t *cluster = &self->cluster;
    g_autoptr(GError) error = NULL;
    self->origin = now + group_lead(cluster, plan_most_users(cluster->plan));
    self->schedule = schedule_new(cluster);
    self->accounts = accounts_new(cluster, self->schedule, self->bundle, self->config.outputs,
                                  self->origin + self->config.utc_offset, &error);
    if (!self->accounts) {
        run_fail(self, error->message);
        return;
    }
    self->state = RUN_GOING;
    for (guint i = 0; i < cluster->crew.members->len; i++) {
        if (member_is_on_duty(crew_member(&cluster->crew, i)))
            run_put_to_work(self, crew_member(&cluster->crew, i), now);
    }
}

static void tick_preparing(run_t *self, usec_t now)
{
    const crew_t *crew = &self->cluster.crew;
    bool waiting = crew_count(crew, MEMBER_PREPARING) > 0;
    if (waiting && now >= self->deadline)
        run_fail(self, "a worker has not loaded the scenario after ten minutes");
    else if (!waiting && crew_count(crew, MEMBER_WORKING) == 0)
        run_fail(self, "every worker left or was lost before the run began");
    else if (!waiting)
        begin(self, now);
}

static void follow_schedule(run_t *self, usec_t now)
{
    g_autoptr(GError) error = NULL;
    if (!schedule_tick(self->schedule, now - self->origin, &error)) {
        run_invalidate(self, error->message);
        run_stop_test(self, error->message, false, now);
    }
    accounts_tick(self->accounts, now - self->origin);
    const char *missed = results_abort_reason(accounts_results(self->accounts));
    if (missed && !schedule_is_stopping(self->schedule))
        run_stop_test(self, missed, false, now);
}

static void tick_going(run_t *self, usec_t now)
{
    const crew_t *crew = &self->cluster.crew;
    follow_schedule(self, now);
    member_t *straggler = schedule_straggler(self->schedule, now - self->origin);
    if (schedule_is_over(self->schedule)) {
        finish(self, now);
    } else if (straggler) {
        /* Its users may still be running, so no later group may start. */
        crew_send(crew, straggler, message_new(MESSAGE_FINISH));
        run_dismiss(self, straggler, "did not stop its users in time", now);
        schedule_stop(self->schedule, now - self->origin, true);
    } else if (crew_count(crew, MEMBER_GONE) == crew->members->len) {
        if (!schedule_is_stopping(self->schedule) || schedule_is_tearing_down(self->schedule))
            run_invalidate(self, "no worker was left to finish the run");
        run_halt(self, "no worker is left", now);
    }
}

static void tick_finishing(run_t *self, usec_t now)
{
    const crew_t *crew = &self->cluster.crew;
    for (guint i = 0; i < crew->members->len && now >= self->deadline; i++) {
        if (member_is_on_duty(crew_member(crew, i)))
            run_dismiss(self, crew_member(crew, i), "did not send its last results", now);
    }
    if (crew_count(crew, MEMBER_GONE) < crew->members->len)
        return;
    usec_t ended_at = MAX(census_last_change(self->cluster.census),
                          MAX(schedule_stopped_at(self->schedule), self->halted_at));
    g_autoptr(GError) error = NULL;
    if (!accounts_close(self->accounts, ended_at, &error))
        self->trouble = g_strdup(error->message);
    self->state = RUN_OVER;
}

void run_tick(run_t *self, usec_t now)
{
    if (self->state == RUN_PREPARING)
        tick_preparing(self, now);
    if (self->state == RUN_GOING)
        tick_going(self, now);
    if (self->state == RUN_FINISHING)
        tick_finishing(self, now);
}

run_state_t run_state(const run_t *self)
{
    return self->state;
}

const char *run_state_name(const run_t *self, usec_t now)
{
    if (self->state == RUN_PREPARING)
        return "hatching";
    if (self->state == RUN_OVER || self->state == RUN_FAILED)
        return "stopped";
    if (self->state == RUN_FINISHING || schedule_is_stopping(self->schedule))
        return "stopping";
    return schedule_is_steady(self->schedule, now - self->origin) ? "running" : "hatching";
}

const char *run_trouble(const run_t *self)
{
    return self->trouble;
}

bool run_has_more_planned(const run_t *self)
{
    if (self->state != RUN_GOING)
        return self->state == RUN_PREPARING;
    if (schedule_is_stopping(self->schedule))
        return self->told_to_stop && schedule_is_tearing_down(self->schedule);
    const plan_t *plan = self->cluster.plan;
    bool ends = true;
    for (size_t i = 0; i < plan->group_count; i++)
        ends = ends && plan_group_ends(&plan->groups[i]);
    return ends || self->cluster.settings->run_time != SETTING_UNSET;
}

const cluster_t *run_cluster(const run_t *self)
{
    return &self->cluster;
}

const bundle_t *run_bundle(const run_t *self)
{
    return self->bundle;
}

double run_spawn_rate(const run_t *self)
{
    return self->state == RUN_GOING ? schedule_spawn_rate(self->schedule) : 0;
}

json_t *run_summary(const run_t *self, usec_t now, bool brief)
{
    return results_summary(accounts_results(self->accounts), MAX(now - self->origin, 0), brief);
}
