/* The bodies of replies that scripts hold. A long one stays in the pooled buffer that it was
 * received into, until Lua collects its reply; a compressed one is decoded when it is first needed.
 */
#pragma once

#include "worker/script/users/state.h"

typedef struct bodies bodies_t;

typedef struct {
    view_t bytes;
    buffer_t buffer;          /* holds the bytes, unless its data is NULL */
    http_encoding_t encoding; /* of the bytes as they are now */
    bool cut;                 /* it is longer than `limit` */
    size_t limit;
} body_t;

/* It lives in the Lua state, so replies may use it until that is closed. */
bodies_t *bodies_new(runtime_t *runtime);
void bodies_stop(bodies_t *self);

/* Whether the reply's body is better taken over than copied. */
static inline bool body_needs_buffer(const http_reply_t *reply)
{
    enum { MAX_COPIED_BYTES = 1024 };
    return reply->body->length > MAX_COPIED_BYTES ||
           (reply->body->length > 0 && reply->encoding != HTTP_IDENTITY);
}

/* Takes over the buffer. This and the next may run Lua's collector. */
void body_hold(bodies_t *bodies, body_t *self, buffer_t *buffer);

/* Returns why it failed, after which the body is empty; or NULL. */
const char *body_decode(bodies_t *bodies, body_t *self);
void body_release(bodies_t *bodies, body_t *self);

/* Counts other memory that a Lua value keeps alive. Adding may run the collector. */
void bodies_count(bodies_t *self, int64_t bytes);

/* The start of the decoded body, for an example. It lasts until the next call. */
view_t body_start(bodies_t *bodies, const body_t *self, size_t length);

/* Whether the next compressed body of that row is to be decoded even if no script reads it. */
bool bodies_want_verified(bodies_t *self, const recorder_row_t *row);

/* Whether more than the start is needed of the body that `thread` is waiting for. */
bool bodies_want_whole(bodies_t *self, lua_State *thread, const recorder_row_t *row,
                       http_encoding_t encoding);
void bodies_note_read(bodies_t *self, const recorder_row_t *row);
void bodies_note_corrupt(bodies_t *self, const recorder_row_t *row);
