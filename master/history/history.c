#include "master/history/history.h"

#include <stdatomic.h>

#include "common/base/redact/redact.h"
#include "master/diagnosis/diagnosis.h"
#include "master/history/store.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

/* A little after the first second, when the workers have just reported it. */
#define FIRST_SAVE (1200 * MILLISECOND)
#define SLOWEST_SAVE MINUTE
#define RETRY_INTERVAL (10 * SECOND)

/* REST_PER_SAVE keeps the saves of a run with many names or workers to 1% of a core. */
enum { UNSAVED_BYTES = 100 * 1000 * 1000, REST_PER_SAVE = 100 };

struct history {
    char *directory;
    history_store_t *store; /* the background thread's */
    background_t *background;
    GQueue jobs;
    char *trouble; /* as of the latest job */
    usec_t run_began_at, next_save, next_retry;
    usec_t saved_at, save_cost; /* of the latest save; the cost is CPU time on both threads */
};

typedef struct {
    history_t *owner;
    json_t *summary;        /* to be saved */
    results_draft_t *draft; /* of that */
    int64_t *id;            /* to be reserved */
    background_fn *done;    /* may be NULL */

    history_query_t query;
    history_answer_fn *answer; /* NULL if none is owed */
    void *context;
    atomic_bool abandoned;

    json_t *text;
    GError *error;
    char *trouble;
    usec_t draft_cost;
} job_t;

history_t *history_new(const char *directory, background_t *background)
{
    history_t *self = g_new(history_t, 1);
    *self = (history_t){.directory = g_strdup(directory),
                        .store = history_store_new(directory, UNSAVED_BYTES),
                        .background = background,
                        .run_began_at = NEVER};
    return self;
}

void history_destroy(history_t **self)
{
    history_t *history = g_steal_pointer(self);
    if (!history)
        return;
    history_store_destroy(&history->store);
    g_free(history->directory);
    g_free(history->trouble);
    g_free(history);
}

static void finish(void *pointer)
{
    job_t *job = pointer;
    history_t *self = job->owner;
    g_queue_remove(&self->jobs, job);
    g_free(self->trouble);
    self->trouble = job->trouble;
    self->save_cost += job->draft_cost;
    g_autofree char *error = job->error ? redact_message(view_of(job->error->message)) : NULL;
    if (job->answer && !job->abandoned)
        job->answer(job->context, job->text, error);
    if (job->done)
        job->done(job->context);
    json_decref(job->text);
    g_clear_error(&job->error);
    g_free(job);
}

static char *list_text(history_store_t *store, int64_t running)
{
    json_auto_t *list = history_store_list(store);
    json_t *run;
    for (EACH_IN(run, list, "runs")) {
        bool going = summary_count(run, "run_id") == running && !summary_flag(run, "complete");
        json_object_set_new(run, "running", json_boolean(going));
    }
    return json_dumps(list, JSON_COMPACT | JSON_REAL_PRECISION(15));
}

static char *answer_text(history_store_t *store, const history_query_t *query, GError **error)
{
    if (!query->ids[0])
        return list_text(store, query->running);
    json_auto_t *first = history_store_get(store, query->ids[0], error);
    if (!first)
        return NULL;
    if (query->ids[1]) {
        json_auto_t *second = history_store_get(store, query->ids[1], error);
        return second ? history_render_comparison(first, second) : NULL;
    }
    diagnosis_supply(first);
    return g_string_free(query->render(first), false);
}

static void put(history_store_t *store, json_t *summary)
{
    history_store_put(store, summary);
    json_decref(summary);
}

static void work(void *pointer)
{
    job_t *job = pointer;
    history_store_t *store = job->owner->store;
    if (job->draft) {
        usec_t began_at = clock_read(CLOCK_THREAD_CPUTIME_ID);
        put(store, results_draft_finish(&job->draft));
        job->draft_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_at;
    } else if (job->summary) {
        put(store, job->summary);
    } else if (job->id) {
        *job->id = history_store_reserve(store, *job->id);
    } else if (!job->answer) {
        history_store_retry(store);
    } else if (!job->abandoned) {
        g_autofree char *text = answer_text(store, &job->query, &job->error);
        job->text = json_string_nocheck(text);
    }
    job->trouble = history_store_trouble(store);
}

static void begin(history_t *self, const job_t *planned)
{
    job_t *job = g_memdup2(planned, sizeof *planned);
    job->owner = self;
    g_queue_push_tail(&self->jobs, job);
    background_run(self->background, work, finish, job);
}

void history_reserve(history_t *self, int64_t *id, background_fn *done, void *context)
{
    begin(self, &(job_t){.id = id, .done = done, .context = context});
}

void history_keep(history_t *self, json_t *summary, background_fn *done, void *context)
{
    self->run_began_at = NEVER;
    begin(self, &(job_t){.summary = json_incref(summary), .done = done, .context = context});
}

static bool is_saving(const history_t *self)
{
    for (GList *link = self->jobs.head; link; link = link->next) {
        if (!((job_t *)link->data)->answer)
            return true;
    }
    return false;
}

void history_follow(history_t *self, results_draft_t *(*summarise)(void *context), void *context,
                    usec_t now)
{
    if (self->run_began_at == NEVER) {
        self->run_began_at = now;
        self->next_save = now + FIRST_SAVE;
        self->save_cost = 0;
    }
    usec_t rested_at = self->saved_at + MIN(REST_PER_SAVE * self->save_cost, SLOWEST_SAVE);
    if (now < MAX(self->next_save, rested_at) || is_saving(self))
        return;
    usec_t began_at = clock_read(CLOCK_THREAD_CPUTIME_ID);
    begin(self, &(job_t){.draft = summarise(context)});
    self->saved_at = now;
    self->save_cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_at;
    self->next_save = now + CLAMP((now - self->run_began_at) / 3, SECOND, SLOWEST_SAVE);
}

void history_tick(history_t *self, usec_t now)
{
    if (!self->trouble || now < self->next_retry || is_saving(self))
        return;
    self->next_retry = now + RETRY_INTERVAL;
    begin(self, &(job_t){0});
}

json_t *history_status(const history_t *self)
{
    return json_pack("{so so}", "directory", value_text_or_null(self->directory), "trouble",
                     value_text_or_null(self->trouble));
}

void history_ask(history_t *self, history_query_t query, history_answer_fn *answer, void *context)
{
    begin(self, &(job_t){.query = query, .answer = answer, .context = context});
}

void history_forget(history_t *self, void *context)
{
    for (GList *link = self->jobs.head; link; link = link->next) {
        job_t *job = link->data;
        if (job->context == context)
            job->abandoned = true;
    }
}
