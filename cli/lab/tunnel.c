#include "cli/lab/tunnel.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/units.h"
#include "common/base/view.h"

/* A frame is a kind (1 byte), a connection's number (4), a length (2) and that many bytes. */
typedef enum { FRAME_PING = 1, FRAME_NOTE, FRAME_OPEN, FRAME_DATA, FRAME_CLOSE } frame_kind_t;

enum {
    HEADER_BYTES = 7,
    READ_BYTES = 32 << 10,
    /* With this much waiting for the pipe, connections are not read. */
    MAX_BACKLOG = 128 << 10,
    /* One that takes nothing is closed rather than hold up the others. Its peer dials again. */
    MAX_UNDELIVERED = 32 << 20,
    MAX_CONNECTIONS = 4096,
};

#define PING_EVERY SECOND
#define FIRST_PATIENCE (20 * SECOND)

typedef struct {
    uint32_t number;
    int socket;
    GByteArray *undelivered;
    bool closing; /* the other end has closed it */
} connection_t;

struct tunnel {
    int input, output, listener;
    struct addrinfo *destination;
    GByteArray *received, *backlog;
    GHashTable *connections;
    uint32_t last_number;
    GQueue notes;
    usec_t patience, heard_at, ping_at, accept_at;
};

static void free_connection(void *pointer)
{
    connection_t *connection = pointer;
    close(connection->socket);
    g_byte_array_unref(connection->undelivered);
    g_free(connection);
}

tunnel_t *tunnel_new(int input, int output)
{
    tunnel_t *self = g_new(tunnel_t, 1);
    *self = (tunnel_t){.input = input,
                       .output = output,
                       .listener = -1,
                       .received = g_byte_array_new(),
                       .backlog = g_byte_array_new(),
                       .connections = g_hash_table_new_full(NULL, NULL, NULL, free_connection),
                       .patience = FIRST_PATIENCE,
                       .heard_at = clock_now()};
    return self;
}

void tunnel_destroy(tunnel_t **self)
{
    tunnel_t *tunnel = g_steal_pointer(self);
    if (!tunnel)
        return;
    if (tunnel->listener >= 0)
        close(tunnel->listener);
    g_clear_pointer(&tunnel->destination, freeaddrinfo);
    g_hash_table_unref(tunnel->connections);
    g_byte_array_unref(tunnel->received);
    g_byte_array_unref(tunnel->backlog);
    g_queue_clear_full(&tunnel->notes, g_free);
    g_free(tunnel);
}

void tunnel_accept_from(tunnel_t *self, int listener)
{
    self->listener = listener;
}

void tunnel_connect_to(tunnel_t *self, const address_t *address)
{
    g_autofree char *port = g_strdup_printf("%d", address->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    if (getaddrinfo(address->host, port, &hints, &self->destination) != 0)
        self->destination = NULL; /* and so every connection is refused */
}

void tunnel_set_patience(tunnel_t *self, usec_t patience)
{
    self->patience = patience;
}

static void send_frame(tunnel_t *self, frame_kind_t kind, uint32_t number, view_t bytes)
{
    const guint8 header[HEADER_BYTES] = {kind,   number >> 24,      number >> 16, number >> 8,
                                         number, bytes.length >> 8, bytes.length};
    g_byte_array_append(self->backlog, header, sizeof header);
    if (bytes.length > 0)
        g_byte_array_append(self->backlog, (const guint8 *)bytes.data, (guint)bytes.length);
}

/* Writes what the descriptor takes. False if it will never take any more. */
static bool write_some(int descriptor, GByteArray *bytes)
{
    ssize_t count = bytes->len > 0 ? write(descriptor, bytes->data, bytes->len) : 0;
    if (count > 0)
        g_byte_array_remove_range(bytes, 0, (guint)count);
    return count >= 0 || errno == EAGAIN;
}

void tunnel_send_note(tunnel_t *self, const char *note)
{
    send_frame(self, FRAME_NOTE, 0, view_of(note));
    write_some(self->output, self->backlog);
}

char *tunnel_take_note(tunnel_t *self)
{
    return g_queue_pop_head(&self->notes);
}

static void add_connection(tunnel_t *self, uint32_t number, int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    connection_t *connection = g_new(connection_t, 1);
    *connection = (connection_t){number, socket, g_byte_array_new(), false};
    g_hash_table_insert(self->connections, GUINT_TO_POINTER(number), connection);
}

static void drop_connection(tunnel_t *self, uint32_t number)
{
    send_frame(self, FRAME_CLOSE, number, (view_t){0});
    g_hash_table_remove(self->connections, GUINT_TO_POINTER(number));
}

static bool has_room(const tunnel_t *self)
{
    return g_hash_table_size(self->connections) < MAX_CONNECTIONS;
}

static void accept_connection(tunnel_t *self)
{
    int socket = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        add_connection(self, ++self->last_number, socket);
        send_frame(self, FRAME_OPEN, self->last_number, (view_t){0});
    } else if (errno != EAGAIN) {
        self->accept_at = clock_now() + SECOND;
    }
}

static void open_connection(tunnel_t *self, uint32_t number)
{
    const struct addrinfo *to = has_room(self) ? self->destination : NULL;
    int opened = to ? socket(to->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    if (opened >= 0)
        add_connection(self, number, opened);
    if (opened < 0 || (connect(opened, to->ai_addr, to->ai_addrlen) != 0 && errno != EINPROGRESS))
        drop_connection(self, number);
}

static void deliver(tunnel_t *self, connection_t *connection)
{
    GByteArray *bytes = connection->undelivered;
    if (!write_some(connection->socket, bytes) || bytes->len > MAX_UNDELIVERED ||
        (connection->closing && bytes->len == 0))
        drop_connection(self, connection->number);
}

static void collect(tunnel_t *self, const connection_t *connection)
{
    char bytes[READ_BYTES];
    ssize_t count = read(connection->socket, bytes, sizeof bytes);
    if (count > 0)
        send_frame(self, FRAME_DATA, connection->number, (view_t){bytes, (size_t)count});
    else if (count == 0 || errno != EAGAIN)
        drop_connection(self, connection->number);
}

static connection_t *find_connection(const tunnel_t *self, uint32_t number)
{
    return g_hash_table_lookup(self->connections, GUINT_TO_POINTER(number));
}

static void accept_frame(tunnel_t *self, const guint8 *frame, guint length)
{
    uint32_t number = (uint32_t)frame[1] << 24 | frame[2] << 16 | frame[3] << 8 | frame[4];
    connection_t *connection = find_connection(self, number);
    if (*frame == FRAME_NOTE) {
        g_queue_push_tail(&self->notes, g_strndup((const char *)frame + HEADER_BYTES, length));
    } else if (*frame == FRAME_OPEN) {
        open_connection(self, number);
    } else if (connection && *frame != FRAME_PING) {
        g_byte_array_append(connection->undelivered, frame + HEADER_BYTES, length);
        connection->closing = *frame == FRAME_CLOSE;
        deliver(self, connection);
    }
}

static bool receive(tunnel_t *self, GError **error)
{
    guint8 bytes[2 * READ_BYTES];
    ssize_t count = read(self->input, bytes, sizeof bytes);
    if (count <= 0)
        return (count < 0 && errno == EAGAIN) || error_set(error, "the connection was closed");
    self->heard_at = clock_now();
    GByteArray *received = g_byte_array_append(self->received, bytes, (guint)count);
    guint used = 0;
    while (received->len - used >= HEADER_BYTES) {
        const guint8 *frame = received->data + used;
        guint length = frame[5] << 8 | frame[6];
        if (*frame < FRAME_PING || *frame > FRAME_CLOSE)
            return error_set(error, "something else writes to the session's output");
        if (received->len - used < HEADER_BYTES + length)
            break;
        accept_frame(self, frame, length);
        used += HEADER_BYTES + length;
    }
    g_byte_array_remove_range(received, 0, used);
    return true;
}

static struct pollfd item(int descriptor, bool reads, bool writes)
{
    return (struct pollfd){reads || writes ? descriptor : -1,
                           (short)((reads ? POLLIN : 0) | (writes ? POLLOUT : 0)), 0};
}

static void serve_connection(tunnel_t *self, uint32_t number, const struct pollfd *ready)
{
    if (ready->revents && ready->events & POLLOUT)
        deliver(self, find_connection(self, number));
    const connection_t *connection = find_connection(self, number);
    if (connection && ready->revents & ~POLLOUT && ready->events & POLLIN)
        collect(self, connection);
}

bool tunnel_turn(tunnel_t *self, struct pollfd *watched, size_t count, usec_t until, GError **error)
{
    enum { INPUT, OUTPUT, LISTENER, WATCHED };
    size_t first = WATCHED + count, total = first;
    size_t most = first + g_hash_table_size(self->connections);
    g_autofree struct pollfd *items = g_new(struct pollfd, most);
    g_autofree uint32_t *numbers = g_new(uint32_t, most);
    usec_t now = clock_now();
    bool reads = self->backlog->len < MAX_BACKLOG;
    items[INPUT] = item(self->input, true, false);
    items[OUTPUT] = item(self->output, false, self->backlog->len > 0);
    items[LISTENER] =
        item(self->listener, reads && has_room(self) && now >= self->accept_at, false);
    for (size_t i = 0; i < count; i++)
        items[WATCHED + i] = watched[i];
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->connections);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value); total++) {
        const connection_t *connection = value;
        numbers[total] = connection->number;
        items[total] = item(connection->socket, reads, connection->undelivered->len > 0);
    }
    usec_t left = MIN(until, self->ping_at) - now;
    poll(items, total, (int)((MAX(left, 0) + MILLISECOND - 1) / MILLISECOND));

    for (size_t i = 0; i < count; i++)
        watched[i] = items[WATCHED + i];
    for (size_t i = first; i < total; i++)
        serve_connection(self, numbers[i], &items[i]);
    if (items[LISTENER].revents)
        accept_connection(self);
    now = clock_now();
    /* This process may have been suspended since the poll, so the pipe is read in any case. */
    if (!receive(self, error))
        return false;
    if (now >= self->ping_at) {
        self->ping_at = now + PING_EVERY;
        if (self->backlog->len == 0)
            send_frame(self, FRAME_PING, 0, (view_t){0});
    }
    /* If nobody reads any more, the input ends too, after the last notes. */
    if (!write_some(self->output, self->backlog))
        g_byte_array_set_size(self->backlog, 0);
    return now - self->heard_at < self->patience ||
           error_set(error, "no word for %s", units_duration(self->patience).text);
}
