#include "worker/net/stream.h"

#include <errno.h>
#include <linux/tcp.h>
#include <unistd.h>

#include "worker/net/tls_channel.h"

#define EDGES (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET)
#define HANG_UP (EPOLLRDHUP | EPOLLHUP | EPOLLERR)

/* Where a time may be wrong by more than this, it is worth asking the kernel for more. */
#define LATE_NOTICE (MILLISECOND / 10)

/* Sending a lost segment again takes longer than this, so one that was is noticed. */
#define LATE_READ MILLISECOND

enum {
    READS_PER_TURN = 16,
    BYTES_PER_TURN = 1 << 20,
    TLS_WRITE_BYTES = 128 << 10,
    TLS_RECORD_OVERHEAD = 2048
};

typedef struct {
    dial_t dial;
    stream_t *stream;
    const endpoint_t *endpoint;
    view_t protocols;
    meter_t *meter;
    meter_t no_meter;
    loop_task_t failure_task;
    net_failure_t failure;
} opening_t;

struct stream {
    loop_watch_t watch;
    network_t *network;
    const stream_events_t *events; /* NULL once it is closed */
    void *owner;
    int fd;
    bool in_use;    /* by a function here that is calling the owner, and will free it if need be */
    bool congested; /* the owner is to be told when that is over */
    bool has_more, ends_sending;
    int write_error;    /* an errno value */
    uint32_t reordered; /* segments, as last counted */
    usec_t arrived_at;
    opening_t *opening; /* NULL once it is open */
    buffer_t backlog;
    size_t backlog_sent;
    tls_channel_t tls;
    SSL_SESSION **session;
};

/* Has what is still true of the socket reported again, on the next turn. */
static void look_again(stream_t *self)
{
    loop_rewatch(self->network->loop, &self->watch, self->fd, EDGES);
}

static void close_socket(stream_t *self)
{
    if (self->fd < 0)
        return;
    loop_unwatch(self->network->loop, &self->watch, -1);
    close(self->fd);
    self->fd = -1;
}

static bool read_tcp_info(const stream_t *self, struct tcp_info *info)
{
    *info = (struct tcp_info){0};
    return getsockopt(self->fd, IPPROTO_TCP, TCP_INFO, info, &(socklen_t){sizeof *info}) == 0;
}

/* Sending */

static size_t write_socket(stream_t *self, view_t bytes)
{
    ssize_t count =
        send(self->fd, bytes.data, bytes.length, MSG_NOSIGNAL | (self->has_more ? MSG_MORE : 0));
    if (count < 0 && errno != EAGAIN) {
        self->write_error = errno;
        look_again(self);
    }
    self->congested = count != (ssize_t)bytes.length;
    return count < 0 ? 0 : (size_t)count;
}

static void write_backlog(stream_t *self)
{
    if (self->backlog.length == 0)
        return;
    if (!self->write_error)
        self->backlog_sent +=
            write_socket(self, (view_t){self->backlog.data + self->backlog_sent,
                                        self->backlog.length - self->backlog_sent});
    if (self->backlog_sent == self->backlog.length || self->write_error) {
        buffer_release(&self->backlog);
        self->backlog_sent = 0;
    }
}

bool stream_send(stream_t *self, view_t bytes)
{
    if (self->write_error)
        return false;
    if (!self->tls.ssl) {
        size_t sent = self->congested ? 0 : write_socket(self, bytes);
        buffer_append(&self->backlog, (view_t){bytes.data + sent, bytes.length - sent});
        return !self->write_error;
    }
    if (bytes.length > NETWORK_RECORD_BYTES)
        buffer_grow(&self->backlog, bytes.length + TLS_RECORD_OVERHEAD);
    if (!tls_channel_write(&self->tls, bytes)) {
        self->write_error = EPROTO;
        shutdown(self->fd, SHUT_RDWR);
    }
    if (!self->congested)
        write_backlog(self);
    return !self->write_error;
}

size_t stream_send_some(stream_t *self, view_t bytes)
{
    if (stream_is_congested(self))
        return 0;
    if (!self->tls.ssl)
        return write_socket(self, bytes);
    bytes.length = MIN(bytes.length, TLS_WRITE_BYTES);
    stream_send(self, bytes);
    return bytes.length;
}

void stream_set_more(stream_t *self, bool has_more)
{
    self->has_more = has_more;
}

void stream_end_sending(stream_t *self)
{
    self->ends_sending = true;
    if (self->tls.ssl)
        tls_channel_say_goodbye(&self->tls);
    if (!self->congested)
        write_backlog(self);
    if (!self->congested)
        shutdown(self->fd, SHUT_WR);
}

bool stream_is_congested(const stream_t *self)
{
    return self->congested || self->write_error;
}

static void on_writable(stream_t *self)
{
    if (!self->congested || self->write_error)
        return;
    self->congested = false;
    write_backlog(self);
    if (!self->congested && self->ends_sending)
        shutdown(self->fd, SHUT_WR);
    if (!self->congested && !self->opening)
        self->events->writable(self->owner);
}

/* Opening */

static void end_opening(stream_t *self)
{
    dial_stop(&self->opening->dial);
    loop_task_cancel(&self->opening->failure_task);
    g_clear_pointer(&self->opening, g_free);
}

static void report_failure(loop_task_t *task)
{
    opening_t *opening = LOOP_OWNER(task, opening_t, failure_task);
    opening->stream->events->ended(opening->stream->owner, opening->failure);
}

static void fail_opening(dial_t *dial, net_failure_t failure)
{
    opening_t *opening = LOOP_OWNER(dial, opening_t, dial);
    loop_t *loop = opening->stream->network->loop;
    close_socket(opening->stream);
    meter_enter_unstamped(opening->meter, STAGE_TURN, loop);
    opening->failure = failure;
    opening->failure_task.run = report_failure;
    loop_defer(loop, &opening->failure_task);
}

static void fail_handshake(stream_t *self)
{
    const char *message = tls_describe_failure(self->tls.ssl);
    write_backlog(self);
    fail_opening(&self->opening->dial, (net_failure_t){FAILURE_TLS, message});
}

static void become_open(stream_t *self)
{
    end_opening(self);
    self->events->opened(self->owner);
}

/* The last flight is left in the backlog, to go in one write with the first request. */
static void shake_hands(stream_t *self)
{
    tls_result_t result = tls_channel_shake_hands(&self->tls);
    if (result == TLS_DONE)
        become_open(self);
    else if (result != TLS_NEEDS_INPUT)
        fail_handshake(self);
    if (self->fd >= 0 && !self->congested)
        write_backlog(self);
}

static void start_connecting(dial_t *dial)
{
    opening_t *opening = LOOP_OWNER(dial, opening_t, dial);
    stream_t *self = opening->stream;
    const endpoint_t *endpoint = opening->endpoint;
    net_address_t address = *dial_address(dial);
    address.v4.sin_port = htons(endpoint->origin->port); /* IPv6 has it in the same place */
    meter_enter_unstamped(opening->meter, STAGE_CONNECT, self->network->loop);
    self->fd = route_socket(endpoint->route, address.any.sa_family, endpoint->number);
    int error = self->fd < 0 ? -self->fd : 0;
    if (!error) {
        network_ask_for_stamps(self->fd);
        error = connect(self->fd, &address.any, sizeof address) == 0 ? 0 : errno;
    }
    if (error == 0 || error == EINPROGRESS)
        error = loop_watch(self->network->loop, &self->watch, self->fd, EDGES);
    if (error) {
        close_socket(self);
        dial_next(dial, error);
    }
}

/* The server's answer carries no stamp, but it is the kernel's first measure of the round trip. */
static void book_connecting(stream_t *self, stage_t next)
{
    meter_t *meter = self->opening->meter;
    loop_t *loop = self->network->loop;
    usec_t now = loop_now(loop);
    struct tcp_info info;
    if (now - MAX(loop_unseen_since(loop), meter->entered_at) > LATE_NOTICE &&
        read_tcp_info(self, &info) && info.tcpi_total_retrans == 0 && info.tcpi_rtt > 0) {
        usec_t answered_at = MAX(meter->entered_at + info.tcpi_rtt, loop_unseen_since(loop));
        meter_enter_read(meter, next, MIN(answered_at, now), now);
    } else {
        meter_enter_unstamped(meter, next, loop);
    }
}

static void finish_connecting(stream_t *self, uint32_t events)
{
    opening_t *opening = self->opening;
    int error = 0;
    if (events & EPOLLERR)
        getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error) {
        close_socket(self);
        dial_next(&opening->dial, error);
        return;
    }
    if (events & (EPOLLIN | HANG_UP))
        look_again(self);
    bool secure = opening->endpoint->origin->tls;
    book_connecting(self, secure ? STAGE_TLS : STAGE_TURN);
    if (!secure)
        become_open(self);
    else if (tls_channel_open(&self->tls, opening->endpoint, opening->protocols,
                              self->session ? *self->session : NULL, &self->backlog))
        shake_hands(self);
    else
        fail_handshake(self);
}

/* Receiving */

static void end(stream_t *self, net_failure_t failure)
{
    if (self->opening)
        fail_handshake(self);
    else
        self->events->ended(self->owner, failure);
}

static void end_by_errno(stream_t *self, int error)
{
    end(self, net_is_shortage(error) ? net_failure_of(FAILURE_GENERATOR, error)
                                     : (net_failure_t){error ? FAILURE_RESET : FAILURE_NONE, NULL});
}

static span_t ask_for_room(const stream_t *self, span_t shared)
{
    span_t room = self->events->room(self->owner);
    return room.data ? room : (span_t){shared.data, MIN(shared.length, room.length)};
}

/* The stamp is that of the last bytes read. If they overtook a segment that was lost, they could
 * not be used until that came again, which was after the loop last looked. */
static usec_t find_arrival(stream_t *self, struct timespec stamp)
{
    usec_t at = stamps_convert(&self->network->stamps, stamp.tv_sec * SECOND + stamp.tv_nsec / 1000,
                               self->arrived_at);
    usec_t unseen_since = loop_unseen_since(self->network->loop);
    struct tcp_info info;
    if (unseen_since - at > LATE_READ && read_tcp_info(self, &info) &&
        info.tcpi_rcv_ooopack != self->reordered) {
        self->reordered = info.tcpi_rcv_ooopack;
        at = unseen_since;
    }
    return at;
}

/* Returns what recvmsg does. */
static ssize_t read_socket(stream_t *self, span_t room, int flags, stream_piece_t *piece)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct timespec))];
    } control;
    struct msghdr message = {.msg_iov = &(struct iovec){room.data, room.length},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t count = recvmsg(self->fd, &message, flags);
    if (count <= 0)
        return count;
    piece->bytes = (view_t){room.data, (size_t)count};
    piece->read_bytes = (size_t)count;
    piece->arrived_at = piece->read_at = stamps_check(&self->network->stamps);
    if (message.msg_controllen > 0 && control.header.cmsg_type == SCM_TIMESTAMPNS) {
        struct timespec stamp;
        memcpy(&stamp, CMSG_DATA(&control.header), sizeof stamp);
        piece->arrived_at = self->arrived_at = find_arrival(self, stamp);
    }
    return count;
}

static void decrypt(stream_t *self, stream_piece_t *piece)
{
    self->tls.input = piece->bytes;
    if (self->opening) {
        meter_enter_read(self->opening->meter, STAGE_TLS, piece->arrived_at, piece->read_at);
        shake_hands(self);
    }
    span_t shared = {self->network->decrypted, sizeof self->network->decrypted};
    while (self->fd >= 0 && !self->opening && tls_channel_may_have_more(&self->tls)) {
        span_t room = ask_for_room(self, shared);
        int count = tls_channel_read(&self->tls, room);
        if (count > 0) {
            piece->bytes = (view_t){room.data, (size_t)count};
            self->events->received(self->owner, piece);
        } else if (count == TLS_CLOSED) {
            end(self, (net_failure_t){FAILURE_NONE, NULL});
        } else if (count == TLS_FAILED) {
            end(self, (net_failure_t){FAILURE_TLS, tls_describe_failure(self->tls.ssl)});
        }
    }
    if (self->fd >= 0 && !self->congested)
        write_backlog(self);
}

static void on_readable(stream_t *self, bool hung_up)
{
    span_t shared = {self->network->input, sizeof self->network->input};
    for (size_t total = 0, reads = 0; total < BYTES_PER_TURN && reads < READS_PER_TURN; reads++) {
        span_t room = self->tls.ssl ? shared : ask_for_room(self, shared);
        stream_piece_t piece;
        bool skips = !self->tls.ssl && self->events->skips && self->events->skips(self->owner);
        ssize_t count = read_socket(self, room, skips ? MSG_TRUNC : 0, &piece);
        if (count < 0 && errno == EAGAIN)
            return;
        if (count <= 0)
            end_by_errno(self, count < 0 ? errno : self->write_error);
        else if (self->tls.ssl)
            decrypt(self, &piece);
        else
            self->events->received(self->owner, &piece);
        if (self->fd < 0 || ((size_t)count < room.length && !hung_up))
            return;
        total += (size_t)count;
    }
    look_again(self);
}

static void on_ready(loop_watch_t *watch, uint32_t events)
{
    stream_t *self = LOOP_OWNER(watch, stream_t, watch);
    self->in_use = true;
    if (self->opening && !self->tls.ssl) {
        finish_connecting(self, events);
    } else {
        if (events & (EPOLLIN | HANG_UP))
            on_readable(self, events & HANG_UP);
        if (self->fd >= 0 && net_is_shortage(self->write_error))
            end_by_errno(self, self->write_error);
        if (self->fd >= 0 && events & EPOLLOUT)
            on_writable(self);
    }
    self->in_use = false;
    if (!self->events)
        g_free(self);
}

void stream_poll(stream_t *self)
{
    on_ready(&self->watch, EPOLLIN | EPOLLRDHUP);
}

stream_t *stream_open(const stream_config_t *config)
{
    stream_t *self = g_new(stream_t, 1);
    *self = (stream_t){.watch.ready = on_ready,
                       .network = config->endpoint->route->network,
                       .events = config->events,
                       .owner = config->owner,
                       .fd = -1,
                       .opening = g_new(opening_t, 1),
                       .session = config->session};
    *self->opening = (opening_t){.dial = {.connect = start_connecting, .failed = fail_opening},
                                 .stream = self,
                                 .endpoint = config->endpoint,
                                 .protocols = config->protocols,
                                 .meter = config->meter};
    self->arrived_at = loop_now(self->network->loop);
    meter_enter(config->meter, STAGE_DNS, self->arrived_at);
    dial_start(&self->opening->dial, config->endpoint);
    return self;
}

void stream_close(stream_t **self)
{
    stream_t *stream = g_steal_pointer(self);
    if (!stream)
        return;
    if (stream->tls.ssl) {
        tls_channel_close(&stream->tls, stream->session);
        if (stream->fd >= 0 && !stream->congested)
            write_backlog(stream);
    }
    if (stream->opening)
        end_opening(stream);
    close_socket(stream);
    buffer_release(&stream->backlog);
    stream->events = NULL;
    if (!stream->in_use)
        g_free(stream);
}

void stream_forget_meter(stream_t *self)
{
    if (self->opening)
        self->opening->meter = &self->opening->no_meter;
}

void stream_forget_session(stream_t *self)
{
    self->session = NULL;
}

void stream_hand_over(stream_t *self, const stream_events_t *events, void *owner)
{
    self->events = events;
    self->owner = owner;
}

view_t stream_protocol(const stream_t *self)
{
    return self->tls.ssl ? tls_channel_protocol(&self->tls) : (view_t){0};
}
