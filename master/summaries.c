#include "master/summaries.h"

typedef struct {
    master_t *master;
    results_draft_t *draft;
    char *(*render)(json_t *summaries);
    json_t *answer;
} job_t;

static void finish_draft(void *pointer)
{
    job_t *job = pointer;
    job->answer = results_draft_finish(&job->draft);
    if (job->render) {
        json_auto_t *summaries = json_pack("[o]", job->answer);
        g_autofree char *text = job->render(summaries);
        job->answer = json_string_nocheck(text);
    }
}

static void drop_answer(void *job)
{
    json_decref(((job_t *)job)->answer);
}

static void answer(void *pointer)
{
    job_t *job = pointer;
    master_t *master = job->master;
    for (waiter_t *waiter; (waiter = master_take_waiter(master, AWAIT_SUMMARY)); g_free(waiter))
        waiter->answer(waiter->context, job->answer, NULL);
    background_run(master->config.summariser, drop_answer, g_free, job);
    master->is_summarising = false;
    summaries_serve(master);
}

void summaries_serve(master_t *master)
{
    if (master->is_summarising)
        return;
    job_t job = {.master = master};
    for (GList *link = master->waiters.head; link; link = link->next) {
        waiter_t *waiter = link->data;
        if (waiter->awaited != AWAIT_DRAFT ||
            (master->is_summarising && waiter->render != job.render))
            continue;
        waiter->awaited = AWAIT_SUMMARY;
        job.render = waiter->render;
        master->is_summarising = true;
    }
    if (!master->is_summarising)
        return;
    job.draft = run_draft(master->run, master->now);
    background_run(master->config.summariser, finish_draft, answer, g_memdup2(&job, sizeof job));
}
