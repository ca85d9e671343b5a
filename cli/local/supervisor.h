/* Child processes that run this same program. */
#pragma once

#include "common/base/error.h"

typedef struct supervisor supervisor_t;

/* The cores that this process may run on, and that its container has the time of. */
int supervisor_usable_cores(void);

bool supervisor_is_auto(const char *count);

/* Reads "N", or "auto" for one process on each usable core, as the value of --`option`. */
bool supervisor_parse_count(const char *option, const char *text, int *count, GError **error);

/* Starts `count` children with the NULL-terminated `arguments`. `variables` are
 * "NAME=value" entries for their environment, which unlike arguments other users cannot read. Call
 * it from the main thread: the children are killed when the thread that started them ends. */
supervisor_t *supervisor_new(const char *const *arguments, char *const *variables, int count,
                             GError **error);

/* Gives the children a moment to end by themselves, then asks them to, then kills them. */
void supervisor_destroy(supervisor_t **self);

/* Sends the signal to every child. None is restarted after that. */
void supervisor_signal(supervisor_t *self, int number);

/* Restarts children that have crashed, without waiting. False once all have ended for good. */
bool supervisor_tend(supervisor_t *self);

/* Tends the children and passes on the signals that end a process, until all have ended. Returns
 * the highest of their exit statuses. For a process with only one thread. */
int supervisor_watch(supervisor_t *self);
