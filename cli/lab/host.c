#include "cli/lab/host.h"

#include <stdatomic.h>

#include "cli/lab/bootstrap.h"
#include "cli/lab/relay.h"
#include "cli/lab/tunnel.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/io/thread.h"

#define FIRST_BACK_OFF SECOND
#define MAX_BACK_OFF (30 * SECOND)
#define LEAST_GRACE (5 * SECOND)

struct host {
    const char *name;
    const host_config_t *config;
    GThread *thread;
    _Atomic host_state_t state;
    atomic_int workers;
    char *failure; /* the first attempt's, or else the last that was logged */
};

static bool is_readable(int descriptor, usec_t patience)
{
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, (int)(patience / MILLISECOND)) > 0;
}

/* The workers stop their load after the heartbeat timeout. They get as long again to deliver
 * their results over a link that heals. */
static void start_workers(const host_t *self, tunnel_t *tunnel)
{
    const host_config_t *config = self->config;
    usec_t patience = config->heartbeat_timeout + MAX(config->heartbeat_timeout, LEAST_GRACE);
    g_autofree char *note = relay_start_note(self->workers, patience, self->name, config->token);
    tunnel_connect_to(tunnel, &config->master);
    tunnel_set_patience(tunnel, patience);
    tunnel_send_note(tunnel, note);
}

/* Fails unless the session ends on purpose. */
static bool carry(const host_t *self, ssh_t *ssh, GError **error)
{
    enum { STOP, START, ERRORS, WATCHED };
    struct pollfd watched[WATCHED] = {
        {self->config->stop, POLLIN, 0}, {self->config->start, POLLIN, 0}, {.events = POLLIN}};
    tunnel_t *tunnel = tunnel_new(ssh_pipes(ssh).output, ssh_pipes(ssh).input);
    bool alive = true, done = false;
    ssh_log_errors(ssh);
    while (alive && !done) {
        watched[ERRORS].fd = ssh_pipes(ssh).errors;
        alive = tunnel_turn(tunnel, watched, WATCHED, NEVER, error);
        if (watched[ERRORS].revents)
            ssh_log_errors(ssh);
        if (watched[START].revents) {
            watched[START].fd = -1;
            start_workers(self, tunnel);
        }
        done = watched[STOP].revents;
        for (char *note; (note = tunnel_take_note(tunnel)); g_free(note))
            done |= g_str_equal(note, RELAY_DONE);
    }
    tunnel_destroy(&tunnel);
    return done;
}

static ssh_t *reach(host_t *self, GError **error)
{
    const host_config_t *config = self->config;
    bootstrap_t found = {0};
    ssh_t *ssh = ssh_new(config->command, self->name, config->stop, error);
    if (!ssh || !bootstrap_run(ssh, self->name, config->build, &found, error)) {
        ssh_destroy(&ssh);
        return NULL;
    }
    int workers = config->workers ? config->workers : found.cores;
    self->workers = workers;
    log_info("%s: ready with %d worker%s (%s)", self->name, workers, text_plural(workers),
             found.source);
    return ssh;
}

/* NULL if the lab stops first. */
static ssh_t *reach_again(host_t *self, usec_t *back_off)
{
    ssh_t *ssh = NULL;
    while (!ssh && !is_readable(self->config->stop, *back_off)) {
        *back_off = MIN(*back_off * 2, MAX_BACK_OFF);
        g_autoptr(GError) error = NULL;
        ssh = reach(self, &error);
        const char *failure = error ? error->message : NULL;
        if (failure && g_strcmp0(failure, self->failure) != 0 &&
            !is_readable(self->config->stop, 0))
            log_warning("%s: %s", self->name, failure);
        g_free(self->failure);
        self->failure = g_strdup(failure);
    }
    return ssh;
}

static void *look_after(void *context)
{
    host_t *self = context;
    g_autoptr(GError) error = NULL;
    ssh_t *ssh = reach(self, &error);
    self->failure = ssh ? NULL : g_strdup(error->message);
    self->state = ssh ? HOST_READY : HOST_FAILED;
    for (usec_t back_off = FIRST_BACK_OFF; ssh; ssh = reach_again(self, &back_off)) {
        usec_t began_at = clock_now();
        g_clear_error(&error);
        bool done = carry(self, ssh, &error);
        ssh_destroy(&ssh);
        if (done || is_readable(self->config->stop, 0))
            break;
        log_warning("%s: %s; connecting again", self->name, error->message);
        if (clock_now() - began_at > MAX_BACK_OFF)
            back_off = FIRST_BACK_OFF;
    }
    return NULL;
}

host_t *host_new(const char *name, const host_config_t *config)
{
    host_t *self = g_new0(host_t, 1);
    self->name = name;
    self->config = config;
    self->thread = thread_start("host", look_after, self);
    return self;
}

void host_destroy(host_t **self)
{
    if (!*self)
        return;
    g_thread_join((*self)->thread);
    g_free((*self)->failure);
    g_clear_pointer(self, g_free);
}

host_state_t host_state(const host_t *self)
{
    return self->state;
}

int host_workers(const host_t *self)
{
    return self->workers;
}

const char *host_failure(const host_t *self)
{
    return self->state == HOST_FAILED ? self->failure : NULL;
}
