#include "cli/lab/lab.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/lab/host.h"
#include "cli/lab/hosts.h"
#include "cli/lab/ssh.h"
#include "cli/local/supervisor.h"
#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/io/signals.h"

enum { CHECK_EVERY_MS = 5 };

typedef struct {
    host_config_t config;
    GPtrArray *names;
    host_t **hosts; /* one for each name, once they are being reached */
} lab_t;

static bool read_options(lab_t *self, const lab_options_t *options, GError **error)
{
    host_config_t *config = &self->config;
    bool counted = options->workers && !supervisor_is_auto(options->workers);
    return (!counted ||
            supervisor_parse_count("workers", options->workers, &config->workers, error)) &&
           (config->build = build_new(error)) &&
           (self->names = hosts_read(options->hosts, error)) &&
           (config->command = ssh_parse_command(options->command, error));
}

static void clear(lab_t *self)
{
    eventfd_write(self->config.stop, 1);
    for (guint i = 0; self->hosts && i < self->names->len; i++)
        host_destroy(&self->hosts[i]);
    g_free(self->hosts);
    g_clear_pointer(&self->names, g_ptr_array_unref);
    build_destroy(&self->config.build);
    g_strfreev(self->config.command);
    close(self->config.start);
    close(self->config.stop);
}

/* Returns the number of a signal that cuts the wait short, or 0. */
static int await_hosts(const lab_t *self)
{
    struct pollfd signals = {signals_open(), POLLIN, 0};
    int signal = 0;
    for (guint i = 0; i < self->names->len && !signal;) {
        if (host_state(self->hosts[i]) != HOST_REACHING)
            i++;
        else if (poll(&signals, 1, CHECK_EVERY_MS) > 0)
            signal = signals_take(signals.fd);
    }
    close(signals.fd);
    return signal;
}

static bool check_hosts(const lab_t *self, GError **error)
{
    g_autoptr(GString) causes = g_string_new(NULL);
    guint failed = 0;
    for (guint i = 0; i < self->names->len; i++) {
        const char *name = self->names->pdata[i], *failure = host_failure(self->hosts[i]);
        if (failure)
            g_string_append_printf(causes, "\n  %s: %s%s", name, failure, hosts_advice(name));
        failed += failure != NULL;
    }
    return failed == 0 ||
           error_set(error, "%u of %u host%s cannot be used, so nothing was started:%s", failed,
                     self->names->len, text_plural(self->names->len), causes->str);
}

static int reach_hosts(lab_t *self, GError **error)
{
    guint count = self->names->len;
    log_info("connecting to %u host%s", count, text_plural(count));
    self->hosts = g_new(host_t *, count);
    for (guint i = 0; i < count; i++)
        self->hosts[i] = host_new(self->names->pdata[i], &self->config);
    int signal = await_hosts(self);
    if (signal)
        return EXIT_SIGNAL_BASE + signal;
    return check_hosts(self, error) ? EXIT_PASS : EXIT_USAGE;
}

static int serve(lab_t *self, server_t *server, int64_t least_workers, GError **error)
{
    int status = reach_hosts(self, error);
    if (status != EXIT_PASS)
        return status;
    if (!server_listen(server, error))
        return EXIT_USAGE;
    int64_t workers = 0;
    for (guint i = 0; i < self->names->len; i++)
        workers += host_workers(self->hosts[i]);
    server_expect_workers(server, MAX(workers, least_workers));
    self->config.master = server_local_address(server);
    eventfd_write(self->config.start, 1);
    return server_run(server, error);
}

int lab_serve(const lab_options_t *options, server_config_t config, GError **error)
{
    lab_t self = {.config = {.token = config.token,
                             .heartbeat_timeout = config.heartbeat_timeout,
                             .start = eventfd(0, EFD_CLOEXEC),
                             .stop = eventfd(0, EFD_CLOEXEC)}};
    server_t *server = NULL;
    if (read_options(&self, options, error))
        server = server_new(&config, error);
    else
        bundle_destroy(&config.bundle);
    int status = server ? serve(&self, server, config.expect_workers, error) : EXIT_USAGE;
    clear(&self);
    server_destroy(&server);
    return status;
}
