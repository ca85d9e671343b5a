/* Bytes to and from a server, over TCP or TLS, with the time at which each piece reached this
 * machine. A socket is watched once, for edges, so a request and its reply cost one write and one
 * read. */
#pragma once

#include "worker/net/buffer.h"
#include "worker/net/dial.h"

typedef struct stream stream_t;

typedef struct {
    view_t bytes;      /* valid only during the call, unless they are in the owner's own room */
    usec_t arrived_at; /* of the last byte of the read that they came in */
    usec_t read_at;
    size_t read_bytes; /* the size of that read */
} stream_piece_t;

/* All come from the loop, never from within a call on the stream except stream_poll. The owner may
 * send or close in any of them. */
typedef struct {
    void (*opened)(void *owner);
    /* Where the next bytes should go. With no data, only the most that it wants at a time. */
    span_t (*room)(void *owner);
    void (*received)(void *owner, const stream_piece_t *piece);
    /* All that was sent has gone to the kernel, after some had to wait. */
    void (*writable)(void *owner);
    /* Nothing more will come, and the owner must close it. An orderly end is FAILURE_NONE, and a
     * broken one FAILURE_RESET, both with no message. */
    void (*ended)(void *owner, net_failure_t failure);
    /* Whether the owner will only count whatever comes next, so that `received` may be given
     * anything in its place. It may be NULL. */
    bool (*skips)(void *owner);
} stream_events_t;

typedef struct {
    const endpoint_t *endpoint; /* must last until it is open */
    SSL_SESSION **session; /* NULL, or passes from each stream to the next; the owner frees it */
    view_t protocols;      /* offered by ALPN */
    meter_t *meter;        /* is booked the stages of opening */
    const stream_events_t *events;
    void *owner;
} stream_config_t;

stream_t *stream_open(const stream_config_t *config);

/* What was sent but has not gone to the kernel is dropped. */
void stream_close(stream_t **self);

/* For when those parts of its configuration go away before it does. */
void stream_forget_meter(stream_t *self);
void stream_forget_session(stream_t *self);
void stream_hand_over(stream_t *self, const stream_events_t *events, void *owner);

/* What ALPN agreed on; empty if nothing. */
view_t stream_protocol(const stream_t *self);

/* Takes all of the bytes, and copies those that must wait. A failure shows in reading, since the
 * server may have answered before it hung up. False if none of the bytes can have left. */
bool stream_send(stream_t *self, view_t bytes);

/* Takes as many as can go at once, which may be none, and returns their count. */
size_t stream_send_some(stream_t *self, view_t bytes);

/* While it is set, a short segment waits to be filled by the bytes that follow at once. It must be
 * cleared before the last of them. */
void stream_set_more(stream_t *self, bool has_more);

/* Sends the end of the data once all before it has gone. Reading goes on. */
void stream_end_sending(stream_t *self);

/* Whether bytes are waiting for `writable`, or can never be sent. */
bool stream_is_congested(const stream_t *self);

/* Reads now whatever has come, without waiting for the loop to say so. */
void stream_poll(stream_t *self);
