/* Recorded WebSockets and event streams, which stay open while the visit goes on. */
#pragma once

#include "cli/import/har/context.h"
#include "cli/import/har/entry.h"
#include "cli/import/har/step.h"

typedef struct {
    const har_entry_t *entry;
    const char *variable;
    size_t next;        /* the first message that has no step yet */
    GHashTable *latest; /* a kind of message -> the last optional step that waits for one */
} socket_t;

/* Fills in the step that opens it. */
socket_t *socket_open(har_t *har, const har_entry_t *entry, guint number, step_t *step);
void socket_free(socket_t *self);

/* When its next message went or came; INFINITY after the last. */
double socket_next_time(const socket_t *self);

/* Fills in the step for that message, and for its answer. */
void socket_convert_next(socket_t *self, har_t *har, step_t *step);
