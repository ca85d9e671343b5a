/* Work that may block, such as reading and writing files, done in order on a thread of its own. */
#pragma once

#include <stdbool.h>

typedef struct background background_t;
typedef void background_fn(void *job);

background_t *background_new(void);

/* Waits for the jobs, and collects them. */
void background_destroy(background_t **self);

/* Calls `work` on the thread, and later `done` from background_collect. Without a `self` it calls
 * both at once, which keeps a simulation repeatable. */
void background_run(background_t *self, background_fn *work, background_fn *done, void *job);

/* Readable when there is something to collect. */
int background_descriptor(const background_t *self);
void background_collect(background_t *self);

/* Whether every job has been collected. */
bool background_is_idle(const background_t *self);
