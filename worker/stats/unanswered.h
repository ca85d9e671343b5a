/* Counts the requests that are unanswered, and the time that users run and wait for replies. Each
 * begins and ends in constant time, and a report reads no more than the rows. */
#pragma once

#include <sys/queue.h>

#include "worker/stats/recorder.h"

/* Whoever sends a request keeps one of these in place until it is answered or cut off. */
typedef struct unanswered {
    TAILQ_ENTRY(unanswered) link;
    usec_t sent_at;
} unanswered_t;

/* `of_user` counts those of one user, whose time is counted once however many it waits for. A wait
 * that was broken off begins again with its first `sent_at`. */
void unanswered_begin(unanswered_t *self, recorder_row_t *row, uint32_t *of_user, usec_t sent_at,
                      usec_t now);
void unanswered_end(unanswered_t *self, recorder_row_t *row, uint32_t *of_user, usec_t now);

/* A user of the group started (1) or ended (-1). */
void unanswered_count_user(recorder_t *self, uint32_t group, int change, usec_t now);

/* Notes for the next delta how things stand. Take one as each second ends. */
void unanswered_note_all(recorder_t *self, usec_t now);
