#include "cli/local/supervisor.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/local/child.h"
#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/io/signals.h"

enum { MAX_CHILDREN = 1024 };
#define FIRST_BACK_OFF (250 * MILLISECOND)
#define MAX_BACK_OFF (30 * SECOND)

typedef struct {
    GPid pid; /* 0 unless it is running */
    usec_t started_at, restart_at, back_off;
} child_t;

struct supervisor {
    char **command, **environment;
    child_t *children;
    int count, running;
    usec_t next_restart;
    bool stopping, killed;
    bool child_quit; /* a child ended of its own accord */
    int status;
};

int supervisor_usable_cores(void)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                    : (int)g_get_num_processors();
    g_autofree char *limit = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &limit, NULL, NULL))
        return cores;
    char *period;
    double quota = g_ascii_strtod(limit, &period);
    return quota > 0 ? (int)fmin(cores, ceil(quota / g_ascii_strtod(period, NULL))) : cores;
}

/* -1 is how Locust spells it. */
bool supervisor_is_auto(const char *count)
{
    return g_ascii_strcasecmp(count, "auto") == 0 || g_str_equal(count, "-1");
}

bool supervisor_parse_count(const char *option, const char *text, int *count, GError **error)
{
    bool automatic = supervisor_is_auto(text);
    gint64 number = automatic ? supervisor_usable_cores() : 0;
    if (!automatic && !g_ascii_string_to_signed(text, 10, 1, MAX_CHILDREN, &number, NULL))
        return error_set(error, "--%s: \"%s\" is neither auto nor a number from 1 to %d", option,
                         text, MAX_CHILDREN);
    *count = (int)number;
    return true;
}

static bool start_child(supervisor_t *self, child_t *child, GError **error)
{
    pid_t parent = getpid();
    child->started_at = clock_now();
    child->restart_at = NEVER;
    if (!g_spawn_async(NULL, self->command, self->environment,
                       G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO, child_prepare,
                       &parent, &child->pid, error)) {
        g_prefix_error(error, "cannot start a worker process: ");
        return false;
    }
    self->running++;
    return true;
}

supervisor_t *supervisor_new(const char *const *arguments, char *const *variables, int count,
                             GError **error)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "/proc/self/exe", "throng", NULL);
    /* A copy on another host is started through its loader, which is then the executable. */
    if (getauxval(AT_BASE) == 0)
        g_strv_builder_add(command, program_invocation_name);
    g_strv_builder_addv(command, (const char **)arguments);
    supervisor_t *self = g_new0(supervisor_t, 1);
    self->command = g_strv_builder_end(command);
    self->environment = child_environment(variables);
    self->children = g_new0(child_t, count);
    while (self && self->count < count) {
        if (!start_child(self, &self->children[self->count++], error))
            supervisor_destroy(&self);
    }
    return self;
}

void supervisor_signal(supervisor_t *self, int number)
{
    self->stopping = true;
    self->killed |= number == SIGKILL;
    for (int i = 0; i < self->count; i++) {
        self->children[i].restart_at = NEVER;
        if (self->children[i].pid)
            kill(self->children[i].pid, number);
    }
}

static void schedule_restart(child_t *child, const char *cause)
{
    usec_t now = clock_now();
    if (now - child->started_at > MAX_BACK_OFF)
        child->back_off = 0;
    child->back_off = CLAMP(child->back_off * 2, FIRST_BACK_OFF, MAX_BACK_OFF);
    child->restart_at = now + child->back_off;
    log_warning("%s; starting another in %s", cause, units_duration(child->back_off).text);
}

static void note_end(supervisor_t *self, child_t *child, int how)
{
    int status = WIFEXITED(how) ? WEXITSTATUS(how) : EXIT_SIGNAL_BASE + WTERMSIG(how);
    /* A child that is asked to end before it can take the signal has nothing to drain. */
    int signal = status - EXIT_SIGNAL_BASE;
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP)
        status = EXIT_PASS;
    bool crashed = status != EXIT_PASS && status != EXIT_USAGE;
    g_autofree char *cause =
        WIFEXITED(how)
            ? g_strdup_printf("worker process %d exited with status %d", child->pid, status)
            : g_strdup_printf("worker process %d died: %s", child->pid, g_strsignal(WTERMSIG(how)));
    child->pid = 0;
    self->running--;
    self->child_quit |= !crashed;
    if (crashed && !self->stopping) {
        schedule_restart(child, cause);
        return;
    }
    if (crashed && !self->killed)
        log_warning("%s", cause);
    self->status = MAX(self->status, status);
}

static void reap(supervisor_t *self)
{
    for (child_t *child = self->children; child < self->children + self->count; child++) {
        int how;
        if (child->pid && waitpid(child->pid, &how, WNOHANG) > 0)
            note_end(self, child, how);
    }
}

/* Returns when the next restart is due. */
static usec_t restart_due(supervisor_t *self)
{
    usec_t next = NEVER;
    for (child_t *child = self->children; child < self->children + self->count; child++) {
        g_autoptr(GError) error = NULL;
        if (child->restart_at <= clock_now() && !start_child(self, child, &error))
            schedule_restart(child, error->message);
        next = MIN(next, child->restart_at);
    }
    return next;
}

bool supervisor_tend(supervisor_t *self)
{
    reap(self);
    /* Once the master has sent the others away, a replacement would wait for it forever. */
    if (self->running == 0 && (self->stopping || self->child_quit))
        return false;
    self->next_restart = restart_due(self);
    return true;
}

int supervisor_watch(supervisor_t *self)
{
    sigset_t signals = signals_block();
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    while (supervisor_tend(self)) {
        usec_t wait = self->next_restart - clock_now();
        wait = CLAMP(wait, 0, HOUR);
        struct timespec timeout = {wait / SECOND, wait % SECOND * 1000};
        int number = sigtimedwait(&signals, NULL, &timeout);
        if (number > 0 && number != SIGCHLD && signals_count(number))
            supervisor_signal(self, number);
    }
    return self->status;
}

static void await_children(supervisor_t *self, usec_t patience)
{
    usec_t deadline = clock_now() + patience;
    for (reap(self); self->running > 0 && clock_now() < deadline; reap(self))
        g_usleep(MILLISECOND / 2);
}

void supervisor_destroy(supervisor_t **self)
{
    supervisor_t *supervisor = g_steal_pointer(self);
    if (!supervisor)
        return;
    supervisor->stopping = true;
    await_children(supervisor, SECOND);
    supervisor_signal(supervisor, SIGTERM);
    await_children(supervisor, 2 * SECOND);
    if (supervisor->running > 0)
        log_warning("killing %d worker processes that would not end", supervisor->running);
    supervisor_signal(supervisor, SIGKILL);
    await_children(supervisor, 5 * SECOND);
    g_strfreev(supervisor->command);
    g_strfreev(supervisor->environment);
    g_free(supervisor->children);
    g_free(supervisor);
}
