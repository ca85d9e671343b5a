#include "master/run_output.h"

#include <stdatomic.h>

#include "common/base/log.h"
#include "master/report/terminal/summary.h"
#include "master/summary/read.h"

/* Saving starts out frequent, and thins out to this as a run and its summary grow. */
#define SLOWEST_SAVE (10 * SECOND)

struct run_output {
    const outputs_t *outputs;
    live_view_t *view;
    usec_t began_at, next_view, next_save;

    /* A slow disk must not hold up heartbeats, so a thread saves during the run. */
    GThread *saver;
    json_t *saving;
    atomic_bool saved;
    bool warned;
};

run_output_t *run_output_new(const outputs_t *outputs)
{
    run_output_t *self = g_new(run_output_t, 1);
    *self = (run_output_t){.outputs = outputs, .began_at = NEVER};
    return self;
}

static void *save(void *context)
{
    run_output_t *self = context;
    GError *error = NULL;
    outputs_write(self->outputs, self->saving, &error);
    self->saved = true;
    return error;
}

static void await_saver(run_output_t *self)
{
    if (!self->saver)
        return;
    g_autoptr(GError) error = g_thread_join(g_steal_pointer(&self->saver));
    if (error && !self->warned)
        log_warning("%s", error->message);
    self->warned = error != NULL;
    json_decref(g_steal_pointer(&self->saving));
}

void run_output_destroy(run_output_t **self)
{
    if (!*self)
        return;
    await_saver(*self);
    live_view_destroy(&(*self)->view);
    g_clear_pointer(self, g_free);
}

static void keep_answer(void *context, json_t *answer, const char *error)
{
    (void)error;
    *(json_t **)context = json_incref(answer);
}

static json_t *ask(master_t *master, const char *verb, char *argument)
{
    json_t *answer = NULL;
    master_command(master, verb, (char *[]){argument, NULL}, NULL, keep_answer, &answer);
    return answer;
}

static void update_view(run_output_t *self, master_t *master)
{
    json_auto_t *status = ask(master, "status", NULL);
    json_auto_t *summary = ask(master, "stats", "brief");
    if (!self->view)
        self->view = live_view_new(stdout);
    live_view_update(self->view, status, summary);
}

void run_output_tick(run_output_t *self, master_t *master, usec_t now)
{
    if (!master_is_running(master))
        return;
    /* A little after each whole second, when the workers have just reported it. */
    if (self->began_at == NEVER) {
        self->began_at = now;
        self->next_view = self->next_save = now + SECOND + 200 * MILLISECOND;
    }
    if (self->saved)
        await_saver(self);
    if (!self->outputs->only_summary && now >= self->next_view) {
        self->next_view += ((now - self->next_view) / SECOND + 1) * SECOND;
        update_view(self, master);
    }
    if (self->outputs->summary && !self->saver && now >= self->next_save) {
        self->next_save = now + CLAMP((now - self->began_at) / 10, SECOND, SLOWEST_SAVE);
        self->saving = ask(master, "stats", NULL);
        self->saved = false;
        self->saver = g_thread_new("save", save, self);
    }
}

int run_output_conclude(run_output_t *self, json_t *summary, GError **error)
{
    await_saver(self);
    live_view_destroy(&self->view);
    self->began_at = NEVER;
    /* The files come first: whoever reads standard output may be slow, or gone. */
    g_autoptr(GError) failure = NULL;
    outputs_write(self->outputs, summary, &failure);
    terminal_print_summary(stdout, summary);
    fflush(stdout);
    if (failure) {
        log_warning("%s", failure->message);
        g_propagate_error(error, g_steal_pointer(&failure));
    }
    return summary_exit_status(summary);
}
