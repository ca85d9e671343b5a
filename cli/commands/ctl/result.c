#include "cli/commands/ctl/result.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/log.h"
#include "common/io/signals.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"

/* Tells the thread that waits for signals that the run is over. */
#define SIGNAL_DONE SIGUSR1

/* clang-format off */
static const option_t result_options[] = {
    RUN_OPTION,
    EXIT_CODE_OPTION(ctl_options_t),
    CTL_OPTIONS,
    {0},
};
/* clang-format on */

bool ctl_check_outputs(const invocation_t *invocation, GError **error)
{
    if (invocation_typed(invocation, "samples"))
        return error_set(error, "only the master sees single requests: give --samples to it");
    g_clear_pointer(&invocation->outputs->samples, g_free);
    return outputs_check(invocation->outputs, error);
}

static sigset_t block_signals(void)
{
    sigset_t signals = signals_block();
    sigaddset(&signals, SIGNAL_DONE);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

void ctl_block_signals(void)
{
    block_signals();
}

typedef struct {
    const invocation_t *invocation;
    sigset_t signals;
    atomic_int received;
} interruption_t;

/* Whoever cancels a command that started a run, such as a CI job, wants the load to end too. */
static void *stop_on_signal(void *context)
{
    interruption_t *interruption = context;
    int number;
    if (sigwait(&interruption->signals, &number) != 0 || number == SIGNAL_DONE)
        return NULL;
    interruption->received = number;
    sigdelset(&interruption->signals, SIGNAL_DONE);
    /* A terminal that closes may send SIGHUP more than once. */
    signal(number, number == SIGHUP ? SIG_IGN : SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &interruption->signals, NULL);
    log_info("stopping the run; a second signal leaves without its results");
    g_autofree char *argument = g_strdup_printf("signal=%d", number);
    json_decref(ctl_call(interruption->invocation, "stop", argument, NULL));
    return NULL;
}

int ctl_await_verdict(const invocation_t *invocation, ctl_client_t *client, int64_t own_run,
                      GError **error)
{
    const ctl_options_t *options = invocation->options;
    interruption_t interruption = {.invocation = invocation};
    pthread_t listener;
    if (own_run)
        interruption.signals = block_signals();
    bool listening = own_run && pthread_create(&listener, NULL, stop_on_signal, &interruption) == 0;
    g_autofree char *argument =
        own_run ? g_strdup_printf("run=%" G_GINT64_FORMAT, own_run) : ctl_run_argument(invocation);
    json_auto_t *summary =
        ctl_client_call(client, "result", (char *[]){argument, NULL}, NULL, error);
    if (listening) {
        pthread_kill(listener, SIGNAL_DONE);
        pthread_join(listener, NULL);
    }
    if (!summary)
        return own_run ? EXIT_INVALID : EXIT_USAGE;
    invocation->outputs->is_last = true;
    bool written = outputs_write(invocation->outputs, summary, error);
    if (!ctl_show(invocation, summary, ctl_print_summary, written ? error : NULL) || !written)
        return EXIT_INVALID;
    if (!summary_flag(summary, "complete"))
        return EXIT_INVALID;
    if (interruption.received)
        return EXIT_SIGNAL_BASE + interruption.received;
    return shared_exit_status(summary_run_status(summary), options->exit_code_on_error);
}

static int run(const invocation_t *invocation, GError **error)
{
    const ctl_options_t *options = invocation->options;
    if (!ctl_check_outputs(invocation, error))
        return EXIT_USAGE;
    ctl_client_t *client = ctl_connect(invocation, options->connect_timeout, error);
    int status = client ? ctl_await_verdict(invocation, client, 0, error) : EXIT_USAGE;
    ctl_client_destroy(&client);
    return status;
}

const command_t ctl_result = {
    .name = "ctl result",
    .usage = "[OPTIONS]",
    .summary = "Wait for the run to end, show its results and exit with the verdict",
    .description = "Waits for the current run to end, or takes the last one. The output files are "
                   "written on this machine. Ctrl-C ends the wait, and the run goes on. With --run "
                   "it takes a kept run, and one that never finished exits with 3.",
    .examples = "throng ctl stop && throng ctl result --junit shop.xml --html shop.html",
    .options = result_options,
    .options_size = sizeof(ctl_options_t),
    .takes_output_options = true,
    .refused_option = "samples",
    .run = run,
};
