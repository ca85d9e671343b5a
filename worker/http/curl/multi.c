#include "worker/http/curl/multi.h"

#include <errno.h>
#include <glib.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

struct http_multi {
    loop_t *loop;
    loop_timer_t timer;
    CURLM *handle;
    GHashTable *sockets; /* descriptor -> socket_t */
    GArray *corked;      /* descriptors */
    http_multi_done_fn *done;
};

typedef struct {
    loop_watch_t watch;
    http_multi_t *multi;
    int fd;
    uint32_t events; /* those that the loop is watching for */
    bool adopted;    /* we shall hear when it closes, so its watch can outlast a request */
    bool silent_when_idle;
    bool wanted; /* by libcurl, just now */
} socket_t;

static void set_cork(int fd, int on)
{
    setsockopt(fd, IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

void http_multi_cork(http_multi_t *self, int fd)
{
    set_cork(fd, 1);
    g_array_append_val(self->corked, fd);
}

static void act(http_multi_t *self, curl_socket_t fd, int events)
{
    int count = 0;
    curl_multi_socket_action(self->handle, fd, events, &count);
    for (unsigned i = 0; i < self->corked->len; i++)
        set_cork(g_array_index(self->corked, int, i), 0);
    g_array_set_size(self->corked, 0);
    for (const CURLMsg *message; (message = curl_multi_info_read(self->handle, &count));)
        self->done(message->easy_handle, message->data.result);
}

static void watch_for(socket_t *socket, uint32_t events)
{
    loop_t *loop = socket->multi->loop;
    if (events == socket->events)
        return;
    if (events)
        (socket->events ? loop_rewatch : loop_watch)(loop, &socket->watch, socket->fd, events);
    else
        loop_unwatch(loop, &socket->watch, socket->fd);
    socket->events = events;
}

/* libcurl would take a server's parting words, such as a 408, for the next reply. Returns whether
 * they may still come. */
static bool discard_parting_words(int fd)
{
    char bytes[16384];
    ssize_t count = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count > 0)
        shutdown(fd, SHUT_RDWR);
    return count < 0 && errno == EAGAIN;
}

/* libcurl hands the events to whichever of the connection's streams runs first, and that one may
 * have a body to write. An error is left for a read to find, after what the server sent. */
static void on_ready(loop_watch_t *watch, G_GNUC_UNUSED uint32_t events)
{
    socket_t *socket = LOOP_OWNER(watch, socket_t, watch);
    if (socket->wanted) {
        act(socket->multi, socket->fd, CURL_CSELECT_IN | CURL_CSELECT_OUT);
        return;
    }
    watch_for(socket, socket->silent_when_idle && discard_parting_words(socket->fd) ? EPOLLIN : 0);
}

static void on_timer(loop_timer_t *timer)
{
    act(LOOP_OWNER(timer, http_multi_t, timer), CURL_SOCKET_TIMEOUT, 0);
}

static void socket_free(void *socket)
{
    watch_for(socket, 0);
    g_free(socket);
}

static socket_t *find_socket(http_multi_t *self, int fd)
{
    socket_t *socket = g_hash_table_lookup(self->sockets, &fd);
    if (!socket) {
        socket = g_new(socket_t, 1);
        *socket = (socket_t){.watch = {on_ready}, .multi = self, .fd = fd};
        g_hash_table_insert(self->sockets, &socket->fd, socket);
    }
    return socket;
}

void http_multi_adopt(http_multi_t *self, int fd)
{
    find_socket(self, fd)->adopted = true;
}

void http_multi_expect_silence(http_multi_t *self, int fd, bool expected)
{
    socket_t *socket = g_hash_table_lookup(self->sockets, &fd);
    if (!socket)
        return;
    socket->silent_when_idle = expected;
    /* If the reply is there at once, libcurl never asks for a watch. */
    if (expected && !socket->events)
        watch_for(socket, EPOLLIN);
}

int http_multi_close(void *multi, curl_socket_t fd)
{
    g_hash_table_remove(((http_multi_t *)multi)->sockets, &fd);
    return close(fd);
}

/* libcurl lets go of a socket after each request. Following it would cost two system calls. */
static int watch_socket(G_GNUC_UNUSED CURL *easy, curl_socket_t fd, int what, void *multi,
                        G_GNUC_UNUSED void *unused)
{
    http_multi_t *self = multi;
    socket_t *socket = find_socket(self, fd);
    socket->wanted = what != CURL_POLL_REMOVE;
    if (socket->wanted)
        watch_for(socket,
                  (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0));
    else if (!socket->adopted)
        g_hash_table_remove(self->sockets, &fd);
    return 0;
}

static int set_timer(G_GNUC_UNUSED CURLM *handle, long milliseconds, void *multi)
{
    http_multi_t *self = multi;
    if (milliseconds < 0)
        loop_timer_stop(self->loop, &self->timer);
    else
        loop_timer_start(self->loop, &self->timer,
                         loop_now(self->loop) + milliseconds * MILLISECOND);
    return 0;
}

http_multi_t *http_multi_new(loop_t *loop, http_multi_done_fn *done)
{
    http_multi_t *self = g_new0(http_multi_t, 1);
    self->loop = loop;
    self->timer.fire = on_timer;
    self->done = done;
    self->sockets = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, socket_free);
    self->corked = g_array_new(FALSE, FALSE, sizeof(int));
    self->handle = curl_multi_init();
    curl_multi_setopt(self->handle, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(self->handle, CURLMOPT_SOCKETDATA, self);
    curl_multi_setopt(self->handle, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(self->handle, CURLMOPT_TIMERDATA, self);
    return self;
}

void http_multi_destroy(http_multi_t **self)
{
    http_multi_t *multi = g_steal_pointer(self);
    if (!multi)
        return;
    curl_multi_cleanup(multi->handle);
    loop_timer_stop(multi->loop, &multi->timer);
    g_hash_table_destroy(multi->sockets);
    g_array_unref(multi->corked);
    g_free(multi);
}

bool http_multi_add(http_multi_t *self, CURL *easy)
{
    return curl_multi_add_handle(self->handle, easy) == CURLM_OK;
}

void http_multi_remove(http_multi_t *self, CURL *easy)
{
    curl_multi_remove_handle(self->handle, easy);
}
