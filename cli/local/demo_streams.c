#include "cli/local/demo_streams.h"

#include <glib-unix.h>
#include <stdbool.h>
#include <sys/socket.h>

#include "worker/streams/websocket/frames.h"

enum { WORD_MICROSECONDS = 20000, EVENT_BYTES = 512 };
enum { MAX_SOCKETS = 2000, MAX_FRAME_BYTES = 1 << 20 };

struct demo_streams {
    GMutex lock;
    bool is_stopped;
    GThreadPool *pauses; /* one thread; all pauses are equally long, so they end in order */
    GThreadPool *echoes; /* a thread for each WebSocket */
    GHashTable *sockets;
};

typedef struct {
    demo_streams_t *streams;
    struct MHD_Connection *connection;
    size_t events;
    int64_t due;
} chat_t;

typedef struct {
    int socket;
    struct MHD_UpgradeResponseHandle *handle;
} echo_t;

static const char *const WORDS[] = {"Item", " 7",   " is",   " in",    " stock",
                                    " and", " can", " ship", " today", "."};

#define CHUNK "data: {\"object\":\"chat.completion.chunk\",\"model\":\"demo\",\"choices\":"

static void end_pause(void *data, void *unused G_GNUC_UNUSED)
{
    const chat_t *chat = data;
    int64_t left = chat->due - g_get_monotonic_time();
    if (left > 0)
        g_usleep((gulong)left);
    MHD_resume_connection(chat->connection);
}

static ssize_t pause_chat(chat_t *chat)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&chat->streams->lock);
    if (chat->streams->is_stopped)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    MHD_suspend_connection(chat->connection);
    g_thread_pool_push(chat->streams->pauses, chat, NULL);
    return 0;
}

static ssize_t write_event(void *data, uint64_t position G_GNUC_UNUSED, char *out, size_t room)
{
    chat_t *chat = data;
    size_t words = G_N_ELEMENTS(WORDS);
    if (chat->events > words + 1)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (g_get_monotonic_time() < chat->due)
        return pause_chat(chat);
    chat->due = g_get_monotonic_time() + WORD_MICROSECONDS;
    size_t event = chat->events++;
    int length;
    if (event == 0)
        length =
            g_snprintf(out, room, CHUNK "[{\"index\":0,\"delta\":{\"role\":\"assistant\"}}]}\n\n");
    else if (event <= words)
        length = g_snprintf(out, room, CHUNK "[{\"index\":0,\"delta\":{\"content\":\"%s\"}}]}\n\n",
                            WORDS[event - 1]);
    else
        length = g_snprintf(out, room,
                            CHUNK "[{\"index\":0,\"delta\":{},\"finish_reason\":\"stop\"}],"
                                  "\"usage\":{\"completion_tokens\":%zu}}\n\ndata: [DONE]\n\n",
                            words);
    return (size_t)length < room ? length : MHD_CONTENT_READER_END_WITH_ERROR;
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status,
                               struct MHD_Response *response, const char *name, const char *value)
{
    MHD_add_response_header(response, name, value);
    enum MHD_Result queued = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return queued;
}

enum MHD_Result demo_streams_chat(demo_streams_t *self, struct MHD_Connection *connection)
{
    chat_t *chat = g_memdup2(&(chat_t){.streams = self, .connection = connection}, sizeof *chat);
    return respond(
        connection, MHD_HTTP_OK,
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EVENT_BYTES, write_event, chat, g_free),
        "Content-Type", "text/event-stream");
}

static bool read_exactly(int socket, uint8_t *out, size_t length)
{
    return length == 0 || recv(socket, out, length, MSG_WAITALL) == (ssize_t)length;
}

/* Sends a frame back without its mask, and a ping as a pong. Returns whether to go on. */
static bool echo_frame(int socket)
{
    uint8_t header[WS_MAX_HEADER_BYTES], mask[4];
    if (!read_exactly(socket, header, 2) || !(header[1] & 0x80))
        return false;
    header[1] &= 0x7f;
    size_t size = header[1] < 126 ? 2 : header[1] == 126 ? 4 : 10;
    if (!read_exactly(socket, header + 2, size - 2) || !read_exactly(socket, mask, sizeof mask))
        return false;
    uint64_t length = size == 2 ? header[1] : 0;
    for (size_t i = 2; i < size; i++)
        length = length << 8 | header[i];
    if (length > MAX_FRAME_BYTES)
        return false;
    g_autofree uint8_t *frame = g_malloc(size + length);
    if (!read_exactly(socket, frame + size, length))
        return false;
    for (size_t i = 0; i < length; i++)
        frame[size + i] ^= mask[i % sizeof mask];
    int opcode = header[0] & 0x0f;
    header[0] += opcode == WS_PING ? WS_PONG - WS_PING : 0;
    memcpy(frame, header, size);
    return opcode == WS_PONG ||
           (send(socket, frame, size + length, MSG_NOSIGNAL) == (ssize_t)(size + length) &&
            opcode != WS_CLOSE);
}

static void serve_echo(void *data, void *context)
{
    g_autofree echo_t *echo = data;
    demo_streams_t *self = context;
    g_unix_set_fd_nonblocking(echo->socket, false, NULL);
    while (echo_frame(echo->socket))
        continue;
    g_mutex_lock(&self->lock);
    g_hash_table_remove(self->sockets, GINT_TO_POINTER(echo->socket));
    g_mutex_unlock(&self->lock);
    MHD_upgrade_action(echo->handle, MHD_UPGRADE_ACTION_CLOSE);
}

/* A client may send nothing before it has the handshake, so there are no early bytes to keep. */
static void on_upgrade(void *context, struct MHD_Connection *connection G_GNUC_UNUSED,
                       void *seen G_GNUC_UNUSED, const char *early G_GNUC_UNUSED, size_t early_size,
                       MHD_socket socket, struct MHD_UpgradeResponseHandle *handle)
{
    demo_streams_t *self = context;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&self->lock);
    if (self->is_stopped || early_size > 0 || g_hash_table_size(self->sockets) >= MAX_SOCKETS) {
        MHD_upgrade_action(handle, MHD_UPGRADE_ACTION_CLOSE);
        return;
    }
    g_hash_table_add(self->sockets, GINT_TO_POINTER(socket));
    g_thread_pool_push(self->echoes, g_memdup2(&(echo_t){socket, handle}, sizeof(echo_t)), NULL);
}

enum MHD_Result demo_streams_echo(demo_streams_t *self, struct MHD_Connection *connection)
{
    const char *key = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Sec-WebSocket-Key");
    if (!key)
        return respond(connection, MHD_HTTP_UPGRADE_REQUIRED,
                       MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT), "Upgrade",
                       "websocket");
    g_autofree char *accept = ws_accept_value(key);
    struct MHD_Response *response = MHD_create_response_for_upgrade(on_upgrade, self);
    MHD_add_response_header(response, "Sec-WebSocket-Accept", accept);
    return respond(connection, MHD_HTTP_SWITCHING_PROTOCOLS, response, "Upgrade", "websocket");
}

demo_streams_t *demo_streams_new(void)
{
    demo_streams_t *self = g_new0(demo_streams_t, 1);
    g_mutex_init(&self->lock);
    self->pauses = g_thread_pool_new(end_pause, NULL, 1, false, NULL);
    self->echoes = g_thread_pool_new(serve_echo, self, -1, false, NULL);
    self->sockets = g_hash_table_new(NULL, NULL);
    return self;
}

static void hang_up(void *socket, void *value G_GNUC_UNUSED, void *unused G_GNUC_UNUSED)
{
    shutdown(GPOINTER_TO_INT(socket), SHUT_RDWR);
}

void demo_streams_stop(demo_streams_t *self)
{
    g_mutex_lock(&self->lock);
    self->is_stopped = true;
    g_hash_table_foreach(self->sockets, hang_up, NULL);
    g_mutex_unlock(&self->lock);
    g_thread_pool_free(self->pauses, false, true);
    g_thread_pool_free(self->echoes, false, true);
}

void demo_streams_destroy(demo_streams_t **self)
{
    g_hash_table_unref((*self)->sockets);
    g_mutex_clear(&(*self)->lock);
    g_clear_pointer(self, g_free);
}
