/* A stream of messages, whatever its protocol: its inbox, timeouts, end and statistics. Each
 * protocol keeps its own state after this part. */
#pragma once

#include "common/stats/status.h"
#include "worker/http/client.h"
#include "worker/stats/stream_rows.h"
#include "worker/streams/inbox.h"

typedef struct message_stream message_stream_t;

typedef struct {
    const char *name;  /* in the results */
    int closed_status; /* of one that its script or its user's end closes */

    /* These three are NULL where nothing can be sent, and `finish` where that has no end of its
     * own. `send` is not called while it is congested. */
    void (*send)(message_stream_t *self, view_t bytes, bool is_binary);
    bool (*is_congested)(const message_stream_t *self);
    void (*finish)(message_stream_t *self);

    /* May be NULL. Takes in a little more of what it has put off; false if there is none. */
    bool (*read_on)(message_stream_t *self);

    /* May be NULL. Ends it at total_timeout, where the protocol has a status for that. */
    void (*expire)(message_stream_t *self, const char *message);

    /* The stream has ended: lets go of its connection, and calls message_stream_release, which may
     * be later. Never called from within a connection's own callback. */
    void (*close)(message_stream_t *self);
    void (*clear)(message_stream_t *self); /* drops all that is left, at once */

    /* For one that is opened by a request. */
    const http_stream_events_t *events;
    void (*call_ended)(message_stream_t *self, const http_reply_t *reply);
} stream_protocol_t;

typedef struct {
    size_t inbox, max_message;                                 /* bytes */
    usec_t first_message_timeout, idle_timeout, total_timeout; /* each may be NEVER */
} stream_limits_t;

typedef struct {
    loop_t *loop;
    stream_limits_t limits;
    /* From the loop: it has opened, received, become free to send, ended or been released. */
    void (*changed)(void *owner);
    void *owner;
} stream_setup_t;

typedef enum {
    STREAM_OPENING,
    STREAM_OPEN,
    STREAM_ENDED,    /* its statistics are in, and its inbox can still be read */
    STREAM_CLOSING,  /* its protocol is saying goodbye */
    STREAM_RELEASED, /* it holds no connection */
} stream_state_t;

struct message_stream {
    const stream_protocol_t *protocol;
    stream_setup_t setup;
    stream_row_t *row;     /* the owner sets these two, */
    http_call_t *call;     /* and this is NULL again once the request is over */
    http_reply_t *opening; /* how opening it went, until the owner takes that */
    stream_state_t state;
    int status;   /* how it ended */
    char *reason; /* in the server's or the script's words, or NULL */
    failure_t failure;
    char *error;
    bool has_opened;
    bool has_finished;            /* sending */
    usec_t begun_at, received_at; /* the second is 0 before the first message */
    inbox_t inbox;
    loop_task_t task;
    loop_timer_t timer;
};

/* For the owner. */

void message_stream_destroy(message_stream_t **self);
void message_stream_drop_opening(message_stream_t *self);

/* The http_done_fn of its request, whose context is the stream. */
void message_stream_on_done(void *stream, const http_reply_t *reply);

void message_stream_send(message_stream_t *self, view_t bytes, bool is_binary);

/* Takes in what its protocol has put off, until the inbox is half full. */
void message_stream_catch_up(message_stream_t *self);

/* The first message with a higher serial that has come, or NULL. */
const stream_message_t *message_stream_after(message_stream_t *self, uint64_t serial);

/* Ends it in good order. `status` is 0, or a WebSocket's close code. */
void message_stream_close(message_stream_t *self, int status, view_t reason);

/* Counts it as failed, unless it has been already or never opened. It stays open. */
void message_stream_note_failure(message_stream_t *self, failure_t kind, const char *message);

/* For protocols. All are safe within a connection's callbacks. */

void *message_stream_new(size_t size, const stream_protocol_t *protocol,
                         const stream_setup_t *setup);

/* Keeps a copy of the reply for the owner. */
void message_stream_report_opening(message_stream_t *self, const http_reply_t *reply);
void message_stream_open(message_stream_t *self, usec_t begun_at);

/* Both of the above, or the first and its end, by whether the reply is a failure. */
void message_stream_answer(message_stream_t *self, const http_reply_t *reply, bool opens);

/* False if the stream is over, or has just failed by its limits. */
bool message_stream_receive(message_stream_t *self, const stream_message_t *message);

/* The first end stands. A stream that was never open has no statistics. */
void message_stream_end(message_stream_t *self, int status, usec_t at);
void message_stream_fail(message_stream_t *self, int status, failure_t kind, const char *message);
void message_stream_fail_too_long(message_stream_t *self, int status);

void message_stream_release(message_stream_t *self);
void message_stream_changed(message_stream_t *self);
