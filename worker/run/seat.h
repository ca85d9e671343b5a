/* A place for one user, lent to this worker by the master. Private to this folder. */
#pragma once

#include "common/base/invariant.h"
#include "worker/script/runtime.h"

typedef struct {
    struct spawner *spawner;
    user_t *user; /* NULL while the seat is vacant */
    uint32_t number, user_id, class_index;
    bool stopping; /* its user has been told to stop, or will be once it has served `due` */
    bool unseated; /* the master wants it back */
    bool spent;    /* nobody is to take it again */
    int64_t iterations;
    usec_t due; /* of the arrival that its user has yet to begin; or NEVER */
    ticket_waiter_t waiter;
    GQueue *queue; /* the one that `link` is in, or NULL */
    GList link;
} seat_t;

static inline void seat_check_invariants(const seat_t *self)
{
    /* These are all about its user, and a vacant seat that is wanted back is released at once. */
    INVARIANT(self->user || !(self->stopping || self->unseated));
    INVARIANT(self->user || (self->due == NEVER && !self->waiter.link.data));
    INVARIANT(self->user || !self->spent || !self->queue);
}

static inline void seat_leave_queue(seat_t *self)
{
    if (self->queue)
        g_queue_unlink(self->queue, &self->link);
    self->queue = NULL;
}

static inline void seat_join_queue(seat_t *self, GQueue *queue)
{
    seat_leave_queue(self);
    self->link.data = self;
    self->queue = queue;
    g_queue_push_tail_link(queue, &self->link);
}

/* The first seat, taken out of the queue; or NULL. */
static inline seat_t *seat_pop(GQueue *queue)
{
    seat_t *self = g_queue_peek_head(queue);
    if (self)
        seat_leave_queue(self);
    return self;
}
