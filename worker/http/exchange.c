#include "worker/http/exchange.h"

enum { OK = 200, NO_CONTENT = 204, PARTIAL_CONTENT = 206, NOT_MODIFIED = 304 };

/* Compressing can make a body a little longer, and max_body is about its decoded length. */
enum { COMPRESSION_SLACK = 4096, COMPRESSION_SLACK_SHARE = 64 };

bool http_exchange_add_head(http_exchange_t *self, view_t piece)
{
    self->head_bytes += piece.length;
    if (self->head_bytes > HTTP_MAX_HEAD_BYTES) {
        http_exchange_fail(self, FAILURE_PROTOCOL, "the reply's headers are too long");
        return false;
    }
    buffer_append(&self->head, piece);
    return true;
}

static size_t body_limit(const http_exchange_t *self)
{
    if (self->encoding == HTTP_IDENTITY)
        return self->max_body;
    return self->max_body + self->max_body / COMPRESSION_SLACK_SHARE + COMPRESSION_SLACK;
}

bool http_exchange_has_body(const http_exchange_t *self)
{
    return self->status >= OK && self->status != NO_CONTENT && self->status != NOT_MODIFIED &&
           !view_equal(self->request.method, HTTP_LITERAL("HEAD"));
}

http_head_facts_t http_exchange_accept_head(http_exchange_t *self, int status)
{
    http_head_facts_t facts = http_head_scan(buffer_view(&self->head));
    self->status = status;
    self->sets_cookies = facts.sets_cookies;
    /* A range of a compressed stream is not one. */
    bool decodable = facts.encoding.data && status != PARTIAL_CONTENT;
    self->encoding = decodable ? http_encoding_named(facts.encoding) : HTTP_IDENTITY;
    /* With a byte to spare, the read that completes the body also shows that nothing follows. */
    if (facts.length > 0 && !facts.chunked && http_exchange_has_body(self))
        buffer_reserve(&self->body, MIN((size_t)facts.length, body_limit(self)) + 1);
    return facts;
}

span_t http_exchange_body_room(http_exchange_t *self, size_t least)
{
    if (self->body_cut)
        return (span_t){NULL, SIZE_MAX};
    buffer_grow(&self->body, least);
    return buffer_room(&self->body);
}

/* What is past the limit is only counted. */
void http_exchange_add_body(http_exchange_t *self, view_t piece)
{
    buffer_t *body = &self->body;
    self->meter.bytes_received += piece.length;
    size_t kept = MIN(piece.length, body_limit(self) - body->length);
    self->body_cut |= kept < piece.length;
    if (kept == 0)
        return;
    buffer_grow(body, kept);
    if (piece.data != body->data + body->length)
        memmove(body->data + body->length, piece.data, kept);
    body->length += kept;
}

static void end(http_exchange_t *self, http_exchange_state_t state)
{
    self->state = state;
    self->ended(self);
}

void http_exchange_succeed(http_exchange_t *self, usec_t arrived_at, usec_t read_at)
{
    if (self->state != EXCHANGE_PENDING)
        return;
    meter_enter_read(&self->meter, STAGE_TURN, arrived_at, read_at);
    end(self, EXCHANGE_ANSWERED);
}

void http_exchange_fail(http_exchange_t *self, failure_t failure, const char *message)
{
    if (self->state != EXCHANGE_PENDING)
        return;
    self->failure = (net_failure_t){failure, message};
    meter_enter_unstamped(&self->meter, STAGE_TURN, self->loop);
    end(self, EXCHANGE_FAILED);
}

void http_exchange_hand_back(http_exchange_t *self)
{
    if (self->state == EXCHANGE_PENDING)
        end(self, EXCHANGE_UNSENT);
}

void http_exchange_fail_broken(http_exchange_t *self, net_failure_t failure)
{
    if (failure.message)
        http_exchange_fail(self, failure.kind, failure.message);
    else
        http_exchange_fail(self, FAILURE_RESET, self->head_bytes ? HTTP_CUT_REPLY : HTTP_NO_REPLY);
}

bool http_exchange_may_resend(const http_exchange_t *self)
{
    return self->reused && self->head_bytes == 0 &&
           (self->never_left || http_builder_is_repeatable(&self->request));
}

void http_exchange_empty(http_exchange_t *self)
{
    buffer_release(&self->head);
    buffer_release(&self->body);
    self->state = EXCHANGE_PENDING;
    self->status = 0;
    self->head_bytes = 0;
    self->encoding = HTTP_IDENTITY;
    self->body_cut = self->sets_cookies = self->never_left = false;
    self->failure = (net_failure_t){0};
}
