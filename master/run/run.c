#include "master/run/run.h"

#include "common/base/invariant.h"
#include "common/base/log.h"
#include "common/base/redact/redact.h"
#include "master/run/preflight.h"
#include "master/run/run_internal.h"
#include "master/run/run_members.h"

/* Long enough to send a gigabyte of data over a slow network. */
#define PREPARE_LIMIT (10 * MINUTE)
#define FINISH_LIMIT (30 * SECOND)
#define PAUSE_PER_GROUP (MILLISECOND / 100)
#define MAX_PAUSE (200 * MILLISECOND)

static void open_context(run_context_t *context, int64_t run)
{
    const plan_t *plan = context->plan = scenario_plan(context->scenario);
    members_init(&context->members, run, plan->group_count);
    context->user_counts = user_counts_new(plan->class_count, plan->group_count);
    ranges_add(&context->user_ids, 1, UINT32_MAX - 1);
    context->shortfalls = g_new0(shortfall_t, plan->group_count);
    context->staged = g_new(staged_time_t, plan->group_count);
    for (size_t i = 0; i < plan->group_count; i++)
        context->staged[i] = (staged_time_t){NEVER, NEVER};
    context->pools = g_new0(ticket_pool_t *, POOL_COUNT(plan));
    for (size_t i = 0; i < plan->group_count; i++) {
        int64_t number = POOL_OF_GROUP(i), iterations = plan->groups[i].iterations;
        context->pools[number] =
            iterations > 0 ? ticket_pool_new(&context->members, number, iterations) : NULL;
    }
    for (size_t i = 0; i < plan->data_count; i++) {
        int64_t number = POOL_OF_DATA(plan, i),
                rows = (int64_t)table_row_count(plan->data[i].table);
        if (plan->data[i].mode == DATA_ONCE)
            context->pools[number] = ticket_pool_new(&context->members, number, rows);
    }
}

static void close_context(run_context_t *context)
{
    for (size_t i = 0; context->pools && i < POOL_COUNT(context->plan); i++)
        ticket_pool_destroy(&context->pools[i]);
    g_free(context->pools);
    g_free(context->shortfalls);
    g_free(context->staged);
    ranges_clear(&context->user_ids);
    user_counts_destroy(&context->user_counts);
    members_clear(&context->members);
    scenario_destroy(&context->scenario);
    settings_destroy(&context->settings);
}

static bool check(run_t *self, GError **error)
{
    run_context_t *context = &self->context;
    if (!scenario_check_host(context->scenario, error))
        return false;
    open_context(context, self->config.id);
    self->first_workers = registry_available(self->config.registry);
    if (self->first_workers == 0)
        return error_set(error, "no worker has joined the master; start one with `throng worker`");
    return preflight_check(context->plan, NULL, 0, self->config.registry, error);
}

run_t *run_new(const run_config_t *config, run_source_t *source, usec_t now, GError **error)
{
    run_t *self = g_new(run_t, 1);
    *self = (run_t){.config = *config,
                    .bundle = source->bundle,
                    .context = {.scenario = source->scenario, .settings = source->settings},
                    .first_settings = settings_given(source->settings),
                    .deadline = now + PREPARE_LIMIT,
                    .lost_workers = g_hash_table_new(g_str_hash, g_str_equal)};
    self->hosts_with_losses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    *source = (run_source_t){0};
    if (!check(self, error)) {
        run_destroy(&self);
        return NULL;
    }
    const GPtrArray *workers = registry_workers(config->registry);
    for (guint i = 0; i < workers->len; i++)
        run_add_worker(self, workers->pdata[i], now);
    return self;
}

void run_destroy(run_t **self)
{
    run_t *run = *self;
    if (!run)
        return;
    collector_destroy(&run->collector);
    stages_destroy(&run->stages);
    capacity_destroy(&run->capacity);
    schedule_destroy(&run->schedule);
    g_hash_table_unref(run->lost_workers);
    g_hash_table_unref(run->hosts_with_losses);
    close_context(&run->context);
    bundle_destroy(&run->bundle);
    g_strfreev(run->first_settings);
    g_free(run->trouble);
    g_free(run->stop_reason);
    g_clear_pointer(self, g_free);
}

static void finish(run_t *self, usec_t now)
{
    run_set_state(self, RUN_FINISHING);
    if (self->capacity)
        capacity_stop(self->capacity);
    self->deadline = now + FINISH_LIMIT;
    run_order_finish(self);
}

void run_stop(run_t *self, const stop_t *stop, usec_t now)
{
    bool spares_teardown =
        !self->told_to_stop && self->state == RUN_GOING && schedule_is_tearing_down(self->schedule);
    self->told_to_stop = true;
    if (!spares_teardown)
        run_stop_test(self, stop, false, now);
}

void run_halt(run_t *self, const stop_t *stop, usec_t now)
{
    if (self->state == RUN_PREPARING)
        run_stop(self, stop, now);
    if (self->state != RUN_GOING)
        return;
    run_note(self, now, "stop", NULL, "%s", stop->reason);
    run_note_ending(self, stop, now);
    self->halted_at = now - self->origin;
    finish(self, now);
}

bool run_reset(run_t *self, usec_t now, GError **error)
{
    if (self->capacity)
        return error_set(error, "a search measures each trial afresh, so it cannot be reset");
    run_note(self, now, "reset", NULL, "the statistics were reset");
    collector_reset(self->collector, now - self->origin);
    return true;
}

/* One worker has no other to keep in step with, and a count of iterations no clock to keep. */
static bool needs_lead(const run_context_t *context)
{
    const plan_t *plan = context->plan;
    bool needs = members_total(&context->members) > 1 || plan->run_time != NEVER;
    for (size_t i = 0; i < plan->group_count && !needs; i++) {
        const plan_group_t *group = &plan->groups[i];
        needs = group->open || group->duration != NEVER ||
                (group->iterations <= 0 && group->loops <= 0);
    }
    return needs;
}

static void begin(run_t *self, usec_t now)
{
    run_context_t *context = &self->context;
    redact_use_env(context->settings->env);
    self->origin =
        now + (needs_lead(context) ? group_lead(context, plan_most_users(context->plan)) : 0);
    self->schedule = schedule_new(context);
    self->collector = collector_new(context, self->schedule, self->bundle, self->config.outputs,
                                    self->origin + self->config.utc_offset);
    results_t *results = collector_results(self->collector);
    self->stages = stages_new(context->plan, context->staged, results);
    if (context->plan->search.group) {
        self->capacity =
            capacity_new(context->plan, context->settings, context->shortfalls, results);
        context->search = capacity_controller(self->capacity);
    }
    run_set_state(self, RUN_GOING);
    for (guint i = 0; i < members_total(&context->members); i++) {
        if (member_is_active(members_at(&context->members, i)))
            run_begin_member(self, members_at(&context->members, i), now);
    }
}

static void tick_preparing(run_t *self, usec_t now)
{
    const members_t *members = &self->context.members;
    bool waiting = members_count(members, MEMBER_PREPARING) > 0;
    if (waiting && now >= self->deadline)
        run_fail(self, "a worker has not loaded the scenario after ten minutes");
    else if (!waiting && members_count(members, MEMBER_WORKING) == 0)
        run_fail(self, "every worker left or was lost before the run began");
    else if (!waiting)
        begin(self, now);
}

/* The search and the main phase end together, whichever is first. */
static void follow_search(run_t *self, usec_t now)
{
    if (schedule_is_stopping(self->schedule))
        capacity_stop(self->capacity);
    else if (capacity_is_over(self->capacity))
        schedule_end_at(self->schedule, now - self->origin, now - self->origin);
}

static void follow_schedule(run_t *self, usec_t now)
{
    g_autoptr(GError) error = NULL;
    if (self->capacity)
        follow_search(self, now);
    if (!schedule_tick(self->schedule, now - self->origin, &error))
        run_break_off(self, error->message, now);
    collector_tick(self->collector, now - self->origin);
    const char *missed = results_abort_reason(collector_results(self->collector));
    if (missed && !self->capacity && !schedule_is_stopping(self->schedule))
        run_stop_test(self, &(stop_t){ENDED_THRESHOLD, missed, 0}, false, now);
}

static void tick_going(run_t *self, usec_t now)
{
    const members_t *members = &self->context.members;
    follow_schedule(self, now);
    member_t *straggler = schedule_straggler(self->schedule, now - self->origin);
    if (schedule_is_over(self->schedule)) {
        finish(self, now);
    } else if (straggler) {
        /* Its users may still be running, so no later group may start. */
        members_send(members, straggler, message_new(MESSAGE_FINISH));
        run_give_up_on(self, straggler, "did not stop its users in time", now);
        run_note_ending(self, &(stop_t){ENDED_ERROR, "a worker did not stop its users in time", 0},
                        now);
        schedule_stop(self->schedule, now - self->origin, true);
    } else if (members_count(members, MEMBER_GONE) == members_total(members)) {
        if (!schedule_is_stopping(self->schedule) || schedule_is_tearing_down(self->schedule))
            run_invalidate(self, "no worker was left to finish the run");
        run_halt(self, &(stop_t){ENDED_ERROR, "no worker is left", 0}, now);
    }
}

static void tick_finishing(run_t *self, usec_t now)
{
    const members_t *members = &self->context.members;
    for (guint i = 0; i < members_total(members) && now >= self->deadline; i++) {
        if (member_is_active(members_at(members, i)))
            run_give_up_on(self, members_at(members, i), "did not send its last results", now);
    }
    if (members_count(members, MEMBER_GONE) < members_total(members) ||
        collector_is_writing(self->collector))
        return;
    usec_t ended_at = MAX(user_counts_last_change(self->context.user_counts),
                          MAX(schedule_stopped_at(self->schedule), self->halted_at));
    g_autoptr(GError) error = NULL;
    if (!collector_close(self->collector, ended_at, &error)) {
        log_warning("%s", error->message);
        run_invalidate(self, error->message);
    }
    run_set_state(self, RUN_OVER);
}

void run_tick(run_t *self, usec_t now)
{
    if (self->state == RUN_PREPARING)
        tick_preparing(self, now);
    if (self->state == RUN_GOING)
        tick_going(self, now);
    if (self->state == RUN_FINISHING)
        tick_finishing(self, now);
    const members_t *members = &self->context.members;
    INVARIANT(self->state == RUN_PREPARING || self->state == RUN_GOING ||
              members_count(members, MEMBER_PREPARING) == 0);
    INVARIANT(self->state != RUN_OVER ||
              members_count(members, MEMBER_GONE) == members_total(members));
}

usec_t run_tick_pause(const run_t *self)
{
    size_t groups = self->state == RUN_GOING ? schedule_group_count(self->schedule) : 0;
    return MIN((usec_t)groups * PAUSE_PER_GROUP, MAX_PAUSE);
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
    return results_has_planned_end(collector_results(self->collector));
}

const run_context_t *run_context(const run_t *self)
{
    return &self->context;
}

const bundle_t *run_bundle(const run_t *self)
{
    return self->bundle;
}

double run_spawn_rate(const run_t *self)
{
    return self->state == RUN_GOING ? schedule_spawn_rate(self->schedule) : 0;
}

usec_t run_elapsed(const run_t *self, usec_t now)
{
    return now - self->origin;
}

const schedule_t *run_schedule(const run_t *self)
{
    return self->schedule;
}

results_t *run_results(const run_t *self)
{
    return collector_results(self->collector);
}

json_t *run_hosts(const run_t *self)
{
    return self->collector ? results_hosts(collector_results(self->collector)) : NULL;
}

static const results_t *results_to_show(const run_t *self)
{
    /* A later start, even one that failed, may have brought other -e values. */
    redact_use_env(self->context.settings->env);
    return collector_results(self->collector);
}

json_t *run_summary(const run_t *self, usec_t now, bool brief)
{
    return results_summary(results_to_show(self), MAX(now - self->origin, 0), brief);
}

json_t *run_request(const run_t *self, const char *method, const char *name, usec_t now)
{
    return results_request(results_to_show(self), method, name, MAX(now - self->origin, 0));
}

json_t *run_outline(const run_t *self, usec_t now)
{
    return results_outline(results_to_show(self), MAX(now - self->origin, 0));
}

results_draft_t *run_draft(const run_t *self, usec_t now)
{
    return results_draft(results_to_show(self), MAX(now - self->origin, 0));
}
