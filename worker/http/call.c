/* A call, from its request through any redirects to the callback.
 *
 * Sending and calling back are deferred, so a turn of the loop reads every reply, then runs the
 * scripts, then sends. No script's time ends up in another user's latency, and each kind of code
 * runs while it is in the processor's caches, which saves about 7%. */
#include "worker/http/request_builder.h"
#include "worker/http/session.h"

enum { MAX_SPARE_CALLS = 1024 };

struct http_call {
    http_exchange_t exchange;
    http_pool_request_t claim;
    http_builder_t builder;
    deadline_t deadline;
    loop_task_t task;
    http_context_t *context;
    http_session_t *session;
    usec_t started_at, timeout;
    int redirects, max_redirects;
    bool no_cookies;
    http_done_fn *done;
    void *done_context;
};

void http_call_free(http_call_t *call)
{
    http_buffer_free(&call->exchange.head);
    http_buffer_free(&call->exchange.body);
    http_builder_free(&call->builder);
    g_free(call);
}

static void recycle(http_call_t *self)
{
    http_exchange_empty(&self->exchange);
    http_builder_empty(&self->builder);
    if (self->context->spare_calls->len < MAX_SPARE_CALLS)
        g_ptr_array_add(self->context->spare_calls, self);
    else
        http_call_free(self);
}

static void trace(const http_call_t *self, bool sent, view_t head, view_t body)
{
    if (self->context->trace)
        self->context->trace(self->context->trace_context, sent, head, body);
}

static void send_request(http_call_t *self)
{
    http_session_t *session = self->session;
    http_message_t *request = &self->exchange.request;
    http_builder_write(&self->builder, self->no_cookies ? NULL : session->jar,
                       session->client->options->keep_alive, request);
    trace(self, true, request->head, request->body);
    self->exchange.meter.stage = STAGE_WAIT;
    http_session_claim(session, &self->claim, self->builder.origin);
}

static view_t header_lines(const http_exchange_t *exchange)
{
    view_t head = http_text_trim(exchange->head.view);
    http_text_cut(&head, '\n');
    return head;
}

static void call_back(loop_task_t *task)
{
    http_call_t *self = LOOP_OWNER(task, http_call_t, task);
    const http_exchange_t *exchange = &self->exchange;
    const http_meter_t *meter = &exchange->meter;
    usec_t queued = meter->stage == STAGE_QUEUE ? 0 : meter->spent[STAGE_QUEUE];
    http_reply_t reply = {
        .status = exchange->status,
        .failure = exchange->failure,
        .message = exchange->message,
        .head = header_lines(exchange),
        .body = exchange->body.view,
        .body_cut = exchange->body_cut,
        .origin = self->builder.origin->text,
        .path = http_text_of(self->builder.path),
        .started_at = self->started_at + queued,
        .latency = meter->entered_at - self->started_at - queued,
        .queued = queued,
        .timings = {.dns = meter->spent[STAGE_DNS],
                    .connect = meter->spent[STAGE_CONNECT],
                    .tls = meter->spent[STAGE_TLS],
                    .wait = meter->spent[STAGE_WAIT] + meter->spent[STAGE_QUEUE] - queued,
                    .transfer = meter->spent[STAGE_TRANSFER]},
        .bytes_sent = meter->bytes_sent,
        .bytes_received = meter->bytes_received,
    };
    self->done(self->done_context, &reply);
    recycle(self);
}

static void defer(http_call_t *self, void (*run)(loop_task_t *task))
{
    self->task.run = run;
    loop_defer(self->context->loop, &self->task);
}

static void finish(http_call_t *self, failure_t failure, const char *message)
{
    self->exchange.failure = failure;
    self->exchange.message = message;
    http_exchange_keep(&self->exchange);
    deadlines_remove(&self->context->deadlines, &self->deadline);
    defer(self, call_back);
}

static void store_cookies(const http_call_t *self)
{
    view_t head = header_lines(&self->exchange);
    for (http_header_t header; http_head_next(&head, &header);)
        if (http_text_is(header.name, "set-cookie"))
            http_jar_store(&self->session->jar, self->builder.origin,
                           http_text_of(self->builder.path), header.value, time(NULL));
}

/* Empty unless the reply is a redirect to follow. */
static view_t find_location(const http_call_t *self)
{
    int status = self->exchange.status;
    bool moved = (status >= 301 && status <= 303) || status == 307 || status == 308;
    if (!moved || self->max_redirects == 0)
        return (view_t){0};
    return http_head_find(header_lines(&self->exchange), "location");
}

static void take_reply(http_call_t *self)
{
    http_exchange_t *exchange = &self->exchange;
    trace(self, false, exchange->head.view, exchange->body.view);
    if (exchange->sets_cookies && !self->no_cookies)
        store_cookies(self);
    view_t location = find_location(self);
    if (location.length == 0) {
        finish(self, FAILURE_NONE, NULL);
    } else if (self->redirects++ == self->max_redirects) {
        finish(self, FAILURE_PROTOCOL, "too many redirects");
    } else if (!http_builder_redirect(&self->builder, exchange->status, location)) {
        finish(self, FAILURE_PROTOCOL, "redirected to something that is not an HTTP URL");
    } else {
        http_exchange_empty(exchange);
        send_request(self);
    }
}

static void on_ended(http_exchange_t *exchange)
{
    http_call_t *self = LOOP_OWNER(exchange, http_call_t, exchange);
    failure_t failure = exchange->failure;
    const char *message = exchange->message;
    http_pool_release(&self->claim);
    if (failure) {
        http_exchange_empty(exchange);
        finish(self, failure, message);
    } else {
        take_reply(self);
    }
}

static void on_deadline(loop_timer_t *timer)
{
    static const char *const messages[STAGE_COUNT] = {
        [STAGE_QUEUE] = "timed out waiting for a free connection in the pool",
        [STAGE_DNS] = "timed out looking up the host",
        [STAGE_CONNECT] = "timed out connecting",
        [STAGE_TLS] = "timed out in the TLS handshake",
        [STAGE_WAIT] = "timed out waiting for the reply",
        [STAGE_TRANSFER] = "timed out reading the reply",
    };
    http_exchange_t *exchange = &LOOP_OWNER(timer, http_call_t, deadline.timer)->exchange;
    http_exchange_fail(exchange, FAILURE_TIMEOUT, messages[exchange->meter.stage]);
    on_ended(exchange);
}

static void begin(loop_task_t *task)
{
    http_call_t *self = LOOP_OWNER(task, http_call_t, task);
    http_exchange_enter(&self->exchange, STAGE_WAIT);
    deadlines_add(&self->context->deadlines, &self->deadline,
                  self->exchange.meter.entered_at + self->timeout);
    send_request(self);
}

static http_call_t *take_call(http_context_t *context)
{
    GPtrArray *spares = context->spare_calls;
    if (spares->len)
        return g_ptr_array_steal_index_fast(spares, spares->len - 1);
    http_call_t *self = g_new0(http_call_t, 1);
    self->context = context;
    self->exchange.loop = context->loop;
    self->exchange.ended = on_ended;
    self->claim.exchange = &self->exchange;
    self->deadline.timer.fire = on_deadline;
    http_exchange_empty(&self->exchange);
    return self;
}

http_call_t *http_send(http_session_t *session, const http_request_t *request, http_done_fn *done,
                       void *context, GError **error)
{
    const http_client_t *client = session->client;
    if (request->auth.scheme > HTTP_AUTH_BASIC && client->context->choice == ENGINE_NATIVE) {
        error_set(error, "the native engine cannot use digest or NTLM: leave out --engine native");
        return NULL;
    }
    http_call_t *self = take_call(client->context);
    if (!http_builder_fill(&self->builder, request, &client->base, error)) {
        recycle(self);
        return NULL;
    }
    if (self->builder.origin->tls)
        tls_warm_up(client->route->tls);
    self->session = session;
    self->done = done;
    self->done_context = context;
    self->no_cookies = request->no_cookies;
    self->redirects = 0;
    self->max_redirects = request->max_redirects;
    self->timeout = request->timeout;
    self->exchange.max_body = request->max_body;
    self->started_at = loop_now(self->context->loop);
    self->exchange.meter = (http_meter_t){.stage = STAGE_QUEUE, .entered_at = self->started_at};
    defer(self, begin);
    return self;
}

void http_cancel(http_call_t *call)
{
    loop_task_cancel(&call->task);
    http_pool_release(&call->claim);
    deadlines_remove(&call->context->deadlines, &call->deadline);
    recycle(call);
}
