#include "worker/http/exchange.h"

enum { PARTIAL_CONTENT = 206 };

void http_exchange_enter(http_exchange_t *self, http_stage_t stage)
{
    http_meter_t *meter = &self->meter;
    usec_t now = loop_now(self->loop);
    meter->spent[meter->stage] += now - meter->entered_at;
    meter->entered_at = now;
    meter->stage = stage;
}

bool http_exchange_is_repeatable(const http_exchange_t *self)
{
    view_t method = self->request.method;
    return view_equal(method, HTTP_LITERAL("GET")) || view_equal(method, HTTP_LITERAL("HEAD")) ||
           view_equal(method, HTTP_LITERAL("PUT")) || view_equal(method, HTTP_LITERAL("DELETE")) ||
           view_equal(method, HTTP_LITERAL("OPTIONS")) || view_equal(method, HTTP_LITERAL("TRACE"));
}

static void on_addresses(net_lookup_t *lookup, net_addresses_t *addresses)
{
    http_exchange_t *self = LOOP_OWNER(lookup, http_exchange_t, lookup);
    if (addresses->shortage) {
        http_exchange_fail_errno(self, FAILURE_DNS, addresses->shortage);
    } else if (addresses->count == 0) {
        http_exchange_fail(self, FAILURE_DNS, gai_strerror(addresses->error));
    } else {
        self->addresses = g_rc_box_acquire(addresses);
        self->first_address = addresses->turn++ % addresses->count;
        self->addresses_tried = 0;
        http_exchange_enter(self, STAGE_CONNECT);
        self->line->engine->connect(self);
    }
}

void http_exchange_dial(http_exchange_t *self)
{
    const http_connection_t *line = self->line;
    if (!tls_load_identity(line->route->tls, line->identity)) {
        http_exchange_fail(self, FAILURE_GENERATOR, "a client certificate or its key is not valid");
        return;
    }
    g_clear_pointer(&self->addresses, g_rc_box_release);
    http_exchange_enter(self, STAGE_DNS);
    self->lookup.found = on_addresses;
    route_find(line->route, line->origin, &self->lookup);
}

const net_address_t *http_exchange_address(const http_exchange_t *self)
{
    const net_addresses_t *all = self->addresses;
    return &all->items[(self->first_address + self->addresses_tried) % all->count];
}

void http_exchange_redial(http_exchange_t *self, int error)
{
    if (!net_is_shortage(error) && ++self->addresses_tried < self->addresses->count)
        self->line->engine->connect(self);
    else
        http_exchange_fail_errno(self, FAILURE_CONNECT, error);
}

bool http_exchange_add_head(http_exchange_t *self, view_t piece)
{
    self->head_bytes += piece.length;
    if (self->head_bytes > HTTP_MAX_HEAD_BYTES) {
        http_exchange_fail(self, FAILURE_PROTOCOL, "the reply's headers are too long");
        return false;
    }
    http_buffer_add(&self->head, piece);
    return true;
}

/* Quicker than splitting every header of every reply. */
static inline bool has_name(view_t line, const char *name)
{
    size_t length = strlen(name);
    return line.length > length && line.data[length] == ':' &&
           http_text_is((view_t){line.data, length}, name);
}

void http_exchange_accept_head(http_exchange_t *self, int status)
{
    self->status = status;
    http_decoder_destroy(&self->decoder);
    bool decodable = status != PARTIAL_CONTENT; /* a range of a compressed stream is not one */
    for (view_t rest = self->head.view; rest.length;) {
        view_t line = http_text_cut(&rest, '\n');
        if (has_name(line, "set-cookie"))
            self->sets_cookies = true;
        else if (has_name(line, "content-encoding") && decodable && !self->decoder)
            self->decoder = http_decoder_new(http_head_find(line, "content-encoding"));
    }
}

static bool decode(http_exchange_t *self, view_t piece)
{
    GString *body = http_buffer_own(&self->body);
    bool valid = http_decoder_feed(self->decoder, piece, body, self->max_body);
    self->body_cut = body->len > self->max_body;
    self->body.view = http_text_of(g_string_truncate(body, self->max_body));
    if (!valid)
        http_exchange_fail(self, FAILURE_PROTOCOL, "the compressed body is corrupt");
    return valid;
}

bool http_exchange_add_body(http_exchange_t *self, view_t piece)
{
    self->meter.bytes_received += piece.length;
    if (self->body_cut) /* the rest is only counted, which is what defuses a compression bomb */
        return true;
    if (self->decoder)
        return decode(self, piece);
    size_t room = self->max_body - self->body.view.length;
    self->body_cut = piece.length > room;
    http_buffer_add(&self->body, (view_t){piece.data, MIN(piece.length, room)});
    return true;
}

void http_exchange_keep(http_exchange_t *self)
{
    http_buffer_own(&self->head);
    if (self->body.view.length)
        http_buffer_own(&self->body);
}

void http_exchange_succeed(http_exchange_t *self)
{
    if (self->decoder && !self->body_cut && !http_decoder_is_whole(self->decoder))
        http_exchange_fail(self, FAILURE_PROTOCOL, "the compressed body is cut short");
    else
        self->ended(self);
}

static void on_failure_timer(loop_timer_t *timer)
{
    http_exchange_t *self = LOOP_OWNER(timer, http_exchange_t, failure_timer);
    self->ended(self);
}

void http_exchange_fail(http_exchange_t *self, failure_t failure, const char *message)
{
    if (self->failure)
        return;
    self->failure = failure;
    self->message = message;
    http_exchange_enter(self, self->meter.stage);
    self->failure_timer.fire = on_failure_timer;
    loop_timer_start(self->loop, &self->failure_timer, self->meter.entered_at);
}

void http_exchange_fail_errno(http_exchange_t *self, failure_t failure, int error)
{
    http_exchange_fail(self, net_is_shortage(error) ? FAILURE_GENERATOR : failure,
                       g_strerror(error));
}

void http_exchange_stop(http_exchange_t *self)
{
    if (self->line)
        self->line->engine->abandon(self);
    if (self->failure)
        loop_timer_stop(self->loop, &self->failure_timer);
    net_lookup_cancel(&self->lookup);
    g_clear_pointer(&self->addresses, g_rc_box_release);
}

void http_exchange_empty(http_exchange_t *self)
{
    http_buffer_empty(&self->head);
    http_buffer_empty(&self->body);
    http_decoder_destroy(&self->decoder);
    self->status = 0;
    self->head_bytes = 0;
    self->body_cut = self->sets_cookies = false;
    self->failure = FAILURE_NONE;
    self->message = NULL;
}
