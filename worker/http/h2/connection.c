/* An HTTP/2 connection as the pool sees it: a queue of exchanges, which one session after another
 * serves. A session that the server is closing finishes its exchanges beside the next. */
#include "worker/http/h1/connection.h"
#include "worker/http/h2/session.h"

typedef struct {
    h1_connection_t h1; /* is all that is used once the server has chosen HTTP/1.1 */
    bool fell_back;
    loop_t *loop;
    loop_task_t task;
    GQueue waiting;
    stream_t *opening;
    http_exchange_t *opener; /* the waiting exchange that is charged with the opening, or NULL */
    h2_session_t *session;
    GSList *closing; /* earlier sessions */
} h2_connection_t;

/* It runs after this turn's scripts, so all their requests share a write. */
static void serve_soon(void *owner)
{
    h2_connection_t *self = owner;
    if (!self->task.next)
        loop_defer(self->loop, &self->task);
}

static http_exchange_t *take_waiting(h2_connection_t *self)
{
    GList *link = g_queue_pop_head_link(&self->waiting);
    http_exchange_t *exchange = link ? link->data : NULL;
    if (exchange)
        exchange->transfer = NULL;
    return exchange;
}

/* Waiting for a server to connect or to read is latency; waiting under its limit on streams is
 * not. Those nearer the head have been booked already. */
static void book_waiting(h2_connection_t *self, usec_t now)
{
    stage_t stage =
        self->session && h2_session_is_at_limit(self->session) ? STAGE_QUEUE : STAGE_WAIT;
    for (GList *link = self->waiting.tail; link; link = link->prev) {
        http_exchange_t *exchange = link->data;
        if (exchange == self->opener || exchange->meter.stage == stage)
            break;
        meter_enter(&exchange->meter, stage, now);
    }
}

static void on_returned(void *owner, http_exchange_t *exchange)
{
    h2_connection_t *self = owner;
    meter_enter_unstamped(&exchange->meter, STAGE_WAIT, self->loop);
    exchange->transfer = &self->waiting;
    g_queue_push_head_link(&self->waiting, &exchange->link);
    serve_soon(self);
}

/* Fails it if not. */
static bool suits_http1(http_exchange_t *exchange)
{
    if (exchange->request.transport == HTTP_NATIVE_2)
        http_exchange_fail(exchange, FAILURE_PROTOCOL, "the server does not offer HTTP/2 over TLS");
    return exchange->request.transport != HTTP_NATIVE_2;
}

static void fall_back(h2_connection_t *self, stream_t *stream)
{
    self->fell_back = true;
    self->h1.connection.room = 1;
    http_exchange_t *first = take_waiting(self);
    h1_connection_adopt(&self->h1, stream, suits_http1(first) ? first : NULL);
    serve_soon(self);
}

static void serve(loop_task_t *task);

static void on_opened(void *owner)
{
    h2_connection_t *self = owner;
    stream_t *stream = g_steal_pointer(&self->opening);
    self->opener = NULL;
    if (self->h1.connection.endpoint.origin->tls &&
        !view_equal(stream_protocol(stream), HTTP_LITERAL("h2"))) {
        fall_back(self, stream);
        return;
    }
    self->session =
        h2_session_new(stream, self->loop, (h2_session_hooks_t){serve_soon, on_returned, self});
    serve(&self->task);
}

static void on_failed_to_open(void *owner, net_failure_t failure)
{
    h2_connection_t *self = owner;
    stream_close(&self->opening);
    self->opener = NULL;
    while (self->waiting.head)
        http_exchange_fail_broken(take_waiting(self), failure);
}

static void dial(h2_connection_t *self)
{
    static const stream_events_t events = {.opened = on_opened, .ended = on_failed_to_open};
    self->opener = g_queue_peek_head(&self->waiting);
    self->opening = stream_open(&(stream_config_t){.endpoint = &self->h1.connection.endpoint,
                                                   .session = &self->h1.tls_session,
                                                   .protocols = HTTP_LITERAL("\x02h2\x08http/1.1"),
                                                   .meter = &self->opener->meter,
                                                   .events = &events,
                                                   .owner = self});
}

static void serve_closing(h2_connection_t *self)
{
    if (self->session && h2_session_is_closing(self->session))
        self->closing = g_slist_prepend(self->closing, g_steal_pointer(&self->session));
    for (GSList **place = &self->closing; *place;) {
        h2_session_t *session = (*place)->data;
        h2_session_flush(session);
        if (h2_session_is_idle(session)) {
            h2_session_destroy(&session);
            *place = g_slist_delete_link(*place, *place);
        } else {
            place = &(*place)->next;
        }
    }
}

static void serve(loop_task_t *task)
{
    h2_connection_t *self = LOOP_OWNER(task, h2_connection_t, task);
    usec_t now = self->waiting.head ? loop_now(self->loop) : 0;
    if (self->session) {
        while (self->waiting.head && h2_session_has_room(self->session))
            h2_session_start(self->session, take_waiting(self), now);
        h2_session_flush(self->session);
    }
    serve_closing(self);
    if (self->fell_back)
        while (self->waiting.head)
            http_exchange_hand_back(take_waiting(self));
    if (self->waiting.head && !self->session && !self->opening)
        dial(self);
    book_waiting(self, now);
}

static void engine_send(http_exchange_t *exchange)
{
    h2_connection_t *self = (h2_connection_t *)exchange->connection;
    if (self->fell_back) {
        if (suits_http1(exchange))
            h1_engine.send(exchange);
        return;
    }
    exchange->transfer = &self->waiting;
    exchange->refusals = 0;
    exchange->link.data = exchange;
    g_queue_push_tail_link(&self->waiting, &exchange->link);
    serve_soon(self);
}

static void stop_waiting(h2_connection_t *self, http_exchange_t *exchange)
{
    g_queue_unlink(&self->waiting, &exchange->link);
    exchange->transfer = NULL;
    if (exchange == self->opener) {
        stream_forget_meter(self->opening);
        self->opener = NULL;
    }
    if (!self->waiting.head)
        stream_close(&self->opening);
}

static void engine_abandon(http_exchange_t *exchange)
{
    h2_connection_t *self = (h2_connection_t *)exchange->connection;
    if (exchange->transfer == &self->waiting)
        stop_waiting(self, exchange);
    else if (exchange->transfer)
        h2_session_cancel(exchange->transfer, exchange);
    else
        h1_engine.abandon(exchange);
}

static void engine_resume(http_exchange_t *exchange)
{
    h2_connection_t *self = (h2_connection_t *)exchange->connection;
    if (exchange->transfer && exchange->transfer != &self->waiting)
        h2_session_resume(exchange->transfer, exchange);
}

static http_connection_t *engine_open(const http_connection_t *connection)
{
    h2_connection_t *self = g_new(h2_connection_t, 1);
    *self = (h2_connection_t){.h1.connection = *connection,
                              .loop = connection->endpoint.route->network->loop,
                              .task.run = serve};
    if (connection->endpoint.route->options->keep_alive)
        self->h1.connection.room = UINT32_MAX;
    return &self->h1.connection;
}

static void free_session(void *session)
{
    h2_session_destroy(&(h2_session_t *){session});
}

static void engine_close(http_connection_t *connection)
{
    h2_connection_t *self = (h2_connection_t *)connection;
    h2_session_destroy(&self->session);
    g_slist_free_full(self->closing, free_session);
    loop_task_cancel(&self->task);
    h1_engine.close(connection);
}

const http_engine_t h2_engine = {engine_open, engine_close, engine_send, engine_abandon,
                                 engine_resume};
