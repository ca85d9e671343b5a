#include "worker/worker.h"
#include "cli/shared_options.h"
#include "cli/supervisor.h"
#include "proto/token.h"

typedef struct {
    endpoint_options_t master;
    char *processes, *token_file;
    bool quiet;
} options_t;

/* clang-format off */
static const option_t worker_options[] = {
    MASTER_OPTIONS(options_t),
    {.name = "processes", OPTION_AT(options_t, processes, OPTION_TEXT, "N|auto"), .fallback = "1",
     .help = "Worker processes to run; auto is one for each core"},
    TOKEN_FILE_OPTION(options_t),
    {.name = "quiet", OPTION_AT(options_t, quiet, OPTION_FLAG, NULL),
     .help = "Log only warnings"},
    {0},
};
/* clang-format on */

static int supervise(const worker_config_t *config, int count, GError **error)
{
    g_autofree char *master = address_text(&config->master);
    const char *arguments[] = {"worker", "--master", master, config->quiet ? "--quiet" : NULL,
                               NULL};
    supervisor_t *children = supervisor_new(arguments, config->token, count, error);
    int status = children ? supervisor_watch(children) : EXIT_USAGE;
    supervisor_destroy(&children);
    return status;
}

static int run(const invocation_t *invocation, GError **error)
{
    const options_t *options = invocation->options;
    worker_config_t config = {.quiet = options->quiet};
    int count;
    if (!shared_address(invocation, "master", "master", &options->master, &config.master, error) ||
        !supervisor_parse_count("processes", options->processes, &count, error))
        return EXIT_USAGE;
    g_autofree char *token = token_load(options->token_file, error);
    if (!token)
        return EXIT_USAGE;
    config.token = token;
    if (!g_str_equal(options->processes, "1"))
        return supervise(&config, count, error);
    return worker_serve(&config, error) ? EXIT_PASS : EXIT_USAGE;
}

const command_t command_worker = {
    .name = "worker",
    .usage = "[OPTIONS]",
    .summary = "Generate load for a master",
    .description =
        "Joins a master and runs the users that it is given. It needs only the master's address "
        "and the token: the scenario and its files arrive with each run. It may start before the "
        "master, and joins again if the master restarts. On SIGTERM it lets its users finish, "
        "delivers their results and leaves.\n\n"
        "One process uses one core. With --processes, each is a worker of its own, and one that "
        "crashes is replaced.",
    .examples = "throng worker\n"
                "THRONG_TOKEN=... throng worker --master lab1 --processes auto",
    .options = worker_options,
    .options_size = sizeof(options_t),
    .run = run,
};
