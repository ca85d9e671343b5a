#include "master/run_output.h"

#include "common/base/log.h"
#include "common/io/console.h"
#include "master/report/terminal/summary.h"
#include "master/summary/read.h"

/* Saving starts out frequent, and thins out to this as a run and its summary grow. */
#define SLOWEST_SAVE (10 * SECOND)

/* With many thousands of rows, a view each second would take most of the master's time, and
 * the saves a core. */
enum { REST_PER_VIEW = 10, REST_PER_SAVE = 4 };

struct run_output {
    const outputs_t *outputs;
    live_view_t *view;
    usec_t began_at, next_view, next_save, save_began_at;

    background_t *background;
    run_output_done_fn *concluded;
    void *context;
    bool saving, warned; /* of the saves during a run */
};

typedef struct {
    run_output_t *owner;
    json_t *summary;
    GError *error;
} save_t;

run_output_t *run_output_new(const outputs_t *outputs, background_t *background,
                             run_output_done_fn *concluded, void *context)
{
    run_output_t *self = g_new(run_output_t, 1);
    *self = (run_output_t){.outputs = outputs,
                           .began_at = NEVER,
                           .background = background,
                           .concluded = concluded,
                           .context = context};
    return self;
}

void run_output_destroy(run_output_t **self)
{
    if (*self)
        live_view_destroy(&(*self)->view);
    g_clear_pointer(self, g_free);
}

static void write_files(void *job)
{
    save_t *save = job;
    outputs_write(save->owner->outputs, save->summary, &save->error);
}

/* Freeing a large summary takes a while too. */
static void drop_summary(void *job)
{
    g_clear_pointer(&((save_t *)job)->summary, json_decref);
}

static void write_and_drop(void *job)
{
    write_files(job);
    drop_summary(job);
}

static void begin_save(run_output_t *self, json_t *summary, background_fn *work,
                       background_fn *done)
{
    background_run(self->background, work, done,
                   g_memdup2(&(save_t){self, json_incref(summary), NULL}, sizeof(save_t)));
}

static void free_save(void *job)
{
    save_t *save = job;
    g_clear_error(&save->error);
    g_free(save);
}

static void end_interim_save(void *job)
{
    save_t *save = job;
    if (save->error && !save->owner->warned)
        log_warning("%s", save->error->message);
    save->owner->warned = save->error != NULL;
    save->owner->saving = false;
    usec_t now = clock_now();
    save->owner->next_save =
        MAX(save->owner->next_save, now + REST_PER_SAVE * (now - save->owner->save_began_at));
    free_save(save);
}

/* If the run has ended meanwhile, this must not replace its last save. */
static void begin_interim_save(void *context, json_t *summary, const char *error)
{
    run_output_t *self = context;
    self->saving = !error && self->began_at != NEVER && !summary_flag(summary, "complete");
    if (self->saving)
        begin_save(self, summary, write_and_drop, end_interim_save);
}

/* The closing view comes after the files, since one that cannot be written changes the verdict. */
static void end_last_save(void *job)
{
    save_t *save = job;
    terminal_print_summary(stdout, save->summary);
    if (save->error)
        log_warning("%s", save->error->message);
    save->owner->concluded(save->owner->context, summary_exit_status(save->summary), save->error);
    background_run(save->owner->background, drop_summary, free_save, save);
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

static int64_t update_view(run_output_t *self, master_t *master)
{
    json_auto_t *status = ask(master, "status", NULL);
    json_auto_t *summary = ask(master, "stats", "brief");
    if (!self->view)
        self->view = live_view_new(stdout);
    return live_view_update(self->view, status, summary);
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
    if (!self->outputs->only_summary && now >= self->next_view) {
        usec_t began_at = clock_read(CLOCK_THREAD_CPUTIME_ID);
        int64_t seconds = console_is_behind(stdout) ? 1 : update_view(self, master);
        usec_t rest = REST_PER_VIEW * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began_at);
        self->next_view += MAX((now + rest - self->next_view) / SECOND + 1, seconds) * SECOND;
    }
    if (self->outputs->summary && !self->saving && now >= self->next_save) {
        self->next_save = now + CLAMP((now - self->began_at) / 10, SECOND, SLOWEST_SAVE);
        self->saving = true;
        self->save_began_at = now;
        master_command(master, "stats", NULL, NULL, begin_interim_save, self);
    }
}

void run_output_conclude(run_output_t *self, json_t *summary)
{
    live_view_destroy(&self->view);
    self->began_at = NEVER;
    begin_save(self, summary, write_files, end_last_save);
}
