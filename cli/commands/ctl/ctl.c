#include "cli/commands/ctl/ctl.h"

#include "cli/commands/ctl/status.h"
#include "master/report/terminal/summary.h"
#include "proto/transport/token.h"

ctl_client_t *ctl_connect(const invocation_t *invocation, usec_t patience, GError **error)
{
    const ctl_options_t *options = invocation->options;
    address_t master;
    if (!shared_address(invocation, "master", "master", &options->master, &master, error))
        return NULL;
    g_autofree char *token = token_load(options->token_file, error);
    return token ? ctl_client_new(&master, token, patience, error) : NULL;
}

json_t *ctl_call(const invocation_t *invocation, const char *verb, char *argument, GError **error)
{
    const ctl_options_t *options = invocation->options;
    ctl_client_t *client = ctl_connect(invocation, options->connect_timeout, error);
    if (client && (g_str_equal(verb, "stop") || g_str_equal(verb, "quit")))
        ctl_client_explain_delay(client,
                                 "waiting for the users, the teardown and the output files; "
                                 "another `throng ctl stop` ends the teardown");
    json_t *answer =
        client ? ctl_client_call(client, verb, (char *[]){argument, NULL}, NULL, error) : NULL;
    ctl_client_destroy(&client);
    return answer;
}

char *ctl_run_argument(const invocation_t *invocation)
{
    const ctl_options_t *options = invocation->options;
    return options->run ? g_strconcat("run=", options->run, NULL) : NULL;
}

bool ctl_show(const invocation_t *invocation, const json_t *answer, void (*print)(const json_t *),
              GError **error)
{
    const ctl_options_t *options = invocation->options;
    if (options->json) {
        json_dumpf(answer, stdout, JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        print(answer);
    }
    return command_flush_output(error);
}

void ctl_print_summary(const json_t *summary)
{
    terminal_print_summary(stdout, summary);
}

static int ask(const invocation_t *invocation, const char *verb, void (*print)(const json_t *),
               GError **error)
{
    g_autofree char *argument = ctl_run_argument(invocation);
    json_auto_t *answer = ctl_call(invocation, verb, argument, error);
    return answer && ctl_show(invocation, answer, print, error) ? EXIT_PASS : EXIT_USAGE;
}

static void print_reset(const json_t *status G_GNUC_UNUSED)
{
    puts("The statistics start afresh.");
}

static void print_quit(const json_t *status G_GNUC_UNUSED)
{
    puts("The master and its workers are quitting.");
}

static int run_stop(const invocation_t *invocation, GError **error)
{
    return ask(invocation, "stop", ctl_status_print_line, error);
}

static int run_status(const invocation_t *invocation, GError **error)
{
    const ctl_options_t *options = invocation->options;
    return ask(invocation, "status",
               options->each_worker ? ctl_status_print_each_worker : ctl_status_print, error);
}

static int run_stats(const invocation_t *invocation, GError **error)
{
    return ask(invocation, "stats-text", ctl_print_summary, error);
}

static int run_reset(const invocation_t *invocation, GError **error)
{
    return ask(invocation, "reset", print_reset, error);
}

static int run_quit(const invocation_t *invocation, GError **error)
{
    return ask(invocation, "quit", print_quit, error);
}

static const option_t plain_options[] = {CTL_OPTIONS, {0}};

#define PLAIN_VERB(word, function, text)                                                           \
    &(const command_t)                                                                             \
    {                                                                                              \
        .name = "ctl " word, .usage = "[OPTIONS]", .summary = text, .options = plain_options,      \
        .options_size = sizeof(ctl_options_t), .run = function                                     \
    }

/* clang-format off */
static const option_t status_options[] = {
    {.name = "each-worker", OPTION_AT(ctl_options_t, each_worker, OPTION_FLAG, NULL),
     .help = "List every worker under its host, even if there are more than 16"},
    CTL_OPTIONS,
    {0},
};
/* clang-format on */

static const command_t ctl_status = {
    .name = "ctl status",
    .usage = "[OPTIONS]",
    .summary = "Show the state, users, hosts and workers",
    .options = status_options,
    .options_size = sizeof(ctl_options_t),
    .run = run_status,
};

static const option_t stats_options[] = {RUN_OPTION, CTL_OPTIONS, {0}};

static const command_t ctl_stats = {
    .name = "ctl stats",
    .usage = "[OPTIONS]",
    .summary = "Show the results of the current run, the last or a kept one",
    .options = stats_options,
    .options_size = sizeof(ctl_options_t),
    .run = run_stats,
};

static const command_t *const verbs[] = {
    &ctl_start,
    PLAIN_VERB("stop", run_stop, "Stop the run, and return once all its results are in"),
    &ctl_status,
    &ctl_stats,
    &ctl_result,
    &ctl_runs,
    PLAIN_VERB("reset", run_reset, "Start the statistics afresh"),
    &ctl_wait,
    PLAIN_VERB("quit", run_quit, "Stop any run, then end the workers and the master"),
    NULL,
};

const command_t command_ctl = {
    .name = "ctl",
    .usage = "VERB [OPTIONS]",
    .summary = "Start, change, watch and stop a master's runs",
    .description = "Sends one command to a running master. Every verb takes --master and --json, "
                   "and exits with 2 if the master cannot be reached or refuses.",
    .examples = "throng ctl wait --workers 3\n"
                "throng ctl start -u 100 -r 10 -H http://127.0.0.1:8080\n"
                "throng ctl start -u 500\n"
                "throng ctl stop\n"
                "throng ctl result --summary summary.json",
    .verbs = verbs,
};
