#include "cli/commands/ctl/ctl.h"
#include "cli/commands/ctl/result.h"
#include "cli/commands/ctl/status.h"
#include "common/scenario/scenario.h"
#include "master/summary/read.h"

/* clang-format off */
static const option_t start_options[] = {
    {.name = "wait", OPTION_AT(ctl_options_t, wait, OPTION_FLAG, NULL),
     .help = "Wait for the run to end, print its results and exit with the verdict"},
    SCENARIO_OPTION(ctl_options_t),
    EXIT_CODE_OPTION(ctl_options_t),
    CTL_OPTIONS,
    {0},
};
/* clang-format on */

static bool check_outputs(const invocation_t *invocation, GError **error)
{
    const ctl_options_t *options = invocation->options;
    if (options->wait || invocation_typed(invocation, "samples"))
        return ctl_check_outputs(invocation, error);
    g_clear_pointer(&invocation->outputs->samples, g_free);
    for (const option_t *option = outputs_options; option->name; option++) {
        if (invocation_typed(invocation, option->name))
            return error_set(error, "--%s needs --wait, or else give it to the master",
                             option->name);
    }
    return true;
}

/* Loading the scenario is what finds its modules and data. */
static bundle_t *collect_scenario(const char *path, const invocation_t *invocation, GError **error)
{
    bundle_t *bundle = bundle_open(path, error);
    scenario_t *scenario = bundle ? scenario_load(bundle, invocation->settings, 0, error) : NULL;
    bool usable = scenario && outputs_check_not_inputs(invocation->outputs, bundle, error);
    scenario_destroy(&scenario);
    if (!usable)
        bundle_destroy(&bundle);
    return bundle;
}

static json_t *send_start(const invocation_t *invocation, ctl_client_t *client, GError **error)
{
    const ctl_options_t *options = invocation->options;
    const char *path;
    if (!shared_scenario(invocation, options->scenario, &path, error))
        return NULL;
    bundle_t *bundle = path ? collect_scenario(path, invocation, error) : NULL;
    if (path && !bundle)
        return NULL;
    g_auto(GStrv) given = settings_given(invocation->settings);
    json_t *status = ctl_client_call(client, "start", given, bundle, error);
    bundle_destroy(&bundle);
    return status;
}

static int start(const invocation_t *invocation, ctl_client_t *client, GError **error)
{
    const ctl_options_t *options = invocation->options;
    /* A signal that comes while the run is starting must still stop it. */
    if (options->wait)
        ctl_block_signals();
    json_auto_t *status = send_start(invocation, client, error);
    if (!status)
        return EXIT_USAGE;
    if (options->wait)
        return ctl_await_verdict(invocation, client,
                                 summary_count(json_object_get(status, "run"), "id"), error);
    return ctl_show(invocation, status, ctl_status_print_line, error) ? EXIT_PASS : EXIT_USAGE;
}

static int run(const invocation_t *invocation, GError **error)
{
    const ctl_options_t *options = invocation->options;
    if (!check_outputs(invocation, error))
        return EXIT_USAGE;
    ctl_client_t *client = ctl_connect(invocation, options->connect_timeout, error);
    int status = client ? start(invocation, client, error) : EXIT_USAGE;
    ctl_client_destroy(&client);
    return status;
}

const command_t ctl_start = {
    .name = "ctl start",
    .usage = "[SCENARIO] [OPTIONS]",
    .summary = "Start a run, or change the users or rate of the running one",
    .description =
        "Starts a run of SCENARIO, which is sent with its modules and data, or else of the "
        "master's own. The load options are laid over the master's. During a run it changes the "
        "users or the rate instead, and the statistics are kept.\n\n"
        "With --wait, the output files are written on this machine, and Ctrl-C stops the run.",
    .examples = "throng ctl start -u 100 -r 10\n"
                "throng ctl start shop.lua -H http://127.0.0.1:8080 -u 500 -t 5m --wait "
                "--junit shop.xml",
    .max_arguments = 1,
    .options = start_options,
    .options_size = sizeof(ctl_options_t),
    .takes_load_options = true,
    .takes_output_options = true,
    .refused_option = "samples",
    .run = run,
};
