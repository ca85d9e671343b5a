#include "cli/shared_options.h"
#include "common/base/log.h"
#include "master/history/folder.h"
#include "master/server.h"
#include "proto/transport/token.h"

typedef struct {
    char *scenario, *token_file, *results;
    endpoint_options_t bind, web;
    lab_options_t lab;
    bool headless;
    int64_t expect_workers, exit_code_on_error;
    usec_t expect_workers_max_wait, heartbeat_timeout;
} master_options_t;

/* clang-format off */
static const option_t master_options[] = {
    {.name = "bind", OPTION_AT(master_options_t, bind.address, OPTION_TEXT, "HOST:PORT"),
     .fallback = "*:5557", .help = "Where to listen for workers and throng ctl"},
    {.name = "master-bind-host", OPTION_AT(master_options_t, bind.host, OPTION_TEXT, "HOST"),
     .help = "The host of --bind alone"},
    {.name = "master-bind-port", OPTION_AT(master_options_t, bind.port, OPTION_INTEGER, "PORT"),
     .min = 1, .max = 65535, .help = "The port of --bind alone"},
    WEB_OPTIONS(master_options_t, "127.0.0.1:8089, or off with --headless"),
    {.name = "headless", OPTION_AT(master_options_t, headless, OPTION_FLAG, NULL),
     .help = "Run once when the workers are there, then quit with the verdict"},
    {.name = "expect-workers", OPTION_AT(master_options_t, expect_workers, OPTION_INTEGER, "N"),
     .fallback = "1", .min = 1, .max = 1000000, .help = "The workers that --headless waits for"},
    {.name = "expect-workers-max-wait",
     OPTION_AT(master_options_t, expect_workers_max_wait, OPTION_DURATION, "TIME"), .fallback = "5m",
     .help = "How long it waits for them; 0 is forever"},
    {.name = "results", OPTION_AT(master_options_t, results, OPTION_FILE, "DIR"),
     .help = "Where to keep every run's summary, or off (default $XDG_STATE_HOME/throng/runs, or off "
             "with --headless)"},
    SSH_OPTIONS(master_options_t),
    {.name = "workers", OPTION_AT(master_options_t, lab.workers, OPTION_TEXT, "N"),
     .help = "With --ssh: worker processes on each host (default one for each of its cores)"},
    HEARTBEAT_OPTION(master_options_t),
    TOKEN_FILE_OPTION(master_options_t),
    SCENARIO_OPTION(master_options_t),
    EXIT_CODE_OPTION(master_options_t),
    {0},
};
/* clang-format on */

static bool check_mode(const invocation_t *invocation, const server_config_t *config,
                       GError **error)
{
    const master_options_t *options = invocation->options;
    if (options->lab.hosts->len == 0 && invocation_typed(invocation, "workers"))
        return error_set(error, "--workers goes with --ssh; to wait for workers that you start "
                                "yourself, use --expect-workers N");
    if (config->headless && !config->scenario_path)
        return error_set(error, "--headless needs a scenario to run");
    if (!config->headless && invocation_typed(invocation, "expect-workers"))
        return error_set(error, "--expect-workers goes with --headless; for a master that takes "
                                "commands, use throng ctl wait --workers N");
    return shared_check_ssh(invocation, &options->lab, error);
}

/* Leaves `directory` NULL if no runs are kept. A master with no home to write to still serves. */
static bool choose_results(const master_options_t *options, char **directory, GError **error)
{
    const char *given = options->results;
    if (given ? g_str_equal(given, "off") : options->headless)
        return true;
    *directory = given ? g_canonicalize_filename(given, NULL)
                       : g_build_filename(g_get_user_state_dir(), "throng", "runs", NULL);
    g_autoptr(GError) failure = NULL;
    if (history_folder_open(*directory, &failure))
        return true;
    if (given)
        return error_set(error, "--results: %s", failure->message);
    log_warning("%s; they last only as long as this master, unless you give --results DIR",
                failure->message);
    return true;
}

static int serve(const server_config_t *config, GError **error)
{
    server_t *server = server_new(config, error);
    int status = server && server_listen(server, error) ? server_run(server, error) : EXIT_USAGE;
    server_destroy(&server);
    return status;
}

static int run(const invocation_t *invocation, GError **error)
{
    const master_options_t *options = invocation->options;
    server_config_t config = {
        .heartbeat_timeout = options->heartbeat_timeout,
        .settings = invocation->settings,
        .outputs = invocation->outputs,
        .headless = options->headless,
        .expect_workers = options->expect_workers,
        .expect_workers_max_wait =
            options->expect_workers_max_wait ? options->expect_workers_max_wait : NEVER,
    };
    address_t web;
    if (!shared_scenario(invocation, options->scenario, &config.scenario_path, error) ||
        !check_mode(invocation, &config, error) ||
        !shared_address(invocation, "bind", "master-bind", &options->bind, &config.bind, error) ||
        !shared_web_address(invocation, &options->web, !options->headless, &web, error))
        return EXIT_USAGE;
    g_autofree char *token = token_load(options->token_file, error);
    g_autofree char *results = NULL;
    if (!token || !choose_results(options, &results, error))
        return EXIT_USAGE;
    config.results = results;
    config.token = token;
    config.web = *web.host ? &web : NULL;
    int status = options->lab.hosts->len > 0 ? lab_serve(&options->lab, config, error)
                                             : serve(&config, error);
    return shared_exit_status(status, options->exit_code_on_error);
}

const command_t command_master = {
    .name = "master",
    .usage = "[SCENARIO] [OPTIONS]",
    .summary = "Coordinate a cluster of workers",
    .description =
        "Splits the load over the workers that join, sends them the scenario with its modules and "
        "data, and merges their results. It serves run after run, as throng ctl or the dashboard "
        "asks, and reads the scenario afresh for each. Load options given here are the defaults "
        "of those runs. It keeps every run, for throng ctl runs and the dashboard.\n\n"
        "With --headless it waits for the expected workers, runs once, tells the workers to quit "
        "and exits with the verdict.\n\n"
        "With --ssh it starts workers on those hosts itself, and they end when it does.",
    .examples = "throng master shop.lua -H http://127.0.0.1:8080\n"
                "throng master shop.lua --ssh @hosts.txt\n"
                "throng master shop.lua --headless --expect-workers 8 -u 5000 -t 10m "
                "--html shop.html",
    .max_arguments = 1,
    .options = master_options,
    .options_size = sizeof(master_options_t),
    .takes_load_options = true,
    .takes_output_options = true,
    .run = run,
};
