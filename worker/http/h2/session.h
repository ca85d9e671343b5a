/* HTTP/2 on one stream, by nghttp2: many exchanges at once. */
#pragma once

#include "worker/http/exchange.h"
#include "worker/net/stream.h"

typedef struct h2_session h2_session_t;

/* Neither may call the session. */
typedef struct {
    /* It may have room, have something to write or be over: have h2_session_flush called soon. */
    void (*changed)(void *owner);
    /* It has let go of an exchange that may be sent again, and must be. */
    void (*returned)(void *owner, http_exchange_t *exchange);
    void *owner;
} h2_session_hooks_t;

/* Takes over an open stream. */
h2_session_t *h2_session_new(stream_t *stream, loop_t *loop, h2_session_hooks_t hooks);

/* It must have no exchanges left. */
void h2_session_destroy(h2_session_t **self);

/* Whether it can start another exchange now; and whether it ever will. */
bool h2_session_has_room(const h2_session_t *self);
bool h2_session_is_closing(const h2_session_t *self);

/* Whether it has as many exchanges as the server has said that it allows. */
bool h2_session_is_at_limit(const h2_session_t *self);
bool h2_session_is_idle(const h2_session_t *self);

/* Nothing is written until the flush, so that many requests share one write. */
void h2_session_start(h2_session_t *self, http_exchange_t *exchange, usec_t now);
void h2_session_flush(h2_session_t *self);

/* There is more of its open body. */
void h2_session_resume(h2_session_t *self, const http_exchange_t *exchange);

/* Resets the exchange's stream. Its `transfer` is the session that has it. */
void h2_session_cancel(h2_session_t *self, http_exchange_t *exchange);
