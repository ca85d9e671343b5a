/* The commands that `ctl` and the dashboard give the master. */
#include "common/base/redact/redact.h"
#include "master/master_internal.h"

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
    if (!self->run && !self->starting)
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

static settings_t *settings_for(const master_t *self, char *const *arguments, GError **error)
{
    settings_t *settings = settings_new();
    g_auto(GStrv) own = settings_given(self->config.settings);
    if (!settings_apply(settings, own, error) || !settings_apply(settings, arguments, error)) {
        settings_destroy(&settings);
    } else if (settings->seed == SETTING_UNSET) {
        g_autofree char *seed = g_strdup_printf("%d", g_random_int_range(1, INT32_MAX));
        settings_set(settings, "seed", seed, NULL);
    }
    return settings;
}

static bundle_t *copy_bundle(const bundle_t *original, GError **error)
{
    bundle_t *copy = bundle_new();
    for (size_t i = 0; copy && i < bundle_count(original); i++) {
        const bundle_file_t *file = bundle_file(original, i);
        if (!bundle_add(copy, file->name, file->content, error))
            bundle_destroy(&copy);
    }
    return copy;
}

/* The master's own scenario, or else that of the last run. The caller destroys it. */
static bundle_t *default_scenario(const master_t *self, GError **error)
{
    if (self->config.scenario_path)
        return bundle_open(self->config.scenario_path, error);
    if (self->config.bundle || self->run)
        return copy_bundle(self->config.bundle ? self->config.bundle : run_bundle(self->run),
                           error);
    error_set(error, "the master has no scenario; name one: throng ctl start SCENARIO");
    return NULL;
}

static bool start(master_t *self, command_call_t *call, GError **error)
{
    if (self->quitting || self->starting)
        return error_set(error,
                         self->quitting ? "the master is quitting" : "a run is starting already");
    if (master_is_running(self))
        return change(self, call, error);
    if (!call->bundle && !(call->bundle = default_scenario(self, error)))
        return false;
    settings_t *settings = settings_for(self, call->arguments, error);
    if (!settings || !outputs_check(self->config.outputs, error)) {
        settings_destroy(&settings);
        return false;
    }
    run_config_t config = {++self->last_run_id, self->registry, self->config.outputs,
                           self->config.utc_offset};
    self->starting = run_new(&config, g_steal_pointer(&call->bundle), settings, self->now, error);
    return self->starting && answer_later(self, call, AWAIT_BEGINNING);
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
