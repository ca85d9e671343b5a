#include "cli/command.h"
#include "cli/manual/manual.h"

static const struct {
    const char *name;
    void (*write)(FILE *out);
} formats[] = {
    {"bash", manual_write_bash},
    {"zsh", manual_write_zsh},
    {"man", manual_write_man},
    {"markdown", manual_write_markdown},
};

static int run(const invocation_t *invocation, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_str_equal(formats[i].name, invocation->arguments[0])) {
            formats[i].write(stdout);
            return command_flush_output(error) ? EXIT_PASS : EXIT_USAGE;
        }
    }
    error_set(error, "\"%s\" is not one of bash, zsh, man, markdown", invocation->arguments[0]);
    return EXIT_USAGE;
}

const command_t command_generate = {
    .name = "generate",
    .usage = "bash|zsh|man|markdown",
    .summary = "Print shell completions or the manual page",
    .description = "Prints the completions for a shell, or this reference as a manual page or as "
                   "Markdown. An installed Throng already has the first three in place.",
    .examples = "source <(throng generate bash)\n"
                "throng generate man | man -l -",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run,
};
