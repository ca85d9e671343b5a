/* The commands that `ctl` and the dashboard give the master. */
#include "common/base/redact/redact.h"
#include "master/history/folder.h"
#include "master/loading.h"
#include "master/report/html.h"
#include "master/summaries.h"

#include <signal.h>

typedef struct {
    char **arguments; /* never NULL; the strings are borrowed */
    bundle_t *bundle; /* a command that keeps it sets this to NULL */
    master_answer_fn *answer;
    void *context;
    history_render_fn *render; /* see waiter_t */
} command_call_t;

/* Removes the arguments "name=value", and returns the last such value or NULL. */
static const char *take_argument(command_call_t *call, const char *name)
{
    const char *value = NULL;
    size_t length = strlen(name);
    char **kept = call->arguments;
    for (char **argument = call->arguments; *argument; argument++) {
        if (strncmp(*argument, name, length) == 0 && (*argument)[length] == '=')
            value = *argument + length + 1;
        else
            *kept++ = *argument;
    }
    *kept = NULL;
    return value;
}

/* "word", or "word=" with any value. */
static bool has_argument(command_call_t *call, const char *word)
{
    return g_strv_contains((const char *const *)call->arguments, word) || take_argument(call, word);
}

static int64_t current_id(const master_t *self)
{
    return self->run ? run_context(self->run)->members.run : 0;
}

/* Without that argument, `id` stays as it is. */
static bool take_id(command_call_t *call, const char *name, int64_t *id, GError **error)
{
    const char *text = take_argument(call, name);
    return !text || history_parse_id(text, id, error);
}

static bool answer_with(const command_call_t *call, json_t *answer)
{
    call->answer(call->context, answer, NULL);
    json_decref(answer);
    return true;
}

static bool answer_later(master_t *self, const command_call_t *call, awaited_t awaited)
{
    waiter_t waiter = {awaited, call->answer, call->context, call->render, NULL};
    g_queue_push_tail(&self->waiters, g_memdup2(&waiter, sizeof waiter));
    self->next_tick = self->now;
    return true;
}

static bool status(master_t *self, command_call_t *call, GError **error)
{
    (void)error;
    return answer_with(call, master_status(self));
}

static bool ask_history(master_t *self, const command_call_t *call, history_query_t query,
                        GError **error)
{
    if (!self->config.history)
        return error_set(error, "this master keeps no runs; start it with --results DIR");
    history_ask(self->config.history, query, call->answer, call->context);
    return true;
}

static bool runs(master_t *self, command_call_t *call, GError **error)
{
    int64_t running = master_is_running(self) ? current_id(self) : 0;
    return ask_history(self, call, (history_query_t){.running = running}, error);
}

static bool compare(master_t *self, command_call_t *call, GError **error)
{
    history_query_t query = {0};
    return take_id(call, "before", &query.ids[0], error) &&
           take_id(call, "after", &query.ids[1], error) &&
           ((query.ids[0] && query.ids[1]) ||
            error_set(error, "say which runs: before=ID and after=ID")) &&
           ask_history(self, call, query, error);
}

static bool request(master_t *self, command_call_t *call, GError **error)
{
    const char *method = take_argument(call, "method"), *name = take_argument(call, "name");
    if (!self->run)
        return error_set(error, "there has been no run yet");
    if (!name)
        return error_set(error, "say which request: method=GET and name=/items");
    json_t *found = run_request(self->run, method ? method : "", name, self->now);
    return found ? answer_with(call, found) : error_set(error, "the run has no such request");
}

static bool stats(master_t *self, command_call_t *call, GError **error)
{
    int64_t id = current_id(self);
    if (!take_id(call, "run", &id, error))
        return false;
    if (id != current_id(self))
        return ask_history(
            self, call,
            (history_query_t){call->render ? call->render : history_render_summary, {id}, 0},
            error);
    if (!self->run)
        return error_set(error, "there has been no run yet");
    if (has_argument(call, "outline"))
        return answer_with(call, run_outline(self->run, self->now));
    if (has_argument(call, "brief"))
        return answer_with(call, run_summary(self->run, self->now, true));
    answer_later(self, call, AWAIT_DRAFT);
    summaries_serve(self);
    return true;
}

static bool stats_text(master_t *self, command_call_t *call, GError **error)
{
    call->render = history_render_summary;
    return stats(self, call, error);
}

static bool report(master_t *self, command_call_t *call, GError **error)
{
    call->render = html_report_text;
    return stats(self, call, error);
}

static bool metrics(master_t *self, command_call_t *call, GError **error)
{
    (void)error;
    const run_t *run = self->run;
    json_t *answer = json_pack("{so so* so*}", "status", master_status(self), "summary",
                               run ? run_summary(run, self->now, true) : NULL, "buckets",
                               run ? results_buckets(run_results(run)) : NULL);
    call->answer(call->context, answer, NULL);
    summaries_drop(self, answer);
    return true;
}

static bool result(master_t *self, command_call_t *call, GError **error)
{
    int64_t id = 0;
    if (!take_id(call, "run", &id, error))
        return false;
    call->render = history_render_summary;
    if (id && id != current_id(self))
        return ask_history(self, call, (history_query_t){call->render, {id}, 0}, error);
    if (!id && (self->loading || self->starting))
        return answer_later(self, call, AWAIT_NEXT_RESULT);
    return self->run ? answer_later(self, call, AWAIT_RESULT)
                     : error_set(error, "there has been no run yet");
}

static bool change(master_t *self, command_call_t *call, GError **error)
{
    const bundle_file_t *running = bundle_file(run_bundle(self->run), 0);
    if (call->bundle && strcmp(bundle_file(call->bundle, 0)->hash, running->hash) != 0)
        return error_set(error, "another scenario is running; stop it first");
    return run_change(self->run, call->arguments, self->now, error) &&
           answer_with(call, master_status(self));
}

/* Without a bundle of its own, a start takes the master's scenario, or else the last one sent. */
static bool choose_scenario(master_t *self, const command_call_t *call, const char *wanted,
                            GError **error)
{
    bool has[SOURCE_COUNT] = {self->config.scenario_path || self->config.bundle,
                              call->bundle || self->sent};
    for (source_t source = call->bundle ? SOURCE_SENT : 0; source < SOURCE_COUNT; source++) {
        self->starting_source = source;
        if (has[source] && (!wanted || g_str_equal(wanted, master_source_names[source])))
            return true;
    }
    return error_set(error, wanted ? "the master has no scenario from that source; see its status"
                                   : "the master has no scenario; name one: throng ctl start "
                                     "SCENARIO");
}

static bool fill_source(master_t *self, command_call_t *call, run_source_t *source, GError **error)
{
    const master_config_t *config = &self->config;
    bool own = self->starting_source == SOURCE_OWN;
    if (own && config->loaded && config->loaded->scenario && !*call->arguments) {
        *source = *config->loaded;
        *config->loaded = (run_source_t){0};
        return true;
    }
    if (call->bundle)
        source->bundle = g_steal_pointer(&call->bundle);
    else if (!own || !config->scenario_path)
        source->bundle = bundle_copy(own ? config->bundle : self->sent);
    return run_source_configure(source, config->settings, call->arguments, error);
}

/* A page shows what was true a moment ago, so it says which run it means. */
static bool check_meant_run(const master_t *self, const char *meant, GError **error)
{
    int64_t id;
    if (g_str_equal(meant, "new"))
        return !master_is_running(self) || error_set(error, "another run has begun meanwhile");
    return history_parse_id(meant, &id, error) &&
           ((master_is_running(self) && id == current_id(self)) ||
            error_set(error, "the run has ended"));
}

static bool start(master_t *self, command_call_t *call, GError **error)
{
    const char *meant = take_argument(call, "run"), *wanted = take_argument(call, "source");
    if (meant && !check_meant_run(self, meant, error))
        return false;
    if (self->quitting || self->loading || self->starting)
        return error_set(error,
                         self->quitting ? "the master is quitting" : "a run is starting already");
    if (master_is_running(self))
        return change(self, call, error);
    run_source_t source = {0};
    if (!choose_scenario(self, call, wanted, error) || !fill_source(self, call, &source, error)) {
        run_source_clear(&source);
        return false;
    }
    answer_later(self, call, AWAIT_BEGINNING);
    loading_begin(self, source);
    return true;
}

static bool stop(master_t *self, command_call_t *call, GError **error)
{
    const char *number = take_argument(call, "signal");
    guint64 signal = 0;
    if (number && !g_ascii_string_to_unsigned(number, 10, 1, NSIG - 1, &signal, error))
        return false;
    master_stop_runs(self, (int)signal);
    /* The first stop spares a teardown. */
    if (has_argument(call, "teardown") && master_is_running(self) &&
        schedule_is_tearing_down(run_schedule(self->run)))
        master_stop_runs(self, (int)signal);
    return answer_later(self, call, AWAIT_STOP);
}

static bool reset(master_t *self, command_call_t *call, GError **error)
{
    self->revision++;
    return (!self->run || run_reset(self->run, self->now, error)) && status(self, call, error);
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
    {"status", status},   {"stats", stats},   {"stats-text", stats_text}, {"start", start},
    {"result", result},   {"stop", stop},     {"reset", reset},           {"quit", quit},
    {"runs", runs},       {"report", report}, {"compare", compare},       {"request", request},
    {"metrics", metrics},
};

void master_render(master_t *self, history_render_fn *render, master_answer_fn *answer,
                   void *context)
{
    command_call_t call = {(char *[]){NULL}, NULL, answer, context, render};
    g_autoptr(GError) error = NULL;
    if (!stats(self, &call, &error))
        answer(context, NULL, error->message);
}

void master_command(master_t *self, const char *verb, char *const *arguments, bundle_t *bundle,
                    master_answer_fn *answer, void *context)
{
    char *const none[] = {NULL};
    char *const *given = arguments ? arguments : none;
    g_autofree char **own = g_memdup2(given, (g_strv_length((char **)given) + 1) * sizeof *given);
    command_call_t call = {own, bundle, answer, context, NULL};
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
