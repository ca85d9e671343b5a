/* Writes to a descriptor on a thread of its own, so that a stopped terminal, an unread pipe or a
 * slow disk holds up nobody. Any thread may call it. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/view.h"

typedef struct spool spool_t;

/* Gives the descriptor, which the spool closes; or -1, with errno set. */
typedef int spool_open_fn(const char *path);

/* Opening can block too, so the thread does that as well. */
spool_t *spool_new(spool_open_fn *open_path, const char *path);

/* Does not wait: what is still to be written may be lost. */
void spool_destroy(spool_t **self);

void spool_write(spool_t *self, view_t bytes);

/* The bytes that have yet to be written. After a failure they are dropped. */
size_t spool_backlog(spool_t *self);

/* The errno of the first failure, or 0. */
int spool_failure(spool_t *self);

/* For how long there has been a backlog of which nothing was taken. */
usec_t spool_stalled_for(spool_t *self);

/* Waits for at most `limit` until there is no backlog, and returns whether that is so. */
bool spool_wait(spool_t *self, usec_t limit);
