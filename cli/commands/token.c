#include <stdio.h>

#include "cli/shared_options.h"
#include "proto/transport/token.h"

typedef struct {
    char *token_file;
    bool web;
} token_options_t;

/* clang-format off */
static const option_t token_options[] = {
    {.name = "web", OPTION_AT(token_options_t, web, OPTION_FLAG, NULL),
     .help = "Print the dashboard's token, which cannot be used to join the cluster"},
    TOKEN_FILE_OPTION(token_options_t),
    {0},
};
/* clang-format on */

static int run(const invocation_t *invocation, GError **error)
{
    const token_options_t *options = invocation->options;
    g_autofree char *token = token_load(options->token_file, error);
    if (!token)
        return EXIT_USAGE;
    g_autofree char *web_token = options->web ? token_for_web(token) : NULL;
    puts(web_token ? web_token : token);
    return command_flush_output(error) ? EXIT_PASS : EXIT_USAGE;
}

const command_t command_token = {
    .name = "token",
    .usage = "[OPTIONS]",
    .summary = "Print the cluster's token",
    .description =
        "Prints the secret that a master shares with its workers and throng ctl. It comes from "
        "THRONG_TOKEN, else --token-file, else $XDG_CONFIG_HOME/throng/token, which is made on "
        "first use. Whoever has it can run scenarios on the workers.",
    .examples = "throng token | ssh lab2 'umask 077; mkdir -p .config/throng; "
                "cat > .config/throng/token'\n"
                "throng token --web",
    .options = token_options,
    .options_size = sizeof(token_options_t),
    .run = run,
};
