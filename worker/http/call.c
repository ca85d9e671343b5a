/* A call, from its request through any redirects to the callback.
 *
 * Sending and calling back are deferred, so a turn of the loop reads every reply, then runs the
 * scripts, then sends. Each kind of code then runs while it is in the processor's caches, which
 * saves about 7%, and no engine is entered from its own callbacks. */
#include "worker/http/session.h"

enum { MAX_SPARE_CALLS = 1024 };

struct http_call {
    loop_task_t task;
    http_context_t *context;
    http_session_t *session;
    http_done_fn *done;
    void *done_context;
    deadline_t deadline;
    usec_t timeout, expires_at;
    int redirects, max_redirects;
    bool expired;
    buffer_t followed; /* as http_reply_t's redirects */
    http_pool_request_t pool_request;
    http_connection_t *own_connections;
    http_exchange_t exchange;
};

void http_call_free(http_call_t *call)
{
    http_builder_free(&call->exchange.request);
    g_free(call);
}

static void recycle(http_call_t *self)
{
    http_exchange_empty(&self->exchange);
    http_builder_empty(&self->exchange.request);
    http_connections_close(&self->own_connections);
    if (self->followed.data)
        buffer_release(&self->followed);
    buffer_release(&self->exchange.outbox.bytes);
    self->exchange.outbox.dropped = 0;
    self->exchange.outbox.has_ended = false;
    if (self->context->spare_calls->len < MAX_SPARE_CALLS)
        g_ptr_array_add(self->context->spare_calls, self);
    else
        http_call_free(self);
}

static void defer(http_call_t *self, void (*run)(loop_task_t *task))
{
    self->task.run = run;
    loop_defer(self->context->loop, &self->task);
}

static void trace_request(http_call_t *self)
{
    http_builder_t *request = &self->exchange.request;
    buffer_t head = {0}, body = {0};
    http_builder_write_head(request, &head);
    for (size_t i = 0; i < request->body_part_count; i++)
        buffer_append(&body, request->body[i]);
    self->context->trace(self->context->trace_context, true, buffer_view(&head),
                         buffer_view(&body));
    buffer_release(&head);
    buffer_release(&body);
}

static void trace_reply(const http_call_t *self)
{
    const http_exchange_t *exchange = &self->exchange;
    buffer_t body = {0};
    http_decode(exchange->encoding, buffer_view(&exchange->body), exchange->max_body, &body);
    self->context->trace(self->context->trace_context, false, buffer_view(&exchange->head),
                         buffer_view(&body));
    buffer_release(&body);
}

static void time_out(http_call_t *self)
{
    static const char *const messages[STAGE_COUNT] = {
        [STAGE_QUEUE] = "timed out waiting for a free connection in the pool",
        [STAGE_DNS] = "timed out looking up the host",
        [STAGE_CONNECT] = "timed out connecting",
        [STAGE_TLS] = "timed out in the TLS handshake",
        [STAGE_SEND] = "timed out sending the request",
        [STAGE_WAIT] = "timed out waiting for the reply",
        [STAGE_TURN] = "timed out waiting for the reply",
        [STAGE_TRANSFER] = "timed out reading the reply",
    };
    http_exchange_t *exchange = &self->exchange;
    const char *message = exchange->meter.stage == STAGE_QUEUE && exchange->connection
                              ? "timed out waiting under the server's limit on HTTP/2 streams"
                              : messages[exchange->meter.stage];
    /* libcurl keeps a request back, without a word, while another connects. */
    if (exchange->meter.stage == STAGE_TURN)
        meter_enter(&exchange->meter, STAGE_WAIT, exchange->meter.entered_at);
    meter_enter(&exchange->meter, STAGE_TURN, loop_now(exchange->loop));
    http_exchange_fail(exchange, FAILURE_TIMEOUT, message);
    http_pool_release(&self->pool_request);
}

static void send_again(http_call_t *self)
{
    http_exchange_empty(&self->exchange);
    if (self->expired)
        time_out(self);
    else
        http_session_send(self->session, &self->pool_request, &self->own_connections);
}

static view_t header_lines(const http_exchange_t *exchange)
{
    view_t head = http_text_trim(buffer_view(&exchange->head));
    http_text_cut(&head, '\n');
    return head;
}

static void set_times(http_reply_t *reply, const meter_t *meter)
{
    memcpy(reply->timings.of, meter->spent, sizeof reply->timings.of);
    reply->started_at = meter->began_at;
    reply->queued = meter->spent[STAGE_QUEUE];
    reply->deferred = meter->spent[STAGE_TURN];
    reply->unread = meter->spent[STAGE_UNREAD];
    reply->latency = meter_latency(meter);
    if (meter->began_at == 0) { /* it never left the queue, and must not pass for a quick one */
        reply->latency = reply->timings.of[TIMING_WAIT] = reply->queued;
        reply->started_at = meter->entered_at - reply->queued;
        reply->queued = 0;
    }
    reply->unsure = MIN(meter->unsure, reply->latency);
}

static http_reply_t make_reply(http_exchange_t *exchange, net_failure_t failure)
{
    view_t head = http_text_trim(buffer_view(&exchange->head));
    view_t status_line = http_text_cut(&head, '\n');
    http_reply_t reply = {
        .status = exchange->status,
        .failure = failure.kind,
        .message = failure.message,
        .head = head,
        .status_line = status_line,
        .redirects = buffer_view(&LOOP_OWNER(exchange, http_call_t, exchange)->followed),
        .trailers = buffer_view(&exchange->trailers),
        .reset_code = exchange->reset_code,
        .body = &exchange->body,
        .encoding = exchange->encoding,
        .max_body = exchange->max_body,
        .body_cut = exchange->body_cut,
        .body_skipped = exchange->interest == BODY_SKIPPED,
        .origin = exchange->request.origin->text,
        .path = http_text_of(exchange->request.path),
        .arrived_at = exchange->arrived_at,
        .resent = exchange->meter.resent,
        .bytes_sent = exchange->meter.bytes_sent,
        .bytes_received = exchange->meter.bytes_received,
    };
    set_times(&reply, &exchange->meter);
    return reply;
}

static void finish(http_call_t *self, net_failure_t failure)
{
    deadlines_remove(&self->context->deadlines, &self->deadline);
    http_reply_t reply = make_reply(&self->exchange, failure);
    self->done(self->done_context, &reply);
    recycle(self);
}

static void store_cookies(const http_call_t *self)
{
    const http_builder_t *request = &self->exchange.request;
    view_t head = header_lines(&self->exchange);
    time_t now = time(NULL);
    for (http_header_t header; http_head_next(&head, &header);)
        if (http_text_is(header.name, "set-cookie"))
            http_jar_store(&self->session->jar, request->origin, http_text_of(request->path),
                           header.value, now);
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

static void take_head(const http_call_t *self)
{
    if (self->context->trace)
        trace_reply(self);
    if (self->exchange.sets_cookies && self->exchange.request.jar)
        store_cookies(self);
}

static void on_opened(http_exchange_t *exchange)
{
    http_call_t *self = LOOP_OWNER(exchange, http_call_t, exchange);
    deadlines_remove(&self->context->deadlines, &self->deadline);
    if (exchange->is_streaming) {
        take_head(self);
        http_reply_t reply = make_reply(exchange, (net_failure_t){FAILURE_NONE, NULL});
        exchange->stream->head(self->done_context, &reply);
    } else {
        exchange->stream->sent(self->done_context);
    }
}

static bool redirect(http_call_t *self, view_t location)
{
    http_exchange_t *exchange = &self->exchange;
    const view_t parts[] = {exchange->request.origin->text, http_text_of(exchange->request.path),
                            HTTP_LITERAL("\n"), http_text_trim(buffer_view(&exchange->head)),
                            HTTP_LITERAL("\n\n")};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        buffer_append(&self->followed, parts[i]);
    return http_builder_redirect(&exchange->request, exchange->status, location,
                                 &self->context->urls);
}

static void take_reply(http_call_t *self)
{
    http_exchange_t *exchange = &self->exchange;
    if (!exchange->is_streaming)
        take_head(self);
    view_t location = find_location(self);
    if (location.length == 0) {
        finish(self, (net_failure_t){FAILURE_NONE, NULL});
    } else if (self->redirects++ == self->max_redirects) {
        finish(self, (net_failure_t){FAILURE_PROTOCOL, "too many redirects"});
    } else if (!redirect(self, location)) {
        finish(self, (net_failure_t){FAILURE_PROTOCOL,
                                     "redirected to something that is not an HTTP URL"});
    } else {
        if (self->context->trace)
            trace_request(self);
        send_again(self);
    }
}

static void go_on(loop_task_t *task)
{
    http_call_t *self = LOOP_OWNER(task, http_call_t, task);
    http_exchange_t *exchange = &self->exchange;
    http_pool_release(&self->pool_request);
    if (exchange->state == EXCHANGE_ANSWERED) {
        take_reply(self);
    } else if (exchange->state == EXCHANGE_UNSENT) {
        send_again(self);
    } else {
        net_failure_t failure = exchange->failure;
        int64_t reset_code = exchange->reset_code;
        http_exchange_empty(exchange);
        exchange->reset_code = reset_code;
        finish(self, failure);
    }
}

static void on_ended(http_exchange_t *exchange)
{
    defer(LOOP_OWNER(exchange, http_call_t, exchange), go_on);
}

static void on_deadline(loop_timer_t *timer)
{
    http_call_t *self = LOOP_OWNER(timer, http_call_t, deadline.timer);
    loop_t *loop = self->context->loop;
    self->expired = true;
    if (self->exchange.state != EXCHANGE_PENDING)
        return;
    usec_t now = loop_now(loop);
    if (!loop_confirms_timeout(loop, self->expires_at, now))
        loop_timer_start(loop, timer, now);
    else
        time_out(self);
}

static void begin(loop_task_t *task)
{
    http_call_t *self = LOOP_OWNER(task, http_call_t, task);
    if (self->context->trace)
        trace_request(self);
    http_session_send(self->session, &self->pool_request, &self->own_connections);
    self->expires_at = self->exchange.meter.entered_at + self->timeout;
    deadlines_add(&self->context->deadlines, &self->deadline, self->expires_at);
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
    self->exchange.opened = on_opened;
    self->exchange.reset_code = -1;
    self->pool_request.exchange = &self->exchange;
    self->deadline.timer.fire = on_deadline;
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
    if (request->transport != HTTP_AS_CLASS &&
        (client->options->proxy || request->auth.scheme > HTTP_AUTH_BASIC)) {
        error_set(error, "WebSocket and gRPC cannot use a proxy, digest or NTLM");
        return NULL;
    }
    http_call_t *self = take_call(client->context);
    http_builder_t *builder = &self->exchange.request;
    if (!http_builder_fill(builder, request, &client->base, &client->context->urls, error)) {
        recycle(self);
        return NULL;
    }
    builder->closes |= !client->options->keep_alive;
    builder->has_proxy = client->options->proxy != NULL;
    builder->jar = request->no_cookies ? NULL : &session->jar;
    if (builder->origin->tls)
        tls_warm_up(client->route->tls);

    self->session = session;
    self->done = done;
    self->done_context = context;
    self->redirects = 0;
    self->max_redirects = request->max_redirects;
    self->timeout = request->timeout;
    self->expired = false;
    self->exchange.stream = request->stream;
    self->exchange.wants_body = client->context->trace ? NULL : request->wants_body;
    self->exchange.context = context;
    self->exchange.body_sent = 0;
    self->exchange.max_body = request->max_body;
    self->exchange.meter =
        (meter_t){.stage = STAGE_TURN, .entered_at = loop_now(self->context->loop)};
    defer(self, begin);
    return self;
}

usec_t http_call_made_at(const http_call_t *call)
{
    return call->exchange.meter.entered_at;
}

static void resume(http_exchange_t *exchange)
{
    if (exchange->connection)
        exchange->connection->engine->resume(exchange);
}

void http_call_write(http_call_t *call, view_t bytes)
{
    buffer_append(&call->exchange.outbox.bytes, bytes);
    resume(&call->exchange);
}

void http_call_end_body(http_call_t *call)
{
    call->exchange.outbox.has_ended = true;
    resume(&call->exchange);
}

size_t http_call_unsent_bytes(const http_call_t *call)
{
    const http_exchange_t *exchange = &call->exchange;
    return exchange->outbox.dropped + exchange->outbox.bytes.length - exchange->body_sent;
}

usec_t http_cancel(http_call_t *call)
{
    http_exchange_t *exchange = &call->exchange;
    meter_enter(&exchange->meter, STAGE_TURN, loop_now(exchange->loop));
    usec_t waited = exchange->state == EXCHANGE_PENDING ? meter_latency(&exchange->meter) : 0;
    http_pool_release(&call->pool_request);
    loop_task_cancel(&call->task);
    deadlines_remove(&call->context->deadlines, &call->deadline);
    recycle(call);
    return waited;
}
