/* Requests and streams that were cut off, or failed, after a long wait. Whether that was unusually
 * long depends on every worker, so they are held until their second is settled. */
#pragma once

#include "master/results/tables/tables.h"

typedef struct cut_offs cut_offs_t;

cut_offs_t *cut_offs_new(void);
void cut_offs_destroy(cut_offs_t **self);

void cut_offs_add(cut_offs_t *self, const delta_t *delta, int64_t second);

/* The record's `cut_off` has only those that hung, and its `held` only the waits that were
 * unusually long. Either may be empty. A stream's protocol stands as its method. */
typedef void cut_offs_hung_fn(void *context, const delta_request_t *record, bool is_stream,
                              int64_t second);

/* Lets go of those from the seconds before `until`, and reports the ones that had waited too long.
 */
void cut_offs_judge(cut_offs_t *self, tables_t *tables, int64_t until, cut_offs_hung_fn *report,
                    void *context);
