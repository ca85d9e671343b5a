/* One request and its reply: what an engine is given, and where it puts what comes back. */
#pragma once

#include "worker/http/buffer.h"
#include "worker/http/decoder.h"
#include "worker/http/engine.h"

/* For all the heads of a reply together, interim ones included. */
#define HTTP_MAX_HEAD_BYTES ((size_t)256 * 1024)

/* Failures that both engines put in the same words. */
#define HTTP_NO_REPLY "connection closed with no reply"
#define HTTP_CUT_REPLY "connection closed in mid-reply"
#define HTTP_BAD_REPLY "the reply is not valid HTTP"

typedef enum {
    STAGE_WAIT,
    STAGE_QUEUE,
    STAGE_DNS,
    STAGE_CONNECT,
    STAGE_TLS,
    STAGE_TRANSFER,
    STAGE_COUNT,
} http_stage_t;

typedef struct {
    view_t method, path;
    view_t head, body; /* a short body lies straight after the head */
    http_auth_t auth;  /* digest or NTLM, which the engine has to negotiate */
    bool closes;       /* it asks for the connection to be closed */
} http_message_t;

/* What adds up over the exchanges of a call. */
typedef struct {
    http_stage_t stage;
    usec_t entered_at;
    usec_t spent[STAGE_COUNT];
    uint64_t bytes_sent, bytes_received;
} http_meter_t;

struct http_exchange {
    /* Never called from within an engine's `send`. It may free the line. */
    void (*ended)(http_exchange_t *self);
    loop_t *loop;
    http_message_t request;
    size_t max_body;
    http_meter_t meter;

    http_connection_t *line;
    void *transfer; /* the engine's */
    net_lookup_t lookup;
    net_addresses_t *addresses;
    uint32_t first_address, addresses_tried;

    int status;
    http_buffer_t head, body; /* the head starts with its status line */
    size_t head_bytes;
    http_decoder_t *decoder;
    bool body_cut, sets_cookies;

    failure_t failure;
    const char *message;
    loop_timer_t failure_timer;
};

/* Books the time since the last call to the stage that it leaves. */
void http_exchange_enter(http_exchange_t *self, http_stage_t stage);

/* Whether sending the request twice does no more than sending it once. */
bool http_exchange_is_repeatable(const http_exchange_t *self);

/* Finds the line's addresses, and goes on to the engine's `connect`. */
void http_exchange_dial(http_exchange_t *self);

/* The address for the engine's `connect` to use. */
const net_address_t *http_exchange_address(const http_exchange_t *self);

/* Connecting failed with that errno value. Goes on to `connect` with the next address, or fails. */
void http_exchange_redial(http_exchange_t *self, int error);

/* These borrow their bytes until http_exchange_keep or the end. False once it has failed. */
bool http_exchange_add_head(http_exchange_t *self, view_t piece);
bool http_exchange_add_body(http_exchange_t *self, view_t piece);
void http_exchange_keep(http_exchange_t *self);

/* The head is whole, and is not an interim one. */
void http_exchange_accept_head(http_exchange_t *self, int status);

/* The reply is whole. Calls `ended`, so the engine must have let go, and touch nothing after. */
void http_exchange_succeed(http_exchange_t *self);

/* Calls `ended` on the loop's next turn. The first failure stands; the message must last. */
void http_exchange_fail(http_exchange_t *self, failure_t failure, const char *message);

/* The same for an errno value, which may show the failure to be the generator's. */
void http_exchange_fail_errno(http_exchange_t *self, failure_t failure, int error);

/* Stops all work on it. The reply stays. */
void http_exchange_stop(http_exchange_t *self);

/* Forgets the reply, ready for another request. */
void http_exchange_empty(http_exchange_t *self);
