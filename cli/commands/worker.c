#include <fcntl.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/lab/relay.h"
#include "cli/local/supervisor.h"
#include "cli/shared_options.h"
#include "common/io/console.h"
#include "proto/transport/node_id.h"
#include "proto/transport/token.h"
#include "worker/locust/worker.h"
#include "worker/worker.h"

typedef struct {
    endpoint_options_t master;
    char *processes, *token_file, *locust, *machine;
    bool quiet, relay;
} worker_options_t;

/* clang-format off */
static const option_t worker_options[] = {
    MASTER_OPTIONS(worker_options_t),
    {.name = "processes", OPTION_AT(worker_options_t, processes, OPTION_TEXT, "N|auto"), .fallback = "1",
     .help = "Worker processes to run; auto is one for each core"},
    TOKEN_FILE_OPTION(worker_options_t),
    {.name = "locust", OPTION_AT(worker_options_t, locust, OPTION_FILE, "SCENARIO"),
     .help = "Join a Locust master instead, and run this scenario for it"},
    {.name = "machine", OPTION_AT(worker_options_t, machine, OPTION_TEXT, "NAME"),
     .help = "What the status and the results call this machine (default its host name)"},
    {.name = "relay", OPTION_AT(worker_options_t, relay, OPTION_FLAG, NULL),
     .help = "Reach the master over standard input and output; --ssh starts this on each host"},
    {.name = "quiet", OPTION_AT(worker_options_t, quiet, OPTION_FLAG, NULL),
     .help = "Log only warnings"},
    {0},
};
/* clang-format on */

static bool is_supervised(const worker_options_t *options)
{
    return !g_str_equal(options->processes, "1");
}

static int supervise(const worker_options_t *options, const address_t *master,
                     char *const *variables, GError **error)
{
    int count;
    if (!supervisor_parse_count("processes", options->processes, &count, error))
        return EXIT_USAGE;
    g_autofree char *address = address_text(master);
    const char *quiet = options->quiet ? "--quiet" : "--quiet=false";
    const char *arguments[] = {
        "worker",        "--master", address, quiet, options->locust ? "--locust" : NULL,
        options->locust, NULL};
    supervisor_t *children = supervisor_new(arguments, variables, count, error);
    int status = children ? supervisor_watch(children) : EXIT_USAGE;
    supervisor_destroy(&children);
    return status;
}

static int join_locust(const invocation_t *invocation, const address_t *master, GError **error)
{
    const worker_options_t *options = invocation->options;
    locust_config_t config = {*master, options->locust, invocation->settings, options->quiet};
    if (!is_supervised(options))
        return locust_serve(&config, error) ? EXIT_PASS : EXIT_USAGE;
    if (!locust_check(&config, error))
        return EXIT_USAGE;
    g_auto(GStrv) variables = arguments_as_variables(invocation->settings, error);
    return variables ? supervise(options, master, variables, error) : EXIT_USAGE;
}

static bool refuse_load_options(const invocation_t *invocation, GError **error)
{
    for (const option_t *option = settings_options; option->name; option++) {
        if (invocation_typed(invocation, option->name))
            return error_set(error,
                             "--%s belongs to the master; a worker takes load options only "
                             "with --locust",
                             option->name);
    }
    return true;
}

static int join_throng(const invocation_t *invocation, const address_t *master, GError **error)
{
    const worker_options_t *options = invocation->options;
    if (!refuse_load_options(invocation, error))
        return EXIT_USAGE;
    g_autofree char *token = token_load(options->token_file, error);
    if (!token)
        return EXIT_USAGE;
    worker_config_t config = {*master, token, options->quiet};
    if (!is_supervised(options))
        return worker_serve(&config, error) ? EXIT_PASS : EXIT_USAGE;
    g_auto(GStrv) variables = g_environ_setenv(NULL, "THRONG_TOKEN", token, TRUE);
    if (options->machine)
        variables = g_environ_setenv(variables, "THRONG_MACHINE", options->machine, TRUE);
    return supervise(options, master, variables, error);
}

/* Once a process has threads, the kernel stalls it for tens of milliseconds each time its table of
 * descriptors doubles. Taking one high descriptor first makes the table large from the start. */
static void reserve_descriptor_table(void)
{
    enum { RESERVED = 65536 };
    int high = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)MIN(sysconf(_SC_OPEN_MAX), RESERVED) - 1);
    if (high >= 0)
        close(high);
}

static int run(const invocation_t *invocation, GError **error)
{
    const worker_options_t *options = invocation->options;
    if (options->relay)
        return relay_serve(error) ? EXIT_PASS : EXIT_USAGE;
    if (options->machine && !node_id_set_host(options->machine, error)) {
        g_prefix_error(error, "--machine: ");
        return EXIT_USAGE;
    }
    address_t master;
    if (!shared_address(invocation, "master", "master", &options->master, &master, error))
        return EXIT_USAGE;
    reserve_descriptor_table();
    console_start();
    int status = (options->locust ? join_locust : join_throng)(invocation, &master, error);
    console_stop(SECOND / 2);
    return status;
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
        "crashes is replaced.\n\n"
        "The load options are only for --locust. Locust then sets the users and ends the test, "
        "while --host, --env, --tags and the timeouts can be given here.",
    .examples = "throng worker\n"
                "THRONG_TOKEN=... throng worker --master lab1 --processes auto\n"
                "throng worker --locust shop.lua --master lab1",
    .options = worker_options,
    .options_size = sizeof(worker_options_t),
    .takes_load_options = true,
    .run = run,
};
