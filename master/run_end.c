#include "master/run_end.h"

#include "master/summaries.h"

typedef void next_step_fn(master_t *master, json_t *summary);

typedef struct {
    master_t *master;
    results_draft_t *draft;
    next_step_fn *next_step;
    json_t *summary;
} job_t;

static void finish_draft(void *pointer)
{
    job_t *job = pointer;
    job->summary = results_draft_finish(&job->draft);
}

static void hand_on(void *pointer)
{
    g_autofree job_t *job = pointer;
    job->next_step(job->master, job->summary);
    summaries_drop(job->master, job->summary);
}

static void keep(void *pointer)
{
    job_t *job = pointer;
    history_t *history = job->master->config.history;
    if (history)
        history_keep(history, job->summary, hand_on, job);
    else
        hand_on(job);
}

static void summarise_and_keep(master_t *master, next_step_fn *next_step)
{
    master->revision++;
    job_t job = {master, run_draft(master->run, master->now), next_step, NULL};
    background_run(master->config.summariser, finish_draft, keep, g_memdup2(&job, sizeof job));
}

static bool is_writing_last_run(const master_t *master)
{
    return master->writing_run == run_context(master->run)->members.run;
}

static void note_written(master_t *master, json_t *summary)
{
    (void)summary;
    master->was_written |= is_writing_last_run(master);
    master->writing_run = 0;
    master->next_tick = master->now;
}

/* After the history, since an output file may hold up all that follows it. */
static void write_outputs(master_t *master, json_t *summary)
{
    if (master->config.run_ended)
        master->config.run_ended(master->config.context, summary);
    else
        note_written(master, summary);
}

void master_results_written(master_t *self, const GError *error)
{
    if (error && is_writing_last_run(self)) {
        run_invalidate(self->run, error->message);
        summarise_and_keep(self, note_written);
    } else {
        note_written(self, NULL);
    }
}

void run_end_tick(master_t *master)
{
    if (!master->run || master_is_running(master) || master->end_announced || master->writing_run)
        return;
    master->end_announced = true;
    master->writing_run = run_context(master->run)->members.run;
    summarise_and_keep(master, write_outputs);
}

bool run_end_is_done(const master_t *master)
{
    return !master->run || (master->end_announced && !master->writing_run);
}
