#include "master/loading.h"

#include "common/base/redact/redact.h"
#include "master/run_end.h"

struct loading {
    master_t *master;
    run_source_t source;
    int64_t run_id;
    bool begun; /* a thread has it, until `finish` */
    char *failure;
};

static void load(void *job)
{
    loading_t *self = job;
    const master_config_t *config = &self->master->config;
    g_autoptr(GError) error = NULL;
    /* The last run's results are served meanwhile, with their own secrets to hide. */
    redact_set_thread_env(self->source.settings->env);
    if (!self->source.scenario &&
        !run_source_load(&self->source, config->scenario_path, config->outputs, &error))
        self->failure = redact_message(view_of(error->message));
    redact_set_thread_env(NULL);
}

static void start_run(loading_t *self)
{
    master_t *master = self->master;
    g_autoptr(GError) error = NULL;
    master->last_run_id = self->run_id;
    run_config_t config = {self->run_id, master->registry, master->config.outputs,
                           master->config.utc_offset};
    redact_use_env(self->source.settings->env);
    master->starting = run_new(&config, &self->source, master->now, &error);
    if (error)
        self->failure = redact_message(view_of(error->message));
}

static void free_loading(loading_t *self)
{
    run_source_clear(&self->source);
    g_free(self->failure);
    g_free(self);
}

static void finish(void *job)
{
    loading_t *self = job;
    master_t *master = self->master;
    if (master->loading == self) {
        master->loading = NULL;
        master->next_tick = master->now;
        if (!self->failure)
            start_run(self);
        if (self->failure)
            master_fail_start(master, self->failure);
    }
    free_loading(self);
}

static void reserve_id(void *job)
{
    loading_t *self = job;
    history_t *history = self->master->config.history;
    if (history && !self->failure)
        history_reserve(history, &self->run_id, finish, self);
    else
        finish(self);
}

void loading_begin(master_t *master, run_source_t source)
{
    /* Ids that follow the clock put the runs of several masters in order. */
    int64_t run_id =
        MAX(master->last_run_id + 1, (master->now + master->config.utc_offset) / MILLISECOND);
    master->loading =
        g_memdup2(&(loading_t){master, source, run_id, false, NULL}, sizeof(loading_t));
    loading_tick(master);
}

void loading_tick(master_t *master)
{
    loading_t *self = master->loading;
    if (!self || self->begun || !run_end_is_done(master))
        return;
    self->begun = true;
    background_run(master->config.background, load, reserve_id, self);
}

bool loading_cancel(master_t *master)
{
    loading_t *self = g_steal_pointer(&master->loading);
    bool was_loading = self != NULL;
    if (self && !self->begun)
        free_loading(self);
    return was_loading;
}
