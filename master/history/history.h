/* The runs that a master keeps. No call waits: the disk, and the parsing and drawing of what is on
 * it, are left to a background thread, which does them in the order of the calls. */
#pragma once

#include <jansson.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/io/background.h"
#include "master/history/renderings.h"
#include "master/results/results.h"

typedef struct history history_t;

/* `background` must be destroyed first. A job of its that waits holds up the whole history. */
history_t *history_new(const char *directory, background_t *background);
void history_destroy(history_t **self);

/* Raises `id` to one that no other run has, and then calls `done`. */
void history_reserve(history_t *self, int64_t *id, background_fn *done, void *context);

/* Saves the summary of a run that is over, which must not change until `done` is called. */
void history_keep(history_t *self, json_t *summary, background_fn *done, void *context);

/* Saves what `summarise` makes of the run that is going, if that is due. */
void history_follow(history_t *self, results_draft_t *(*summarise)(void *context), void *context,
                    usec_t now);

/* Tries again to write what the disk refused, if that is due. */
void history_tick(history_t *self, usec_t now);

/* {directory, trouble}, for the master's status. */
json_t *history_status(const history_t *self);

typedef struct {
    history_render_fn *render; /* of one run */
    int64_t ids[2];  /* none, for the list of runs; one; or two to compare. The rest are 0. */
    int64_t running; /* the id of this master's run that is going, or 0 */
} history_query_t;

/* The answer is a string: the text. Exactly one of it and `error` is set, and both are borrowed. */
typedef void history_answer_fn(void *context, json_t *answer, const char *error);
void history_ask(history_t *self, history_query_t query, history_answer_fn *answer, void *context);

/* Drops the answers still owed to `context`. */
void history_forget(history_t *self, void *context);
