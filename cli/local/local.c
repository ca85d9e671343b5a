#include "cli/local/local.h"

#include "cli/local/supervisor.h"
#include "common/base/exit_status.h"
#include "proto/transport/token.h"

char *local_configure(server_config_t *config)
{
    char *token = token_generate();
    config->bind = (address_t){.host = "127.0.0.1"};
    config->token = token;
    config->headless = config->quiet = true;
    config->expect_workers_max_wait = MINUTE;
    return token;
}

int local_run(server_config_t config, GError **error)
{
    g_autofree char *token = local_configure(&config);
    server_t *server = server_new(&config, error);
    if (!server)
        return EXIT_USAGE;

    g_autofree char *master = g_strdup_printf("--master=127.0.0.1:%d", server_port(server));
    const char *arguments[] = {"worker", master, "--quiet", NULL};
    g_auto(GStrv) variables = g_environ_setenv(NULL, "THRONG_TOKEN", token, TRUE);
    supervisor_t *workers = supervisor_new(arguments, variables, (int)config.expect_workers, error);
    int status = workers ? server_run(server, error) : EXIT_USAGE;
    server_destroy(&server);
    supervisor_destroy(&workers);
    return status;
}
