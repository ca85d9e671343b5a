/* One end of a registration. Numbered messages arrive exactly once and in order, however often the
 * transport drops, repeats or reorders frames. */
#pragma once

#include "proto/message.h"

typedef struct channel channel_t;

/* Puts a frame on the wire, or loses it. The frame is borrowed. */
typedef struct {
    void (*transmit)(void *context, const char *node_id, GBytes *frame);
    void *context;
} wire_t;

/* Sends one message outside any channel, and frees it. */
void wire_send(wire_t wire, const char *node_id, message_t *message);

channel_t *channel_new(wire_t wire, const char *node_id, int64_t link);
void channel_destroy(channel_t **self);

/* Takes over the message. A numbered one is kept until the other end acknowledges it. */
void channel_send(channel_t *self, message_t *message);

/* Whether a message that came with this channel's link is to be acted on. */
bool channel_accept(channel_t *self, const message_t *message);

/* Sends again what has gone unacknowledged for too long. Call it when the other end is heard. */
void channel_retry(channel_t *self, usec_t now);

bool channel_is_drained(const channel_t *self);
