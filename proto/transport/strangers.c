#include "proto/transport/strangers.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/socket.h>

/* So that ctl gets in, and a worker too many is told why. */
enum { ALWAYS_ALLOWED = 4 };

#define HANDSHAKE_TIME SECOND

typedef struct {
    GList link; /* its data is NULL once the connection has left the queue */
    int socket;
    usec_t since;
} connection_t;

struct strangers {
    size_t room;
    GHashTable *connections; /* all, by descriptor */
    GQueue queue;            /* the strangers, oldest first */
};

strangers_t *strangers_new(size_t room)
{
    strangers_t *self = g_new(strangers_t, 1);
    *self = (strangers_t){room, g_hash_table_new_full(NULL, NULL, NULL, g_free), G_QUEUE_INIT};
    return self;
}

void strangers_destroy(strangers_t **self)
{
    if (*self)
        g_hash_table_unref((*self)->connections);
    g_clear_pointer(self, g_free);
}

void strangers_authenticated(strangers_t *self, int socket)
{
    connection_t *connection = g_hash_table_lookup(self->connections, GINT_TO_POINTER(socket));
    if (connection && g_steal_pointer(&connection->link.data))
        g_queue_unlink(&self->queue, &connection->link);
}

void strangers_disconnected(strangers_t *self, int socket)
{
    strangers_authenticated(self, socket);
    g_hash_table_remove(self->connections, GINT_TO_POINTER(socket));
}

void strangers_connected(strangers_t *self, int socket, usec_t now)
{
    strangers_disconnected(self, socket);
    connection_t *connection = g_new(connection_t, 1);
    *connection = (connection_t){{.data = connection}, socket, now};
    g_hash_table_insert(self->connections, GINT_TO_POINTER(socket), connection);
    g_queue_push_tail_link(&self->queue, &connection->link);
}

static bool are_too_many(const strangers_t *self)
{
    size_t known = g_hash_table_size(self->connections) - self->queue.length;
    return self->queue.length > MAX((self->room - MIN(known, self->room)) / 2, ALWAYS_ALLOWED);
}

void strangers_make_room(strangers_t *self, usec_t now)
{
    while (are_too_many(self)) {
        const connection_t *oldest = self->queue.head->data;
        if (now - oldest->since < HANDSHAKE_TIME &&
            g_hash_table_size(self->connections) <= self->room)
            return;
        shutdown(oldest->socket, SHUT_RDWR);
        strangers_disconnected(self, oldest->socket);
    }
}
