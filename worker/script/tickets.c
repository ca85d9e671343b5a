#include "worker/script/tickets.h"

#include "common/base/invariant.h"
#include "common/base/ranges.h"

enum { MIN_BATCH = 2, MAX_BATCH = 1 << 16 };

/* The batch grows or shrinks until it lasts between these. */
#define SHORT_LIVED (500 * MILLISECOND)
#define LONG_LIVED (2 * SECOND)

struct tickets {
    loop_t *loop;
    int64_t pool;
    message_sink_t master;
    ranges_t stock;
    GQueue waiters;
    int64_t batch;
    usec_t asked_at;
    bool asking;
    bool rationed; /* the pool is nearly empty, so keep no stock */
    bool exhausted;
};

tickets_t *tickets_new(loop_t *loop, int64_t pool, message_sink_t master)
{
    tickets_t *self = g_new(tickets_t, 1);
    *self = (tickets_t){.loop = loop, .pool = pool, .master = master, .batch = MIN_BATCH};
    return self;
}

tickets_t *tickets_new_local(int64_t count)
{
    tickets_t *self = g_new0(tickets_t, 1);
    ranges_add(&self->stock, 0, count);
    self->exhausted = true;
    return self;
}

void tickets_destroy(tickets_t **self)
{
    if (!*self)
        return;
    ranges_clear(&(*self)->stock);
    g_clear_pointer(self, g_free);
}

static int64_t next_batch(tickets_t *self)
{
    usec_t now = loop_now(self->loop);
    if (now - self->asked_at < SHORT_LIVED)
        self->batch = MIN(self->batch * 2, MAX_BATCH);
    else if (now - self->asked_at > LONG_LIVED)
        self->batch = MAX(self->batch / 2, MIN_BATCH);
    self->asked_at = now;
    return self->batch;
}

void tickets_refill(tickets_t *self)
{
    bool low = self->rationed ? self->waiters.length > 0 : self->stock.total <= self->batch / 2;
    if (!low || self->asking || self->exhausted)
        return;
    message_t *request = message_new(MESSAGE_LEASE_REQUEST);
    request->lease_request.pool = self->pool;
    request->lease_request.count = self->waiters.length + (self->rationed ? 0 : next_batch(self));
    self->asking = true;
    message_send(self->master, request);
}

/* Whether those who wait will be served: now, or when the master answers. */
static bool waiters_are_covered(const tickets_t *self)
{
    return !self->waiters.head || self->asking || self->stock.total > 0 || self->exhausted;
}

int64_t tickets_take(tickets_t *self, ticket_waiter_t *waiter)
{
    INVARIANT(!waiter->link.data);
    int64_t ticket = self->exhausted ? TICKET_NONE_LEFT : TICKET_PENDING;
    if (self->stock.total > 0) {
        ticket = ranges_take(&self->stock, 1).first;
    } else if (!self->exhausted) {
        waiter->link.data = waiter;
        g_queue_push_tail_link(&self->waiters, &waiter->link);
    }
    tickets_refill(self);
    INVARIANT(waiters_are_covered(self));
    return ticket;
}

bool tickets_are_used_up(const tickets_t *self)
{
    return self->exhausted && self->stock.total == 0;
}

void tickets_cancel(tickets_t *self, ticket_waiter_t *waiter)
{
    if (waiter->link.data)
        g_queue_unlink(&self->waiters, &waiter->link);
    waiter->link.data = NULL;
}

static void hand_back(tickets_t *self, bool recalled)
{
    message_t *message = message_new(MESSAGE_LEASE_RETURN);
    message->lease_return.pool = self->pool;
    message->lease_return.recalled = recalled;
    message->lease_return.withdraws = !recalled && self->asking;
    while (self->stock.total > 0) {
        range_t range = ranges_take(&self->stock, self->stock.total);
        g_array_append_val(message->lease_return.ranges, range);
    }
    message_send(self->master, message);
}

void tickets_receive(tickets_t *self, const message_lease_t *lease)
{
    int64_t before = self->stock.total;
    ranges_add_all(&self->stock, lease->ranges);
    /* Grants shrink with the pool. Asking on until a whole batch is in would drain it early. */
    if (lease->ranges->len > 0)
        self->batch = CLAMP(self->stock.total - before, MIN_BATCH, self->batch);
    self->rationed = lease->recall;
    self->exhausted |= lease->exhausted;
    while (self->waiters.head && (self->stock.total > 0 || self->exhausted)) {
        ticket_waiter_t *waiter = self->waiters.head->data;
        tickets_cancel(self, waiter);
        bool stocked = self->stock.total > 0;
        waiter->served(waiter, stocked ? ranges_take(&self->stock, 1).first : TICKET_NONE_LEFT);
    }
    if (lease->recall)
        hand_back(self, true);
    if (lease->ranges->len > 0)
        self->asking = false;
    tickets_refill(self);
    INVARIANT(!self->waiters.head || (self->asking && !self->exhausted));
    INVARIANT(self->batch >= MIN_BATCH && self->batch <= MAX_BATCH);
}

void tickets_surrender(tickets_t *self)
{
    if (self->stock.total > 0 || self->asking)
        hand_back(self, false);
}
