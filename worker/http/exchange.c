#include "worker/http/exchange.h"

#include "common/base/redact/redact.h"

enum {
    SWITCHING_PROTOCOLS = 101,
    OK = 200,
    MULTIPLE_CHOICES = 300,
    NO_CONTENT = 204,
    PARTIAL_CONTENT = 206,
    NOT_MODIFIED = 304
};

/* Compressing can make a body a little longer, and max_body is about its decoded length. */
enum { COMPRESSION_SLACK = 4096, COMPRESSION_SLACK_SHARE = 64 };

enum { MAX_RESENT_OUTBOX = 256 << 10 };

/* Keeping a shorter body costs less than asking. The start of a skipped one is for an example. */
enum { LONG_BODY = 8 << 10, KEPT_START = 512 + REDACT_MARGIN };

bool http_exchange_count_head(http_exchange_t *self, size_t length)
{
    self->head_bytes += length;
    if (self->head_bytes <= HTTP_MAX_HEAD_BYTES)
        return true;
    http_exchange_fail(self, FAILURE_PROTOCOL, "the reply's headers are too long");
    return false;
}

bool http_exchange_add_head(http_exchange_t *self, view_t piece)
{
    if (!http_exchange_count_head(self, piece.length))
        return false;
    buffer_append(&self->head, piece);
    return true;
}

static void ask_if_wanted(http_exchange_t *self, uint64_t length)
{
    if (length <= LONG_BODY || self->interest != BODY_NOT_ASKED)
        return;
    bool wanted = !self->wants_body || self->wants_body(self->context, self->encoding);
    self->interest = wanted ? BODY_WANTED : BODY_SKIPPED;
}

static size_t body_limit(const http_exchange_t *self)
{
    if (self->interest == BODY_SKIPPED)
        return MAX(self->body.length, MIN(KEPT_START, self->max_body));
    if (self->encoding == HTTP_IDENTITY)
        return self->max_body;
    return self->max_body + self->max_body / COMPRESSION_SLACK_SHARE + COMPRESSION_SLACK;
}

bool http_exchange_is_upgraded(const http_exchange_t *self)
{
    return self->status == SWITCHING_PROTOCOLS && self->stream && self->stream->upgraded;
}

static size_t take_from_outbox(http_exchange_t *self, span_t room)
{
    buffer_t *bytes = &self->outbox.bytes;
    size_t taken = self->body_sent - self->outbox.dropped;
    size_t count = MIN(room.length, bytes->length - taken);
    if (count == 0)
        return 0;
    memcpy(room.data, bytes->data + taken, count);
    if (taken + count < bytes->length)
        return count;
    if (self->head_bytes > 0 || self->outbox.dropped + bytes->length > MAX_RESENT_OUTBOX) {
        self->outbox.dropped += bytes->length;
        buffer_release(bytes);
    }
    self->stream->writable(self->context);
    return count;
}

size_t http_exchange_take_body(http_exchange_t *self, span_t room)
{
    size_t count = self->request.body_is_open
                       ? take_from_outbox(self, room)
                       : http_builder_copy_body(&self->request, self->body_sent, room);
    self->body_sent += count;
    return count;
}

bool http_exchange_has_sent_body(const http_exchange_t *self)
{
    if (!self->request.body_is_open)
        return self->body_sent == self->request.body_length;
    return self->outbox.has_ended &&
           self->body_sent == self->outbox.dropped + self->outbox.bytes.length;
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
    self->arrived_at = self->meter.entered_at;
    self->sets_cookies = facts.sets_cookies;
    /* A range of a compressed stream is not one. */
    bool decodable = facts.encoding.data && status != PARTIAL_CONTENT;
    self->encoding = decodable ? http_encoding_named(facts.encoding) : HTTP_IDENTITY;
    self->is_streaming = self->stream && (http_exchange_is_upgraded(self) ||
                                          (status >= OK && status < MULTIPLE_CHOICES));
    if (self->is_streaming) {
        self->opened(self);
        return facts;
    }
    if (facts.length <= 0 || facts.chunked || !http_exchange_has_body(self))
        return facts;
    ask_if_wanted(self, (uint64_t)facts.length);
    /* With a byte to spare, the read that completes the body also shows that nothing follows. */
    buffer_reserve(&self->body, MIN((size_t)facts.length, body_limit(self)) + 1);
    return facts;
}

span_t http_exchange_body_room(http_exchange_t *self, size_t least)
{
    if (self->body_cut || self->is_streaming)
        return (span_t){NULL, SIZE_MAX};
    buffer_grow(&self->body, least);
    return buffer_room(&self->body);
}

/* What is past the limit is only counted. */
void http_exchange_add_body(http_exchange_t *self, view_t piece)
{
    buffer_t *body = &self->body;
    self->meter.bytes_received += piece.length;
    if (self->is_streaming) {
        self->stream->data(self->context, piece, self->meter.entered_at);
        return;
    }
    ask_if_wanted(self, body->length + piece.length);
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
    self->arrived_at = arrived_at;
    meter_enter_read(&self->meter, STAGE_TURN, arrived_at, read_at);
    end(self, EXCHANGE_ANSWERED);
}

void http_exchange_fail(http_exchange_t *self, failure_t failure, const char *message)
{
    if (self->state != EXCHANGE_PENDING)
        return;
    self->failure = (net_failure_t){failure, message};
    meter_enter_unstamped(&self->meter, STAGE_TURN, self->loop);
    self->arrived_at = self->meter.entered_at;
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
    buffer_release(&self->trailers);
    self->reset_code = -1;
    self->is_streaming = false;
    self->state = EXCHANGE_PENDING;
    self->status = 0;
    self->head_bytes = 0;
    self->interest = BODY_NOT_ASKED;
    self->encoding = HTTP_IDENTITY;
    self->body_cut = self->sets_cookies = self->never_left = false;
    self->failure = (net_failure_t){0};
}
