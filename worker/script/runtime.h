/* Runs a scenario's users on the loop: their tasks, steps, waits and requests. When users start,
 * iterate and stop is decided by whoever owns the runtime. */
#pragma once

#include "worker/script/users/owner.h"

/* All that `config` points to must outlive the runtime. Fails on what only a worker can find out,
 * such as a certificate that does not parse. */
runtime_t *runtime_new(const runtime_config_t *config, GError **error);

/* Frees any users that remain, without calling hooks. */
void runtime_destroy(runtime_t **self);

/* Records the requests held back in case a check fails them. Call it before taking a delta.
 * Without `with_lines`, their recent lines of --samples stay held. */
void runtime_flush(runtime_t *self, bool with_lines);

/* What users here wrote to throng.shared since the last call, as a JSON object that the caller
 * frees, or NULL if nothing. Merging lays the keys of such an object over throng.shared. */
char *runtime_take_shared(runtime_t *self);
void runtime_merge_shared(runtime_t *self, view_t json);
