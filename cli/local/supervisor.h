/* Child processes that run this same program. They never outlive it, a terminal's Ctrl-C does not
 * reach them, and of the THRONG_* variables they get only those meant for them. */
#pragma once

#include "common/base/error.h"

typedef struct supervisor supervisor_t;

/* Reads "N", or "auto" for one process on each usable core, as the value of --`option`. */
bool supervisor_parse_count(const char *option, const char *text, int *count, GError **error);

/* Starts `count` children with the NULL-terminated `arguments`. `variables` are
 * "NAME=value" entries for their environment, which unlike arguments other users cannot read. Call
 * it from the main thread: the children are killed when the thread that started them ends. */
supervisor_t *supervisor_new(const char *const *arguments, char *const *variables, int count,
                             GError **error);

/* Gives the children a moment to end by themselves, then asks them to, then kills them. */
void supervisor_destroy(supervisor_t **self);

/* Restarts children that crash and passes SIGINT and SIGTERM on, until all have ended. Returns the
 * highest of their exit statuses. For a process with only one thread. */
int supervisor_watch(supervisor_t *self);
