#include "cli/commands/ctl/ctl.h"
#include "cli/commands/ctl/status.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define POLL_INTERVAL (50 * MILLISECOND)

enum { ANY_STATE };
static const char *const states[] = {"any",      "ready",   "hatching", "running",
                                     "stopping", "stopped", NULL};

/* clang-format off */
static const option_t wait_options[] = {
    {.name = "workers", OPTION_AT(ctl_options_t, workers, OPTION_INTEGER, "N"), .max = 1000000,
     .help = "Until at least this many workers have joined; lost ones do not count"},
    {.name = "state", OPTION_AT(ctl_options_t, state, OPTION_CHOICE, "STATE"), .choices = states,
     .help = "Until the master is ready, hatching, running, stopping or stopped"},
    {.name = "max-wait", OPTION_AT(ctl_options_t, max_wait, OPTION_DURATION, "TIME"),
     .fallback = "5m", .min = 0.001, .help = "Give up after this long"},
    CTL_OPTIONS,
    {0},
};
/* clang-format on */

static bool is_awaited(const ctl_options_t *options, const json_t *status, GError **error)
{
    int64_t workers = ctl_status_workers(status);
    const char *state = ctl_status_state(status);
    if (workers < options->workers)
        return error_set(error, "%s of %s worker%s joined", units_count(workers).text,
                         units_count(options->workers).text, text_plural(options->workers));
    if (options->state != ANY_STATE && !g_str_equal(state, states[options->state]))
        return error_set(error, "the master is %s, not %s", state, states[options->state]);
    return true;
}

/* The master may take all of --max-wait to come up, but once seen it must go on answering. */
static json_t *first_status(const invocation_t *invocation, GError **error)
{
    const ctl_options_t *options = invocation->options;
    ctl_client_t *client = ctl_connect(invocation, options->max_wait, error);
    json_t *status = client ? ctl_client_call(client, "status", NULL, NULL, error) : NULL;
    ctl_client_destroy(&client);
    return status;
}

/* Returns the status that was waited for or, at the deadline, the last one. */
static json_t *poll_status(const invocation_t *invocation, GError **error)
{
    const ctl_options_t *options = invocation->options;
    usec_t deadline = clock_now() + options->max_wait;
    json_t *status = first_status(invocation, error);
    ctl_client_t *client = NULL;
    while (status && !is_awaited(options, status, NULL) && clock_now() < deadline) {
        json_decref(status);
        g_usleep(POLL_INTERVAL);
        client = client ? client : ctl_connect(invocation, options->connect_timeout, error);
        status = client ? ctl_client_call(client, "status", NULL, NULL, error) : NULL;
    }
    ctl_client_destroy(&client);
    return status;
}

static int run(const invocation_t *invocation, GError **error)
{
    const ctl_options_t *options = invocation->options;
    json_auto_t *status = poll_status(invocation, error);
    if (!status)
        return EXIT_USAGE;
    if (!is_awaited(options, status, error)) {
        g_prefix_error(error, "gave up after %s: ", units_duration(options->max_wait).text);
        return EXIT_USAGE;
    }
    return ctl_show(invocation, status, ctl_status_print_line, error) ? EXIT_PASS : EXIT_USAGE;
}

const command_t ctl_wait = {
    .name = "ctl wait",
    .usage = "[--workers N] [--state STATE] [OPTIONS]",
    .summary = "Wait for the master, for workers or for a state",
    .description = "Waits for the master to come up, and then until what the options ask for is "
                   "true. It exits with 2 if that takes longer than --max-wait.",
    .examples = "throng ctl wait --workers 8 --max-wait 1m\n"
                "throng ctl wait --state running",
    .options = wait_options,
    .options_size = sizeof(ctl_options_t),
    .run = run,
};
