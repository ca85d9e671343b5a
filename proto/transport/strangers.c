#include "proto/transport/strangers.h"

#include <glib.h>
#include <linux/tcp.h>
#include <netinet/in.h>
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

/* ZeroMQ's greeting follows its connecting at once. */
static bool is_silent(int socket)
{
    struct tcp_info info = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_received == 0;
}

void strangers_make_room(strangers_t *self, usec_t now)
{
    for (GList *link = self->queue.head, *next; link && are_too_many(self); link = next) {
        next = link->next;
        const connection_t *connection = link->data;
        if (now - connection->since < HANDSHAKE_TIME && !is_silent(connection->socket))
            continue;
        shutdown(connection->socket, SHUT_RDWR);
        strangers_disconnected(self, connection->socket);
    }
}
