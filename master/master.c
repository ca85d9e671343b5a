#include "master/master_internal.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "master/loading.h"
#include "master/run/run_members.h"
#include "master/run_end.h"
#include "master/status.h"
#include "master/summaries.h"

#define BUSY_TICK (10 * MILLISECOND)
/* In a small cluster, what a message makes due need not wait that long. */
#define PAUSE_PER_WORKER (MILLISECOND / 2)
#define IDLE_TICK (250 * MILLISECOND)
/* A longer gap between calls means that this process was suspended or starved. */
#define MAX_TICK_GAP (2 * IDLE_TICK)
#define QUIT_LIMIT (2 * SECOND)
#define DROP_LOG_INTERVAL (5 * SECOND)

const char *const master_source_names[SOURCE_COUNT] = {"own", "sent"};

static void tell_runs(master_t *self, void (*tell)(run_t *, worker_entry_t *, usec_t),
                      worker_entry_t *worker)
{
    if (self->run)
        tell(self->run, worker, self->now);
    if (self->starting)
        tell(self->starting, worker, self->now);
}

static void on_joined(void *context, worker_entry_t *worker)
{
    master_t *self = context;
    if (self->quit_by != NEVER && self->ends_workers)
        channel_send(worker->channel, message_new(MESSAGE_QUIT));
    tell_runs(self, run_add_worker, worker);
}

static void on_lost(void *context, worker_entry_t *worker)
{
    tell_runs(context, run_lose, worker);
}

static void on_removed(void *context, worker_entry_t *worker)
{
    tell_runs(context, run_forget, worker);
}

master_t *master_new(const master_config_t *config, usec_t now)
{
    master_t *self = g_new(master_t, 1);
    *self = (master_t){.config = *config,
                       .now = now,
                       .last_run_id = (now + config->utc_offset) / MILLISECOND,
                       .groups[SOURCE_OWN] = json_incref(config->groups),
                       .quit_by = NEVER,
                       .drop_logged_at = now - DROP_LOG_INTERVAL};
    self->registry =
        registry_new(&(registry_config_t){.wire = config->wire,
                                          .heartbeat_timeout = config->heartbeat_timeout,
                                          .max_workers = config->max_workers,
                                          .seed = (uint64_t)(now + config->utc_offset),
                                          .quiet = config->quiet,
                                          .hooks = {on_joined, on_lost, on_removed, self}});
    return self;
}

void master_destroy(master_t **self)
{
    if (!*self)
        return;
    g_queue_clear_full(&(*self)->waiters, g_free);
    loading_cancel(*self);
    run_destroy(&(*self)->starting);
    run_destroy(&(*self)->run);
    registry_destroy(&(*self)->registry);
    bundle_destroy(&(*self)->sent);
    for (source_t source = 0; source < SOURCE_COUNT; source++)
        json_decref((*self)->groups[source]);
    g_clear_pointer(self, g_free);
}

void master_set_clock(master_t *self, usec_t now)
{
    if (now - self->now > MAX_TICK_GAP)
        registry_extend_deadlines(self->registry, now - self->now);
    self->now = now;
}

void master_drop(master_t *self, const char *why)
{
    self->dropped++;
    if (self->now - self->drop_logged_at < DROP_LOG_INTERVAL)
        return;
    self->drop_logged_at = self->now;
    log_warning("dropped a message (%" PRId64 " so far): %s", self->dropped, why);
}

static bool belongs_to(const run_t *run, const message_t *report)
{
    return run && run_context(run)->members.run == report->run;
}

static bool pass_on(master_t *self, worker_entry_t *worker, const message_t *report, GError **error)
{
    run_t *run = belongs_to(self->starting, report) ? self->starting : self->run;
    if (belongs_to(run, report)) {
        if (run_state(run) == RUN_OVER && report->type == MESSAGE_STATS)
            self->end_announced = false;
        return run_receive(run, worker, report, self->now, error);
    }
    /* What is left of a run that never began, or that a newer one has replaced. */
    return (report->type > MESSAGE_QUIT && report->run > 0 && report->run <= self->last_run_id) ||
           error_set(error, "`%s` belongs to no run", message_type_name(report->type));
}

void master_receive(master_t *self, const message_t *message, usec_t now)
{
    master_set_clock(self, now);
    g_autoptr(GError) error = NULL;
    worker_entry_t *worker = registry_receive(self->registry, message, now, &error);
    if (worker) {
        pass_on(self, worker, message, &error);
        self->next_tick = MIN(self->next_tick, self->soonest_tick);
    }
    if (error && message->type == MESSAGE_CLIENT_READY) {
        self->dropped++;
        log_warning("refused worker %s: %s", message->node_id, error->message);
    } else if (error) {
        g_autofree char *why = g_strdup_printf("%s (from %s)", error->message, message->node_id);
        master_drop(self, why);
    }
}

waiter_t *master_take_waiter(master_t *self, awaited_t awaited, const summary_job_t *job)
{
    for (GList *link = self->waiters.head; link; link = link->next) {
        waiter_t *waiter = link->data;
        if (waiter->awaited == awaited && waiter->job == job) {
            g_queue_delete_link(&self->waiters, link);
            return waiter;
        }
    }
    return NULL;
}

/* Answers those who wait for that with the status, or with `error` if it is set. */
static void answer_waiters(master_t *self, awaited_t awaited, const char *error)
{
    json_auto_t *answer = NULL;
    for (waiter_t *waiter; (waiter = master_take_waiter(self, awaited, NULL)); g_free(waiter)) {
        if (!answer && !error)
            answer = master_status(self);
        waiter->answer(waiter->context, answer, error);
    }
}

void master_forget(master_t *self, void *context)
{
    if (self->config.history)
        history_forget(self->config.history, context);
    for (GList *link = self->waiters.head, *next; link; link = next) {
        next = link->next;
        if (((waiter_t *)link->data)->context == context) {
            g_free(link->data);
            g_queue_delete_link(&self->waiters, link);
        }
    }
}

void master_fail_start(master_t *self, const char *why)
{
    answer_waiters(self, AWAIT_BEGINNING, why);
    answer_waiters(self, AWAIT_NEXT_RESULT, why);
}

static void move_waiters(master_t *self, awaited_t from, awaited_t to)
{
    for (GList *link = self->waiters.head; link; link = link->next) {
        waiter_t *waiter = link->data;
        if (waiter->awaited == from)
            waiter->awaited = to;
    }
}

static void remember_scenario(master_t *self)
{
    source_t source = self->run_source = self->starting_source;
    json_decref(self->groups[source]);
    self->groups[source] = status_groups(run_context(self->run)->plan);
    if (source == SOURCE_SENT) {
        bundle_destroy(&self->sent);
        self->sent = bundle_copy(run_bundle(self->run));
    }
}

static void tick_starting(master_t *self)
{
    run_tick(self->starting, self->now);
    if (run_state(self->starting) == RUN_PREPARING)
        return;
    run_t *run = g_steal_pointer(&self->starting);
    if (run_state(run) == RUN_FAILED) {
        master_fail_start(self, run_trouble(run));
        run_destroy(&run);
        return;
    }
    move_waiters(self, AWAIT_RESULT, AWAIT_DRAFT);
    summaries_serve_all(self);
    move_waiters(self, AWAIT_NEXT_RESULT, AWAIT_RESULT);
    run_destroy(&self->run);
    self->run = run;
    remember_scenario(self);
    self->end_announced = self->was_written = false;
    registry_forget_lost(self->registry);
    size_t workers = registry_available(self->registry);
    if (!self->config.quiet)
        log_info("running %s on %zu worker%s", bundle_file(run_bundle(run), 0)->name, workers,
                 text_plural((int64_t)workers));
    answer_waiters(self, AWAIT_BEGINNING, NULL);
}

static results_draft_t *draft_summary(void *context)
{
    master_t *self = context;
    return run_draft(self->run, self->now);
}

static void tick_history(master_t *self)
{
    if (master_is_running(self))
        history_follow(self->config.history, draft_summary, self, self->now);
    history_tick(self->config.history, self->now);
}

static void tick_quitting(master_t *self)
{
    const GPtrArray *workers = registry_workers(self->registry);
    if (self->quit_by == NEVER) {
        self->quit_by = self->now + QUIT_LIMIT;
        for (guint i = 0; i < workers->len && self->ends_workers; i++)
            channel_send(((worker_entry_t *)workers->pdata[i])->channel, message_new(MESSAGE_QUIT));
    }
    if (self->ends_workers && registry_available(self->registry) > 0 && self->now < self->quit_by)
        return;
    self->has_quit = true;
    answer_waiters(self, AWAIT_QUIT, NULL);
}

usec_t master_tick(master_t *self, usec_t now)
{
    master_set_clock(self, now);
    if (now >= self->next_tick) {
        registry_tick(self->registry, now);
        if (self->run)
            run_tick(self->run, now);
        if (self->starting)
            tick_starting(self);
        run_end_tick(self);
        if (run_end_is_done(self)) {
            move_waiters(self, AWAIT_RESULT, AWAIT_DRAFT);
            summaries_serve(self);
        }
        loading_tick(self);
        if (self->config.history)
            tick_history(self);
        bool idle = !self->loading && !self->starting && run_end_is_done(self);
        if (idle)
            answer_waiters(self, AWAIT_STOP, NULL);
        /* Whoever awaits the result is answered first. */
        if (idle && self->quitting && (self->summary_jobs == 0 || self->quit_by != NEVER))
            tick_quitting(self);
        usec_t pause = self->run ? run_tick_pause(self->run) : 0;
        self->next_tick = now + (idle && !self->quitting ? IDLE_TICK : MAX(BUSY_TICK, pause));
        self->soonest_tick =
            idle && !self->quitting
                ? NEVER
                : now + MAX(pause, (usec_t)master_worker_count(self) * PAUSE_PER_WORKER);
    }
    return self->next_tick;
}

/* A script that sees "stopped" can read the output files. */
static const char *state_name(const master_t *self, const run_t *run)
{
    if (!run)
        return self->loading ? "hatching" : "ready";
    return run_state(run) == RUN_OVER && !self->was_written ? "stopping"
                                                            : run_state_name(run, self->now);
}

static char *name_of(const bundle_t *bundle)
{
    return bundle ? text_printable(view_of(bundle_file(bundle, 0)->name)) : NULL;
}

static char *own_scenario_name(const master_t *self)
{
    const char *path = self->config.scenario_path;
    return path ? g_filename_display_basename(path) : name_of(self->config.bundle);
}

static json_t *scenarios_json(const master_t *self)
{
    g_autofree char *own = own_scenario_name(self), *sent = name_of(self->sent);
    const char *names[SOURCE_COUNT] = {own, sent};
    json_t *list = json_array();
    for (source_t source = 0; source < SOURCE_COUNT; source++) {
        json_t *groups = self->groups[source];
        if (names[source])
            json_array_append_new(list,
                                  json_pack("{ss ss so}", "source", master_source_names[source],
                                            "name", names[source], "groups",
                                            groups ? json_incref(groups) : json_array()));
    }
    return list;
}

static json_t *run_json(const master_t *self)
{
    json_t *run = status_run(self->run, self->config.settings, self->now);
    json_object_update_new(run,
                           json_pack("{ss sI}", "source", master_source_names[self->run_source],
                                     "revision", (json_int_t)self->revision));
    return run;
}

json_t *master_status(const master_t *self)
{
    const run_t *run = self->starting || self->loading ? self->starting : self->run;
    const history_t *history = self->config.history;
    json_t *status = status_json(self->registry, run, state_name(self, run), self->now);
    g_autofree char *name = run ? name_of(run_bundle(run)) : own_scenario_name(self);
    json_object_update_new(status, json_pack("{ss? so so so so? so? sI}", "scenario", name,
                                             "scenarios", scenarios_json(self), "defaults",
                                             status_defaults(self->config.settings), "options",
                                             status_options(self->config.settings, NULL), "run",
                                             self->run ? run_json(self) : NULL, "history",
                                             history ? history_status(history) : NULL,
                                             "dropped_messages", (json_int_t)self->dropped));
    return status;
}

size_t master_worker_count(const master_t *self)
{
    return registry_available(self->registry);
}

bool master_is_running(const master_t *self)
{
    return self->run && run_state(self->run) != RUN_OVER;
}

void master_stop_runs(master_t *self, int signal)
{
    run_t *run = self->starting ? self->starting : self->run;
    stop_t stop = {ENDED_STOPPED, "stopped by command", 0};
    if (signal > 0)
        stop = (stop_t){ENDED_SIGNAL, "stopped by a signal", signal};
    if (loading_cancel(self))
        master_fail_start(self, "the run was stopped before it began");
    if (run)
        run_stop(run, &stop, self->now);
    self->next_tick = self->now;
}

bool master_interrupt(master_t *self, int signal, bool end_workers)
{
    run_t *run = self->starting ? self->starting : self->run;
    bool cut_short = self->loading || (run && run_has_more_planned(run));
    if (self->interrupted && run)
        run_halt(run, &(stop_t){ENDED_SIGNAL, "stopped at once by a second signal", signal},
                 self->now);
    else
        master_stop_runs(self, signal);
    self->interrupted = self->quitting = true;
    self->ends_workers |= end_workers;
    return cut_short;
}

bool master_has_quit(const master_t *self)
{
    return self->has_quit;
}
