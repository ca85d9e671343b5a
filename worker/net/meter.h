/* Where a request's time and bytes go. Its latency is the sum of the stages that are timings; the
 * other stages are spent inside Throng. */
#pragma once

#include <glib.h>

#include "common/stats/sample.h"
#include "worker/loop/loop.h"

typedef enum {
    STAGE_DNS = TIMING_DNS,
    STAGE_CONNECT = TIMING_CONNECT,
    STAGE_TLS = TIMING_TLS,
    STAGE_SEND = TIMING_SEND,
    STAGE_WAIT = TIMING_WAIT,
    STAGE_TRANSFER = TIMING_TRANSFER,
    STAGE_QUEUE = TIMING_COUNT, /* for a pooled connection, or under a limit on streams */
    STAGE_TURN,                 /* for the loop to come to sending it */
    STAGE_UNREAD,               /* bytes have reached this machine, and wait for the loop */
    STAGE_COUNT,
} stage_t;

typedef struct {
    stage_t stage;
    uint32_t resent;
    usec_t entered_at;
    usec_t began_at; /* of the first stage that is a timing; 0 before it */
    usec_t spent[STAGE_COUNT];
    usec_t unsure; /* how much of the timings may have been the loop's own delay */
    usec_t doubted_until;
    uint64_t bytes_sent, bytes_received;
} meter_t;

/* Books the time up to `at` to the stage that it leaves. Time never runs backwards. */
static inline void meter_enter(meter_t *self, stage_t stage, usec_t at)
{
    if (at > self->entered_at) {
        self->spent[self->stage] += at - self->entered_at;
        self->entered_at = at;
    }
    self->stage = stage;
    if (stage < STAGE_QUEUE && self->began_at == 0)
        self->began_at = self->entered_at;
}

/* Enters the stage on bytes that arrived earlier than they were read. */
static inline void meter_enter_read(meter_t *self, stage_t stage, usec_t arrived_at, usec_t read_at)
{
    meter_enter(self, STAGE_UNREAD, arrived_at);
    meter_enter(self, stage, read_at);
}

/* Notes that the loop's own delay may have added that span to the timings. */
static inline void meter_doubt_between(meter_t *self, usec_t from, usec_t until)
{
    from = MAX(from, MAX(self->entered_at, self->doubted_until));
    if (self->stage < STAGE_QUEUE && until > from) {
        self->unsure += until - from;
        self->doubted_until = until;
    }
}

/* Enters the stage now, on an event that has no timestamp. */
static inline void meter_enter_unstamped(meter_t *self, stage_t stage, const loop_t *loop)
{
    usec_t now = loop_now(loop);
    meter_doubt_between(self, loop_unseen_since(loop), now);
    meter_enter(self, stage, now);
}

static inline usec_t meter_latency(const meter_t *self)
{
    usec_t sum = 0;
    for (size_t i = 0; i < TIMING_COUNT; i++)
        sum += self->spent[i];
    return sum;
}
