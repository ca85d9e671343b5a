/* One request and its reply: what an engine is given, and where it puts what comes back. */
#pragma once

#include "worker/http/engine.h"
#include "worker/http/request_builder.h"

/* For all the heads of a reply together, interim ones included. */
#define HTTP_MAX_HEAD_BYTES ((size_t)256 * 1024)

/* Failures that all engines put in the same words. */
#define HTTP_NO_REPLY "connection closed with no reply"
#define HTTP_CUT_REPLY "connection closed in mid-reply"
#define HTTP_BAD_REPLY "the reply is not valid HTTP"
#define HTTP_STREAM_RESET "the HTTP/2 stream was reset"

typedef enum {
    EXCHANGE_PENDING,
    EXCHANGE_ANSWERED,
    EXCHANGE_FAILED,
    EXCHANGE_UNSENT, /* its connection cannot carry it after all, so it needs another */
} http_exchange_state_t;

struct http_exchange {
    /* Called once, when it stops being pending. It only notes that, so it is safe anywhere. */
    void (*ended)(http_exchange_t *self);
    http_exchange_state_t state;
    loop_t *loop;
    http_connection_t *connection;
    meter_t meter;

    int status;
    http_encoding_t encoding;
    bool body_cut, sets_cookies;
    enum { BODY_NOT_ASKED, BODY_WANTED, BODY_SKIPPED } interest;
    http_wants_body_fn *wants_body;
    void *context;       /* of that, and of `stream` */
    buffer_t head, body; /* the head starts with its status line */
    size_t head_bytes, max_body;
    usec_t arrived_at; /* of the head, and then of the whole */
    net_failure_t failure;

    http_builder_t request;

    /* For a reply that is wanted as it comes; otherwise `stream` is NULL. */
    const http_stream_events_t *stream;
    void (*opened)(http_exchange_t *self); /* at its head, and when an open body's head is sent */
    bool is_streaming;

    /* An open body from offset `dropped` on. It is kept for sending again while that is cheap. */
    struct {
        buffer_t bytes;
        size_t dropped;
        bool has_ended;
    } outbox;

    buffer_t trailers;
    int64_t reset_code;

    /* The engine's. */
    void *transfer;
    size_t body_sent;
    bool reused;     /* its socket had carried a reply before it was sent */
    bool never_left; /* that socket was found dead as it was written */
    uint8_t refusals;
    int32_t stream_id;
    GList link;
};

/* False once it has failed. The first only counts bytes towards the limit. */
bool http_exchange_count_head(http_exchange_t *self, size_t length);
bool http_exchange_add_head(http_exchange_t *self, view_t piece);

/* The head is whole, and is not an interim one. */
http_head_facts_t http_exchange_accept_head(http_exchange_t *self, int status);

/* Whether a 101 was what its request asked for. */
bool http_exchange_is_upgraded(const http_exchange_t *self);

/* Fills `room` with what comes next of the request's body, open or not, and returns the count. */
size_t http_exchange_take_body(http_exchange_t *self, span_t room);
bool http_exchange_has_sent_body(const http_exchange_t *self);

/* Whether a body follows the head that was accepted. */
bool http_exchange_has_body(const http_exchange_t *self);

/* Room at the end of the body, to receive into. Its data is NULL once no more is kept. */
span_t http_exchange_body_room(http_exchange_t *self, size_t least);

/* Bytes that lie at the start of that room are not copied. With `body_cut`, none is looked at. */
void http_exchange_add_body(http_exchange_t *self, view_t piece);

/* The first of these stands. The reply is whole since `arrived_at`. */
void http_exchange_succeed(http_exchange_t *self, usec_t arrived_at, usec_t read_at);
void http_exchange_fail(http_exchange_t *self, failure_t failure, const char *message);
void http_exchange_hand_back(http_exchange_t *self);

/* Fails it for the end of its stream, whose failure may have no message. */
void http_exchange_fail_broken(http_exchange_t *self, net_failure_t failure);

/* Whether it may go again after its connection was lost. The server may have closed an idle one
 * just as it was sent; but the server may also have acted on it. */
bool http_exchange_may_resend(const http_exchange_t *self);

/* Forgets the reply, ready for another request. */
void http_exchange_empty(http_exchange_t *self);
