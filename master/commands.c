/* The commands that `ctl` and the dashboard give the master. */
#include "common/base/redact/redact.h"
#include "master/loading.h"

#include <signal.h>

typedef struct {
    char *const *arguments; /* never NULL */
    bundle_t *bundle;       /* a command that keeps it sets this to NULL */
    master_answer_fn *answer;
    void *context;
} command_call_t;

static bool answer_with(const command_call_t *call, json_t *answer)
{
    call->answer(call->context, answer, NULL);
    json_decref(answer);
    return true;
}

static bool answer_later(master_t *self, const command_call_t *call, awaited_t awaited)
{
    waiter_t waiter = {awaited, call->answer, call->context};
    g_queue_push_tail(&self->waiters, g_memdup2(&waiter, sizeof waiter));
    self->next_tick = self->now;
    return true;
}

static bool status(master_t *self, command_call_t *call, GError **error)
{
    (void)error;
    return answer_with(call, master_status(self));
}

static bool stats(master_t *self, command_call_t *call, GError **error)
{
    if (!self->run)
        return error_set(error, "there has been no run yet");
    bool brief = g_strv_contains((const char *const *)call->arguments, "brief");
    return answer_with(call, run_summary(self->run, self->now, brief));
}

static bool result(master_t *self, command_call_t *call, GError **error)
{
    if (!self->run && !self->loading && !self->starting)
        return error_set(error, "there has been no run yet");
    return answer_later(self, call, AWAIT_RESULT);
}

static bool change(master_t *self, command_call_t *call, GError **error)
{
    const bundle_file_t *running = bundle_file(run_bundle(self->run), 0);
    if (call->bundle && strcmp(bundle_file(call->bundle, 0)->hash, running->hash) != 0)
        return error_set(error, "another scenario is running; stop it first");
    return run_change(self->run, call->arguments, self->now, error) &&
           answer_with(call, master_status(self));
}

/* Without a bundle of its own, a start takes the master's scenario, or else that of the last run.
 */
static bool choose_source(master_t *self, command_call_t *call, run_source_t *source,
                          GError **error)
{
    const master_config_t *config = &self->config;
    if (config->loaded && config->loaded->scenario && !call->bundle && !*call->arguments) {
        *source = *config->loaded;
        *config->loaded = (run_source_t){0};
        return true;
    }
    source->bundle = g_steal_pointer(&call->bundle);
    if (!source->bundle && !config->scenario_path) {
        if (!config->bundle && !self->run)
            return error_set(error,
                             "the master has no scenario; name one: throng ctl start SCENARIO");
        source->bundle = bundle_copy(config->bundle ? config->bundle : run_bundle(self->run));
    }
    return run_source_configure(source, config->settings, call->arguments, error);
}

static bool start(master_t *self, command_call_t *call, GError **error)
{
    if (self->quitting || self->loading || self->starting)
        return error_set(error,
                         self->quitting ? "the master is quitting" : "a run is starting already");
    if (master_is_running(self))
        return change(self, call, error);
    run_source_t source = {0};
    if (!choose_source(self, call, &source, error)) {
        run_source_clear(&source);
        return false;
    }
    answer_later(self, call, AWAIT_BEGINNING);
    loading_begin(self, source);
    return true;
}

static bool stop(master_t *self, command_call_t *call, GError **error)
{
    const char *argument = call->arguments[0];
    guint64 signal = 0;
    if (argument && g_str_has_prefix(argument, "signal=") &&
        !g_ascii_string_to_unsigned(strchr(argument, '=') + 1, 10, 1, NSIG - 1, &signal, error))
        return false;
    master_stop_runs(self, (int)signal);
    return answer_later(self, call, AWAIT_STOP);
}

static bool reset(master_t *self, command_call_t *call, GError **error)
{
    if (self->run)
        run_reset(self->run, self->now);
    return status(self, call, error);
}

static bool quit(master_t *self, command_call_t *call, GError **error)
{
    (void)error;
    master_stop_runs(self, 0);
    self->quitting = self->ends_workers = true;
    return answer_later(self, call, AWAIT_QUIT);
}

static const struct {
    const char *verb;
    bool (*run)(master_t *self, command_call_t *call, GError **error);
} commands[] = {
    {"status", status}, {"stats", stats}, {"start", start}, {"result", result},
    {"stop", stop},     {"reset", reset}, {"quit", quit},
};

void master_command(master_t *self, const char *verb, char *const *arguments, bundle_t *bundle,
                    master_answer_fn *answer, void *context)
{
    char *const none[] = {NULL};
    command_call_t call = {arguments ? arguments : none, bundle, answer, context};
    g_autoptr(GError) error = NULL;
    g_autofree char *refusal = NULL;
    size_t i = 0;
    while (i < G_N_ELEMENTS(commands) && strcmp(commands[i].verb, verb) != 0)
        i++;
    if (i == G_N_ELEMENTS(commands))
        answer(context, NULL, "unknown command");
    else if (!commands[i].run(self, &call, &error))
        answer(context, NULL, refusal = redact_message(view_of(error->message)));
    bundle_destroy(&call.bundle);
}
