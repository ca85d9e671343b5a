/* The messages of a stream that its script has yet to take, in the order of their arrival. */
#pragma once

#include <glib.h>

#include "common/base/clock.h"
#include "common/base/view.h"

typedef struct {
    view_t data;
    view_t event, id; /* of a server-sent event; otherwise their data is NULL */
    bool is_binary;
    usec_t arrived_at;
    uint64_t serial; /* from 1; the inbox sets it */
} stream_message_t;

/* Zeroed to begin with. */
typedef struct {
    stream_message_t **items;
    size_t first, end, capacity;
    size_t bytes; /* of memory */
    uint64_t last_serial;
} inbox_t;

/* Copies the message. */
void inbox_add(inbox_t *self, const stream_message_t *message);

/* The first with a higher serial, or NULL. */
const stream_message_t *inbox_after(const inbox_t *self, uint64_t serial);

/* Does nothing if it is gone already. */
void inbox_remove(inbox_t *self, uint64_t serial);
void inbox_clear(inbox_t *self);
