#include "cli/local/local.h"

#include "cli/local/supervisor.h"
#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "proto/transport/token.h"

local_secrets_t local_configure(server_config_t *config, const char *token_file)
{
    g_autoptr(GError) error = NULL;
    local_secrets_t secrets = {token_generate(),
                               config->web ? token_load(token_file, &error) : NULL};
    if (error)
        log_warning("only the link below opens the dashboard: %s", error->message);
    config->bind = (address_t){.host = "127.0.0.1"};
    config->token = secrets.token;
    config->web_secret = secrets.web_secret;
    config->headless = config->quiet = true;
    config->expect_workers_max_wait = MINUTE;
    return secrets;
}

void local_secrets_clear(local_secrets_t *self)
{
    g_free(self->token);
    g_free(self->web_secret);
}

/* As many users as could ever run at once. */
static int64_t most_users(const plan_t *plan)
{
    int64_t users = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        const plan_group_t *group = &plan->groups[i];
        if (group->phase == PHASE_MAIN)
            users += group->shape == PLAN_NO_FUNCTION ? group->users : PLAN_MAX_USERS;
    }
    return MAX(users, 1);
}

static supervisor_t *start_workers(server_t *server, const server_config_t *config, GError **error)
{
    int64_t count = config->expect_workers;
    if (count == 0)
        count = MIN(supervisor_usable_cores(), most_users(server_plan(server)));
    server_expect_workers(server, count);
    g_autofree char *master =
        g_strdup_printf("--master=127.0.0.1:%d", server_local_address(server).port);
    const char *arguments[] = {"worker", master, "--quiet", NULL};
    g_auto(GStrv) variables = g_environ_setenv(NULL, "THRONG_TOKEN", config->token, TRUE);
    return supervisor_new(arguments, variables, (int)count, error);
}

int local_run(server_config_t config, GError **error)
{
    server_t *server = server_new(&config, error);
    supervisor_t *workers =
        server && server_listen(server, error) ? start_workers(server, &config, error) : NULL;
    int status = workers ? server_run(server, error) : EXIT_USAGE;
    supervisor_destroy(&workers);
    server_destroy(&server);
    return status;
}
