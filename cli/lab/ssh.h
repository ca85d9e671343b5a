/* An ssh process whose input and output are those of `sh` on a host. It cannot prompt for
 * anything, and is killed when the thread that started it ends. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/view.h"

typedef struct ssh ssh_t;

typedef struct {
    int input, output, errors; /* none of them blocks */
} ssh_pipes_t;

/* The words of --ssh-command, with the options that Throng needs if the program is ssh. */
char **ssh_parse_command(const char *command, GError **error);

/* Every wait fails once the descriptor `cancel` is readable. `host` must outlive the session. */
ssh_t *ssh_new(char *const *command, const char *host, int cancel, GError **error);

/* Closes its input, and kills it unless it then ends soon. */
void ssh_destroy(ssh_t **self);

ssh_pipes_t ssh_pipes(const ssh_t *self);

/* The time from now that the next two calls have between them. */
void ssh_allow(ssh_t *self, usec_t limit);

/* If the process ends, the error is the last that it said. Nothing past the line is read. */
bool ssh_write(ssh_t *self, view_t bytes, GError **error);
char *ssh_read_line(ssh_t *self, GError **error);

/* Keeps a line that may turn out to be the cause of a failure. */
void ssh_remember(ssh_t *self, const char *line);

/* Logs the warnings so far, which were no cause of failure. */
void ssh_logged_in(ssh_t *self);

/* Logs what has come on its standard error, under the host's name. */
void ssh_log_errors(ssh_t *self);
