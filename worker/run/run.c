#include "worker/run/run.h"

#include "common/base/invariant.h"
#include "worker/run/spawner.h"

struct worker_run {
    worker_run_config_t config;
    bundle_t *bundle;
    settings_t *settings;
    scenario_t *scenario;
    const plan_t *plan;
    recorder_t *stats;
    runtime_t *runtime;
    reporter_t *reporter; /* NULL until the run begins */
    spawner_t **spawners; /* for each group, once it is ordered to hatch */
    tickets_t **pools;
    bool asked_to_stop[STOP_FOR_ERROR_AT_ONCE + 1];
    bool draining;
    loop_timer_t drain_check;
};

static tickets_t *pool(worker_run_t *self, int64_t number)
{
    if (!self->pools[number])
        self->pools[number] = tickets_new(self->config.loop, number, self->config.reports);
    return self->pools[number];
}

static tickets_t *rows_of(void *context, size_t index)
{
    worker_run_t *self = context;
    return pool(self, POOL_OF_DATA(self->plan, index));
}

static void ask_to_stop(void *context, stop_request_t kind, const char *reason)
{
    worker_run_t *self = context;
    bool at_once = kind == STOP_FOR_ERROR_AT_ONCE;
    if (self->asked_to_stop[kind])
        return;
    self->asked_to_stop[kind] = true;
    message_t *request = message_new(MESSAGE_STOP_TEST);
    request->stop_test.at_once = at_once;
    request->stop_test.out_of_data = kind == STOP_FOR_ROWS;
    request->stop_test.reason = g_strdup(reason);
    message_send(self->config.reports, request);
    /* The users here need not send more while the master is being asked. */
    for (size_t i = 0; i < self->plan->group_count; i++) {
        if (self->spawners[i])
            spawner_end_soon(self->spawners[i], at_once ? 0 : self->settings->stop_timeout);
    }
}

static bool load(worker_run_t *self, const message_prepare_t *order, GError **error)
{
    if (!settings_apply(self->settings, order->settings, error))
        return false;
    self->scenario =
        scenario_load(self->bundle, self->settings, (uint64_t)self->config.member + 1, error);
    if (!self->scenario)
        return false;
    self->plan = scenario_plan(self->scenario);
    self->spawners = g_new0(spawner_t *, self->plan->group_count);
    self->pools = g_new0(tickets_t *, POOL_COUNT(self->plan));
    self->stats = recorder_new((size_t)self->settings->max_names, order->samples);
    recorder_spare_names(self->stats, self->plan);
    runtime_config_t config = {
        .loop = self->config.loop,
        .scenario = self->scenario,
        .settings = self->settings,
        .stats = self->stats,
        .worker_id = self->config.worker_id,
        .worker_index = (uint32_t)self->config.member,
        .worker_count = (uint32_t)CLAMP(order->workers, 1, UINT32_MAX),
        .hooks = {.next = spawner_on_next,
                  .ended = spawner_on_ended,
                  .stop_test = ask_to_stop,
                  .rows = rows_of,
                  .context = self},
    };
    self->runtime = runtime_new(&config, error);
    return self->runtime != NULL;
}

static void destroy(worker_run_t **pointer)
{
    worker_run_t *self = *pointer;
    loop_timer_stop(self->config.loop, &self->drain_check);
    runtime_destroy(&self->runtime);
    for (size_t i = 0; self->plan && i < self->plan->group_count; i++)
        spawner_destroy(&self->spawners[i]);
    for (size_t i = 0; self->plan && i < POOL_COUNT(self->plan); i++)
        tickets_destroy(&self->pools[i]);
    g_free(self->spawners);
    g_free(self->pools);
    reporter_destroy(&self->reporter);
    recorder_destroy(&self->stats);
    scenario_destroy(&self->scenario);
    settings_destroy(&self->settings);
    bundle_destroy(&self->bundle);
    g_clear_pointer(pointer, g_free);
}

worker_run_t *worker_run_new(const worker_run_config_t *config, const message_prepare_t *order,
                             bundle_t *bundle, GError **error)
{
    worker_run_t *self = g_new0(worker_run_t, 1);
    self->config = *config;
    self->bundle = bundle;
    self->settings = settings_new();
    if (!load(self, order, error))
        destroy(&self);
    return self;
}

char *worker_run_end(worker_run_t **self)
{
    worker_run_t *run = *self;
    for (size_t i = 0; i < run->plan->group_count; i++) {
        if (run->spawners[i])
            spawner_abort(run->spawners[i]);
    }
    for (size_t i = 0; i < POOL_COUNT(run->plan); i++) {
        if (run->pools[i])
            tickets_surrender(run->pools[i]);
    }
    if (run->reporter)
        reporter_finish(run->reporter);
    char *shared = runtime_take_shared(run->runtime);
    destroy(self);
    return shared;
}

static void begin(worker_run_t *self, usec_t master_time)
{
    self->reporter = reporter_new(&(reporter_config_t){.loop = self->config.loop,
                                                       .lease = self->config.lease,
                                                       .master_time = master_time,
                                                       .runtime = self->runtime,
                                                       .stats = self->stats,
                                                       .group_count = self->plan->group_count,
                                                       .reports = self->config.reports});
}

static spawner_t *spawner_of(worker_run_t *self, int64_t group)
{
    INVARIANT(worker_run_has_begun(self));
    if (self->spawners[group])
        return self->spawners[group];
    bool counted = self->plan->groups[group].iterations > 0;
    spawner_config_t config = {.loop = self->config.loop,
                               .plan = self->plan,
                               .group = (uint32_t)group,
                               .worker_index = (uint32_t)self->config.member,
                               .settings = self->settings,
                               .runtime = self->runtime,
                               .stats = self->stats,
                               .reporter = self->reporter,
                               .iterations = counted ? pool(self, POOL_OF_GROUP(group)) : NULL};
    self->spawners[group] = spawner_new(&config);
    self->asked_to_stop[STOP_FOR_ROWS] = self->asked_to_stop[STOP_FOR_ERROR] = false;
    if (self->draining)
        spawner_vacate(self->spawners[group]);
    return self->spawners[group];
}

static int64_t group_of(const message_t *order)
{
    switch (order->type) {
    case MESSAGE_HATCH:
        return order->hatch.group;
    case MESSAGE_SEAT:
    case MESSAGE_UNSEAT:
        return order->seat.group;
    case MESSAGE_STOP:
        return order->stop.group;
    default:
        return -1;
    }
}

static void pass_to_spawner(spawner_t *spawner, const message_t *order)
{
    if (order->type == MESSAGE_STOP)
        spawner_stop(spawner, order->stop.deadline);
    else if (order->type == MESSAGE_HATCH)
        spawner_follow(spawner, &order->hatch);
    else if (order->type == MESSAGE_SEAT)
        spawner_seat(spawner, order->seat.seats);
    else
        spawner_unseat(spawner, order->seat.seats);
}

void worker_run_receive(worker_run_t *self, const message_t *order)
{
    int64_t group = group_of(order);
    if (order->type == MESSAGE_BEGIN && !self->reporter)
        begin(self, order->begin.master_time);
    else if (!self->reporter)
        return;
    else if (order->type == MESSAGE_MEASURE)
        reporter_measure(self->reporter, order->measure.epoch, order->measure.from);
    else if (order->type == MESSAGE_SHARED)
        runtime_merge_shared(self->runtime, view_of(order->shared.json));
    else if (order->type == MESSAGE_LEASE && (uint64_t)order->lease.pool < POOL_COUNT(self->plan))
        tickets_receive(pool(self, order->lease.pool), &order->lease);
    else if ((uint64_t)group < self->plan->group_count)
        pass_to_spawner(spawner_of(self, group), order);
}

bool worker_run_has_begun(const worker_run_t *self)
{
    return self->reporter != NULL;
}

static void check_drained(loop_timer_t *timer)
{
    worker_run_t *self = LOOP_OWNER(timer, worker_run_t, drain_check);
    for (size_t i = 0; i < self->plan->group_count; i++) {
        if (self->spawners[i] && !spawner_is_done(self->spawners[i])) {
            loop_timer_start(self->config.loop, timer,
                             loop_now(self->config.loop) + 10 * MILLISECOND);
            return;
        }
    }
    INVARIANT(self->draining);
    self->config.drained(self->config.context);
}

void worker_run_drain(worker_run_t *self)
{
    INVARIANT(!self->draining);
    self->draining = true;
    for (size_t i = 0; i < self->plan->group_count; i++) {
        if (self->spawners[i])
            spawner_vacate(self->spawners[i]);
    }
    self->drain_check.fire = check_drained;
    loop_timer_start(self->config.loop, &self->drain_check, loop_now(self->config.loop));
}
