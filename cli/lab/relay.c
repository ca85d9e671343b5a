#include "cli/lab/relay.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/lab/tunnel.h"
#include "cli/local/supervisor.h"
#include "common/io/console.h"
#include "common/io/listen.h"
#include "common/io/signals.h"

#define TEND_EVERY (100 * MILLISECOND)

enum { NOTE_WORKERS, NOTE_PATIENCE, NOTE_HOST, NOTE_TOKEN, NOTE_FIELDS };

typedef struct {
    tunnel_t *tunnel;
    supervisor_t *workers; /* NULL until the master's note */
    int signals;
} relay_t;

char *relay_start_note(int workers, usec_t patience, const char *host, const char *token)
{
    return g_strdup_printf("%d %" PRId64 " %s %s", workers, patience, host, token);
}

static bool start_workers(relay_t *self, const char *note, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(note, " ", NOTE_FIELDS);
    int count, port = 0;
    if (g_strv_length(fields) != NOTE_FIELDS)
        return error_set(error, "the master's order cannot be read; run the same build on both");
    if (!supervisor_parse_count("workers", fields[NOTE_WORKERS], &count, error))
        return false;
    const char *cause;
    int listener = listen_open("127.0.0.1", &port, &cause);
    if (listener < 0)
        return error_set(error, "cannot listen on 127.0.0.1: %s", cause);
    tunnel_accept_from(self->tunnel, listener);
    tunnel_set_patience(self->tunnel, g_ascii_strtoll(fields[NOTE_PATIENCE], NULL, 10));

    g_autofree char *master = g_strdup_printf("--master=127.0.0.1:%d", port);
    const char *arguments[] = {"worker", master, "--quiet", NULL};
    g_auto(GStrv) variables = g_environ_setenv(NULL, "THRONG_TOKEN", fields[NOTE_TOKEN], TRUE);
    variables = g_environ_setenv(variables, "THRONG_MACHINE", fields[NOTE_HOST], TRUE);
    self->workers = supervisor_new(arguments, variables, count, error);
    return self->workers != NULL;
}

/* Returns when the workers have left or the master has. Workers that leave of their own accord end
 * the host's part. After a signal, as at a reboot, the master is left to connect again. */
static bool carry(relay_t *self, GError **error)
{
    struct pollfd signals = {self->signals, POLLIN, 0};
    bool signalled = false;
    for (usec_t tend_at = 0; tunnel_turn(self->tunnel, &signals, 1, tend_at, NULL);) {
        g_autofree char *note = tunnel_take_note(self->tunnel);
        if (note && !self->workers && !start_workers(self, note, error))
            return false;
        int signal = signals.revents ? signals_take(self->signals) : 0;
        signalled |= signal != 0;
        if (signal && !self->workers)
            break;
        if (signal)
            supervisor_signal(self->workers, signal);
        if (clock_now() < tend_at)
            continue;
        tend_at = clock_now() + TEND_EVERY;
        if (self->workers && !supervisor_tend(self->workers)) {
            if (!signalled)
                tunnel_send_note(self->tunnel, RELAY_DONE);
            break;
        }
    }
    return true;
}

/* Nothing that this process or a worker prints may get into the tunnel. */
static int take_over(int standard)
{
    int own = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, standard);
    g_unix_set_fd_nonblocking(own, TRUE, NULL);
    return own;
}

bool relay_serve(GError **error)
{
    if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
        return error_set(error, "--relay is for --ssh to start, in a session without a terminal");
    printf("\nthrong: relay %d\n", supervisor_usable_cores());
    int input = take_over(STDIN_FILENO), output = take_over(STDOUT_FILENO);
    relay_t self = {.tunnel = tunnel_new(input, output), .signals = signals_open()};
    console_start();
    bool served = carry(&self, error);
    /* Nobody is left to take their results. */
    if (self.workers)
        supervisor_signal(self.workers, SIGKILL);
    supervisor_destroy(&self.workers);
    tunnel_destroy(&self.tunnel);
    close(self.signals);
    console_stop(SECOND / 2);
    return served;
}
