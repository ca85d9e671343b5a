#include "cli/lab/ssh.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/wait.h>

#include "cli/lab/hosts.h"
#include "cli/local/child.h"
#include "common/base/log.h"
#include "common/base/units.h"

enum { MAX_LINE = 4096, HELD_LINES = 32, CAUSE_LINES = 2 };

#define END_LIMIT SECOND

struct ssh {
    const char *host;
    GPid pid; /* 0 once it has ended */
    int how_it_ended;
    ssh_pipes_t pipes; /* each is -1 once it is closed */
    int cancel;
    usec_t limit, deadline;
    GString *unfinished; /* the start of a line of standard error */
    GQueue errors;       /* lines of standard error that have not been logged */
    char *last_output;
    bool logs_errors;
};

char **ssh_parse_command(const char *command, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL)) {
        error_set(error, "--ssh-command: \"%s\" is empty or has an unclosed quote", command);
        return NULL;
    }
    g_autofree char *program = g_find_program_in_path(words[0]);
    if (!program) {
        error_set(error, "--ssh needs the program %s, which was not found", words[0]);
        return NULL;
    }
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)words);
    /* A terminal would garble the tunnel, and a configured command would replace ours. */
    if (g_str_has_suffix(program, "/ssh"))
        g_strv_builder_add_many(all, "-T", "-x", "-oBatchMode=yes", "-oRemoteCommand=none", NULL);
    return g_strv_builder_end(all);
}

/* Without a controlling terminal, not even a wrapper or a jump host can ask a question. */
static void prepare_process(void *parent)
{
    setsid();
    child_prepare(parent);
}

ssh_t *ssh_new(char *const *command, const char *host, int cancel, GError **error)
{
    g_autofree char *destination = hosts_destination(host);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)command);
    /* One word means the same to every login shell. The rest goes through standard input. */
    g_strv_builder_add_many(builder, destination, "sh", NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_auto(GStrv) environment = child_environment((char *[]){NULL});
    ssh_t self = {.host = host, .cancel = cancel};
    ssh_pipes_t *pipes = &self.pipes;
    if (!g_spawn_async_with_pipes(NULL, words, environment,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_process,
                                  &(pid_t){getpid()}, &self.pid, &pipes->input, &pipes->output,
                                  &pipes->errors, error))
        return NULL;
    g_unix_set_fd_nonblocking(pipes->input, TRUE, NULL);
    g_unix_set_fd_nonblocking(pipes->output, TRUE, NULL);
    g_unix_set_fd_nonblocking(pipes->errors, TRUE, NULL);
    self.unfinished = g_string_new(NULL);
    return g_memdup2(&self, sizeof self);
}

static void close_pipe(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static void log_held_errors(ssh_t *self)
{
    for (char *line; (line = g_queue_pop_head(&self->errors)); g_free(line)) {
        /* A worker's own time of day would only repeat ours. */
        bool timed = g_pattern_match_simple("?\?:?\?:?? *", line) && g_ascii_isdigit(*line);
        log_info("%s: %s", self->host, timed ? strchr(line, ' ') + 1 : line);
    }
}

static void end_error_line(ssh_t *self)
{
    if (*g_strstrip(self->unfinished->str))
        g_queue_push_tail(&self->errors, g_strdup(self->unfinished->str));
    g_string_truncate(self->unfinished, 0);
    if (self->logs_errors)
        log_held_errors(self);
    if (self->errors.length > HELD_LINES)
        g_free(g_queue_pop_head(&self->errors));
}

/* As much as a pipe holds, so one call takes all that an ended process has left. */
static void read_errors(ssh_t *self)
{
    char bytes[1 << 16];
    ssize_t count = read(self->pipes.errors, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] != '\n')
            g_string_append_c(self->unfinished, bytes[i]);
        if (bytes[i] == '\n' || self->unfinished->len >= MAX_LINE)
            end_error_line(self);
    }
    if (count == 0)
        close_pipe(&self->pipes.errors);
}

/* Its pipes tell nothing: a shared connection that it started may hold them open. */
static void end_process(ssh_t *self, usec_t patience)
{
    close_pipe(&self->pipes.input);
    usec_t deadline = clock_now() + patience;
    while (self->pid && waitpid(self->pid, &self->how_it_ended, WNOHANG) == 0) {
        if (clock_now() >= deadline)
            kill(-self->pid, SIGKILL);
        read_errors(self);
        g_usleep(2 * MILLISECOND);
    }
    self->pid = 0;
    read_errors(self);
    end_error_line(self);
}

void ssh_destroy(ssh_t **self)
{
    ssh_t *ssh = g_steal_pointer(self);
    if (!ssh)
        return;
    end_process(ssh, END_LIMIT);
    close_pipe(&ssh->pipes.output);
    close_pipe(&ssh->pipes.errors);
    g_queue_clear_full(&ssh->errors, g_free);
    g_string_free(ssh->unfinished, TRUE);
    g_free(ssh->last_output);
    g_free(ssh);
}

ssh_pipes_t ssh_pipes(const ssh_t *self)
{
    return self->pipes;
}

void ssh_allow(ssh_t *self, usec_t limit)
{
    self->limit = limit;
    self->deadline = clock_now() + limit;
}

void ssh_remember(ssh_t *self, const char *line)
{
    if (!*line)
        return;
    g_free(self->last_output);
    self->last_output = g_strdup(line);
}

void ssh_logged_in(ssh_t *self)
{
    read_errors(self);
    log_held_errors(self);
    g_clear_pointer(&self->last_output, g_free);
}

void ssh_log_errors(ssh_t *self)
{
    self->logs_errors = true;
    log_held_errors(self);
    read_errors(self);
}

static const char *advice_for(const char *cause)
{
    if (strstr(cause, "Permission denied ("))
        return " Throng cannot type a password or passphrase; see ssh-copy-id and ssh-add.";
    if (strstr(cause, "Host key verification failed") && !strstr(cause, "has changed"))
        return " Connect once with ssh, to check and accept its key.";
    return "";
}

static bool explain_end(ssh_t *self, GError **error)
{
    end_process(self, END_LIMIT);
    while (self->errors.length > CAUSE_LINES)
        g_free(g_queue_pop_head(&self->errors));
    /* nologin refuses on standard output, perhaps after a banner or a warning. */
    if (self->last_output)
        g_queue_push_tail(&self->errors, g_steal_pointer(&self->last_output));
    g_autoptr(GString) cause = g_string_new(NULL);
    for (const GList *line = self->errors.head; line; line = line->next)
        g_string_append_printf(cause, "%s%s", line->prev ? " | " : "", (char *)line->data);
    if (cause->len > 0)
        return error_set(error, "%s%s", cause->str, advice_for(cause->str));
    if (WIFSIGNALED(self->how_it_ended))
        return error_set(error, "the session ended: %s", g_strsignal(WTERMSIG(self->how_it_ended)));
    return error_set(error, "the session ended with status %d", WEXITSTATUS(self->how_it_ended));
}

static bool await(ssh_t *self, int descriptor, short events, GError **error)
{
    struct pollfd items[] = {
        {descriptor, events, 0}, {self->pipes.errors, POLLIN, 0}, {self->cancel, POLLIN, 0}};
    usec_t left = self->deadline - clock_now();
    poll(items, G_N_ELEMENTS(items), (int)(MAX(left, 0) / MILLISECOND + 1));
    if (items[1].revents)
        read_errors(self);
    if (left > 0 && !items[2].revents)
        return true;
    end_process(self, 0);
    const char *said = g_queue_peek_tail(&self->errors);
    return error_set(error, "no answer within %s%s%s", units_duration(self->limit).text,
                     said ? ", after: " : "", said ? said : "");
}

bool ssh_write(ssh_t *self, view_t bytes, GError **error)
{
    while (bytes.length > 0) {
        if (!await(self, self->pipes.input, POLLOUT, error))
            return false;
        ssize_t count = write(self->pipes.input, bytes.data, bytes.length);
        /* The next read finds out why nobody listens. */
        if (count < 0 && errno != EAGAIN)
            break;
        if (count > 0)
            bytes = (view_t){bytes.data + count, bytes.length - (size_t)count};
    }
    return true;
}

char *ssh_read_line(ssh_t *self, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (bool more = false; more || await(self, self->pipes.output, POLLIN, error);) {
        char byte;
        ssize_t count = read(self->pipes.output, &byte, 1);
        more = count == 1;
        if (more && (byte == '\n' || line->len == MAX_LINE))
            return g_string_free(g_steal_pointer(&line), FALSE);
        if (more) {
            g_string_append_c(line, byte);
        } else if (count == 0 || errno != EAGAIN) {
            explain_end(self, error);
            break;
        }
    }
    return NULL;
}
