#include "master/summaries.h"

struct summary_job {
    master_t *master;
    results_draft_t *draft;
    history_render_fn *render;
    json_t *answer;
};

static void finish_draft(void *pointer)
{
    summary_job_t *job = pointer;
    job->answer = results_draft_finish(&job->draft);
    if (job->render) {
        json_auto_t *summary = job->answer;
        g_autoptr(GString) text = job->render(summary);
        job->answer = json_string_nocheck(text->str);
    }
}

static void drop(void *summary)
{
    json_decref(summary);
}

static void do_nothing(void *summary)
{
    (void)summary;
}

void summaries_drop(master_t *master, json_t *summary)
{
    background_run(master->config.summariser, drop, do_nothing, summary);
}

static void answer(void *pointer)
{
    g_autofree summary_job_t *job = pointer;
    master_t *master = job->master;
    for (waiter_t *waiter; (waiter = master_take_waiter(master, AWAIT_SUMMARY, job));
         g_free(waiter))
        waiter->answer(waiter->context, job->answer, NULL);
    summaries_drop(master, job->answer);
    master->summary_jobs--;
    summaries_serve(master);
}

/* For the first who waits, and all who want the same. Returns whether anyone was waiting. */
static bool begin_job(master_t *master)
{
    summary_job_t *job = NULL;
    for (GList *link = master->waiters.head; link; link = link->next) {
        waiter_t *waiter = link->data;
        if (waiter->awaited != AWAIT_DRAFT || (job && waiter->render != job->render))
            continue;
        if (!job)
            job = g_memdup2(&(summary_job_t){.master = master, .render = waiter->render},
                            sizeof *job);
        waiter->awaited = AWAIT_SUMMARY;
        waiter->job = job;
    }
    if (!job)
        return false;
    master->summary_jobs++;
    job->draft = run_draft(master->run, master->now);
    background_run(master->config.summariser, finish_draft, answer, job);
    return true;
}

void summaries_serve(master_t *master)
{
    if (master->summary_jobs == 0)
        begin_job(master);
}

void summaries_serve_all(master_t *master)
{
    while (begin_job(master))
        continue;
}
