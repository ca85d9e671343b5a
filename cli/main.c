#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "common/base/redact/redact.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/io/signals.h"

static void prepare_process(void)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    signal(SIGPIPE, SIG_IGN);
    /* If this was inherited as ignored, nobody could wait for a child. */
    signal(SIGCHLD, SIG_DFL);
    /* A process started through /proc/self/exe would be listed as "exe". */
    prctl(PR_SET_NAME, program_invocation_short_name);
    setvbuf(stdout, NULL, _IOLBF, 0);
}

static int invoke(const command_t *command, char *const *words, GError **error)
{
    invocation_t invocation;
    bool parsed = arguments_parse(&invocation, command, words, error);
    if (invocation.settings)
        redact_use_env(invocation.settings->env);
    int status = parsed ? command->run(&invocation, error) : EXIT_USAGE;
    arguments_clear(&invocation, command);
    return status;
}

static int dispatch(char *const *words, GError **error)
{
    if (g_strcmp0(*words, "--version") == 0 || g_strcmp0(*words, "-V") == 0) {
        puts("throng " THRONG_VERSION);
        return EXIT_PASS;
    }
    bool help = arguments_ask_for_help(words);
    if (g_strcmp0(*words, "help") == 0) {
        help = true;
        words++;
    }
    const command_t *command = &command_throng;
    while (command->verbs && *words && !(help && **words == '-')) {
        if (!(command = command_find_verb(command, *words++, error)))
            return EXIT_USAGE;
    }
    if (!help && !command->verbs)
        return invoke(command, words, error);
    help_print(help ? stdout : stderr, command);
    return help ? EXIT_PASS : EXIT_USAGE;
}

static void print_error(const GError *error)
{
    /* Nothing reads them any more, and a stopped terminal may hold this up for ever. */
    signals_unblock();
    g_autofree char *message = redact_message(view_of(error->message));
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_escaped(view_of(g_strdelimit(*line, "\t", ' ')));
        fprintf(stderr, "%s%s\n", line == lines ? "throng: " : "", printable);
    }
}

int main(int count, char **words)
{
    prepare_process();
    g_autoptr(GError) error = NULL;
    int status = dispatch(words + (count > 0), &error);
    if (error)
        print_error(error);
    return status;
}
