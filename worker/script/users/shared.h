/* throng.shared. It is made of ordinary tables, so that pairs, # and JSON work on it, and Lua
 * reports no change to a key that such a table already has. Changes are therefore found by review:
 * comparing each key's JSON with what it was. */
#pragma once

#include "worker/script/users/state.h"

typedef struct shared shared_t;

shared_t *shared_new(runtime_t *runtime);
void shared_destroy(shared_t **self);

/* Whether the users that run from now on belong to the setup phase. */
void shared_set_writable(shared_t *self, bool writable);

/* Accepts the changes since the last review, or undoes them and records a script error. */
void shared_review(shared_t *self);

/* Reviews now and then, at a small fixed cost for each job. */
void shared_job_done(shared_t *self, bool had_failure);

/* Whether the target failed a setup user anywhere, so that values may be missing. */
bool shared_is_incomplete(const shared_t *self);

/* See runtime_take_shared and runtime_merge_shared. */
char *shared_take(shared_t *self);
void shared_merge(shared_t *self, view_t json);
