#include "master/loading.h"

#include "common/base/redact/redact.h"

struct loading {
    master_t *master;
    run_source_t source;
    int64_t run_id;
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
    if (config->history && !self->failure)
        self->run_id = history_reserve(config->history, self->run_id);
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
    run_source_clear(&self->source);
    g_free(self->failure);
    g_free(self);
}

void loading_begin(master_t *master, run_source_t source)
{
    /* Ids that follow the clock put the runs of several masters in order. */
    int64_t run_id =
        MAX(master->last_run_id + 1, (master->now + master->config.utc_offset) / MILLISECOND);
    master->loading = g_memdup2(&(loading_t){master, source, run_id, NULL}, sizeof(loading_t));
    background_run(master->config.background, load, finish, master->loading);
}
