#include "cli/lab/lab.h"
#include "cli/local/local.h"
#include "cli/local/supervisor.h"
#include "cli/local/url_scenario.h"
#include "cli/shared_options.h"

typedef struct {
    char *scenario, *token_file;
    lab_options_t lab;
    url_request_t request;
    endpoint_options_t web;
    usec_t heartbeat_timeout;
    int64_t exit_code_on_error;
    bool headless;
} run_options_t;

/* clang-format off */
static const option_t run_options[] = {
    {.name = "workers", .alias = "processes", OPTION_AT(run_options_t, lab.workers, OPTION_TEXT, "N"),
     .help = "Worker processes (default one for each core, but no more than there are users); "
             "with --ssh, on each host (default one for each of its cores)"},
    SSH_OPTIONS(run_options_t),
    {.name = "method", .letter = 'X', OPTION_AT(run_options_t, request.method, OPTION_TEXT, "METHOD"),
     .help = "For a URL: the method (default GET, or POST with a body)"},
    {.name = "header", OPTION_AT(run_options_t, request.headers, OPTION_LIST, "'NAME: VALUE'"),
     .help = "For a URL: a request header"},
    {.name = "body", OPTION_AT(run_options_t, request.body, OPTION_TEXT, "TEXT"),
     .help = "For a URL: the request body"},
    {.name = "body-file", OPTION_AT(run_options_t, request.body_file, OPTION_FILE, "FILE"),
     .help = "For a URL: a file that holds the request body"},
    SCENARIO_OPTION(run_options_t),
    WEB_OPTIONS(run_options_t, "off"),
    TOKEN_FILE_OPTION(run_options_t),
    HEARTBEAT_OPTION(run_options_t),
    EXIT_CODE_OPTION(run_options_t),
    {.name = "headless", OPTION_AT(run_options_t, headless, OPTION_FLAG, NULL),
     .help = "Accepted for Locust's scripts; a run always starts by itself"},
    {0},
};
/* clang-format on */

static bundle_t *open_url(const invocation_t *invocation, const char *url, GError **error)
{
    const run_options_t *options = invocation->options;
    if (invocation_typed(invocation, "host")) {
        error_set(error, "the URL already names a host, so leave out -H/--host");
        return NULL;
    }
    g_autofree char *host = url_scenario_host(url, error);
    if (!host || !settings_set(invocation->settings, "host", host, error))
        return NULL;
    return url_scenario_new(url, &options->request, error);
}

static bool check_file_usage(const invocation_t *invocation, const char *path, GError **error)
{
    static const char *const for_urls[] = {"method", "header", "body", "body-file"};
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !g_str_has_suffix(path, ".lua"))
        return error_set(
            error, "there is no file \"%s\"; a URL must start with http:// or https://", path);
    for (size_t i = 0; i < G_N_ELEMENTS(for_urls); i++) {
        if (invocation_typed(invocation, for_urls[i]))
            return error_set(error, "--%s goes with a URL; a scenario makes its own requests",
                             for_urls[i]);
    }
    return true;
}

static bundle_t *open_scenario(const invocation_t *invocation, GError **error)
{
    const run_options_t *options = invocation->options;
    const char *name;
    if (!shared_scenario(invocation, options->scenario, &name, error))
        return NULL;
    if (!name) {
        error_set(error, "give a scenario or a URL to run; throng init writes a first scenario");
        return NULL;
    }
    if (strstr(name, "://"))
        return open_url(invocation, name, error);
    return check_file_usage(invocation, name, error) ? bundle_open(name, error) : NULL;
}

static int run(const invocation_t *invocation, GError **error)
{
    const run_options_t *options = invocation->options;
    address_t web;
    int workers = 0;
    if ((options->lab.workers &&
         !supervisor_parse_count("workers", options->lab.workers, &workers, error)) ||
        !shared_check_ssh(invocation, &options->lab, error) ||
        !shared_web_address(invocation, &options->web, false, &web, error))
        return EXIT_USAGE;
    server_config_t config = {
        .web = *web.host ? &web : NULL,
        .heartbeat_timeout = options->heartbeat_timeout,
        .bundle = open_scenario(invocation, error),
        .settings = invocation->settings,
        .outputs = invocation->outputs,
    };
    if (!config.bundle)
        return EXIT_USAGE;
    G_GNUC_UNUSED g_auto(local_secrets_t) secrets = local_configure(&config, options->token_file);
    bool is_here = options->lab.hosts->len == 0;
    config.expect_workers = is_here ? workers : 0;
    int status = is_here ? local_run(config, error) : lab_serve(&options->lab, config, error);
    return shared_exit_status(status, options->exit_code_on_error);
}

const command_t command_run = {
    .name = "run",
    .usage = "SCENARIO|URL [OPTIONS]",
    .summary = "Run a test on this machine, or on several over SSH",
    .description =
        "Runs a scenario with a master and worker processes on this machine, prints the results "
        "and exits with the verdict: 0 pass, 1 fail, 3 invalid. A URL stands for a scenario whose "
        "users request it over and over.\n\n"
        "With --ssh the workers run on those hosts instead. They need no open port, no token and "
        "nothing installed.\n\n"
        "Without --run-time, --iterations or an end in the scenario, it runs until Ctrl-C. The "
        "first Ctrl-C lets users finish their iteration, and the second stops them at once.",
    .examples = "throng run http://127.0.0.1:8080/ -u 64 -t 10s\n"
                "throng run shop.lua -H http://127.0.0.1:8080 -u 500 -r 50 -t 5m --html shop.html\n"
                "throng run shop.lua --ssh lab1,lab2,ann@lab3 -u 10000 -t 10m\n"
                "throng run shop.lua -H http://127.0.0.1:8080 --rate 200/s -t 1m "
                "--threshold 'p95 < 300ms'",
    .max_arguments = 1,
    .options = run_options,
    .options_size = sizeof(run_options_t),
    .takes_load_options = true,
    .takes_output_options = true,
    .run = run,
};
