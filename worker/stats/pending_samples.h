/* Records each request once. A success is held back for a while, since a check may yet fail it. */
#pragma once

#include <sys/queue.h>

#include "worker/stats/recorder.h"

typedef struct pending_samples pending_samples_t;
typedef TAILQ_HEAD(pending_list, pending) pending_list_t;

/* A finished request, as its reply remembers it. */
typedef struct {
    recorder_row_t *row;
    sample_t sample;
    view_t url;
    struct pending *pending; /* private, like the serial */
    uint64_t serial;
} sample_ref_t;

/* Gives at least the first `length` bytes of a reply's decoded body, if it has that many. */
typedef struct {
    view_t (*read)(void *context, const sample_ref_t *ref, size_t length);
    void *context;
} body_reader_t;

pending_samples_t *pending_samples_new(recorder_t *stats, body_reader_t bodies);
void pending_samples_destroy(pending_samples_t **self);

/* recorder_row, with the rows in recent use at hand. */
recorder_row_t *pending_samples_row(pending_samples_t *self, uint32_t group, view_t method,
                                    view_t name);

/* Records a failure, or holds a success on `list`. `user_name` is NULL unless samples are kept. */
void pending_samples_add(pending_samples_t *self, sample_ref_t *ref, pending_list_t *list,
                         const char *user_name);

/* Turns a success into a failure, whether or not it is still pending. */
void pending_samples_fail(pending_samples_t *self, sample_ref_t *ref, failure_t kind,
                          const char *message);

/* Records what is pending on one list. */
void pending_samples_release(pending_samples_t *self, pending_list_t *list);

/* A count can be put right by a later check, but a line of --samples cannot. So where samples are
 * kept, the first moves a job's lines to its user's list, and the second, called as each iteration
 * ends, lets go of those that were already there the time before. */
void pending_samples_hold_lines(pending_samples_t *self, pending_list_t *list,
                                pending_list_t *lines);
void pending_samples_age_lines(pending_samples_t *self, pending_list_t *lines);

/* Counts all that is pending. Recent lines stay held, unless `with_lines` is set. */
void pending_samples_flush(pending_samples_t *self, bool with_lines);
