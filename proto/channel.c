#include "proto/channel.h"

/* The window keeps a large file from filling the socket's queue ahead of the heartbeats. */
enum { WINDOW_MESSAGES = 128, WINDOW_BYTES = 512 << 10 };
enum { ACK_MESSAGES = 16, ACK_BYTES = 128 << 10 };

#define FIRST_RETRY SECOND
#define SLOWEST_RETRY (4 * SECOND)

struct channel {
    wire_t wire;
    char *node_id;
    int64_t link;

    GQueue unsent, in_flight;
    size_t sizes[WINDOW_MESSAGES]; /* of the frames in flight, by sequence number */
    size_t bytes_in_flight;
    int64_t last_sent;
    usec_t retry_at, retry_after;

    int64_t last_received, last_acknowledged;
    size_t bytes_unacknowledged;
};

void wire_send(wire_t wire, const char *node_id, message_t *message)
{
    g_autoptr(GBytes) frame = message_encode(message, node_id);
    wire.transmit(wire.context, node_id, frame);
    message_destroy(&message);
}

channel_t *channel_new(wire_t wire, const char *node_id, int64_t link)
{
    channel_t *self = g_new(channel_t, 1);
    *self =
        (channel_t){.wire = wire, .node_id = g_strdup(node_id), .link = link, .retry_at = NEVER};
    return self;
}

void channel_destroy(channel_t **self)
{
    if (!*self)
        return;
    g_queue_clear_full(&(*self)->unsent, message_free);
    g_queue_clear_full(&(*self)->in_flight, message_free);
    g_free((*self)->node_id);
    g_clear_pointer(self, g_free);
}

static size_t transmit(channel_t *self, message_t *message)
{
    message->link = self->link;
    message->ack = self->last_acknowledged = self->last_received;
    self->bytes_unacknowledged = 0;
    g_autoptr(GBytes) frame = message_encode(message, self->node_id);
    self->wire.transmit(self->wire.context, self->node_id, frame);
    return g_bytes_get_size(frame);
}

static void fill_window(channel_t *self)
{
    while (self->unsent.head && self->in_flight.length < WINDOW_MESSAGES &&
           self->bytes_in_flight < WINDOW_BYTES) {
        message_t *message = g_queue_pop_head(&self->unsent);
        message->seq = ++self->last_sent;
        g_queue_push_tail(&self->in_flight, message);
        self->bytes_in_flight += self->sizes[message->seq % WINDOW_MESSAGES] =
            transmit(self, message);
    }
}

void channel_send(channel_t *self, message_t *message)
{
    if (message_is_numbered(message->type)) {
        g_queue_push_tail(&self->unsent, message);
        fill_window(self);
    } else {
        transmit(self, message);
        message_destroy(&message);
    }
}

static void release_acknowledged(channel_t *self, int64_t ack)
{
    for (message_t *oldest; (oldest = g_queue_peek_head(&self->in_flight)) && oldest->seq <= ack;) {
        self->bytes_in_flight -= self->sizes[oldest->seq % WINDOW_MESSAGES];
        message_free(g_queue_pop_head(&self->in_flight));
        self->retry_at = NEVER;
    }
    fill_window(self);
}

/* Until then, the next heartbeat can carry the acknowledgement without holding up the sender. */
static bool owes_acknowledgement(const channel_t *self)
{
    return self->last_received - self->last_acknowledged >= ACK_MESSAGES ||
           self->bytes_unacknowledged >= ACK_BYTES;
}

bool channel_accept(channel_t *self, const message_t *message)
{
    release_acknowledged(self, message->ack);
    if (!message_is_numbered(message->type))
        return true;
    if (message->seq != self->last_received + 1)
        return false;
    self->last_received++;
    self->bytes_unacknowledged += message->frame_size;
    if (message->type == MESSAGE_QUIT || owes_acknowledgement(self))
        channel_send(self, message_new(MESSAGE_ACK));
    return true;
}

void channel_retry(channel_t *self, usec_t now)
{
    if (!self->in_flight.head)
        return;
    if (self->retry_at == NEVER) {
        self->retry_after = FIRST_RETRY;
    } else if (now >= self->retry_at) {
        for (GList *link = self->in_flight.head; link; link = link->next)
            transmit(self, link->data);
        self->retry_after = MIN(self->retry_after * 2, SLOWEST_RETRY);
    } else {
        return;
    }
    self->retry_at = now + self->retry_after;
}

bool channel_is_drained(const channel_t *self)
{
    return !self->in_flight.head;
}
