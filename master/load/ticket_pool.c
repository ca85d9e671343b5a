#include "master/load/ticket_pool.h"

#include "common/base/invariant.h"

/* Rationing ends when this many tickets for each member have come back. */
enum { PLENTY = 4 };

typedef struct {
    int64_t wanted, leased;
    range_t latest; /* the answer to its last request, once there is one */
    int recalls_owed;
} account_t;

struct ticket_pool {
    const members_t *members;
    int64_t number;
    ranges_t free;
    int64_t issued;      /* every ticket is below this */
    int64_t written_off; /* leased by members that are gone */
    GArray *accounts;    /* by member */
    GQueue asking;       /* of member_t */
    int64_t recalls_owed;
    bool rationed, exhausted;
};

ticket_pool_t *ticket_pool_new(const members_t *members, int64_t number, int64_t tickets)
{
    ticket_pool_t *self = g_new(ticket_pool_t, 1);
    *self = (ticket_pool_t){.members = members,
                            .number = number,
                            .issued = tickets,
                            .accounts = g_array_new(FALSE, TRUE, sizeof(account_t))};
    ranges_add(&self->free, 0, tickets);
    return self;
}

void ticket_pool_destroy(ticket_pool_t **self)
{
    if (!*self)
        return;
    ranges_clear(&(*self)->free);
    g_array_unref((*self)->accounts);
    g_queue_clear(&(*self)->asking);
    g_clear_pointer(self, g_free);
}

static account_t *account_of(ticket_pool_t *self, const member_t *member)
{
    if (member->number >= self->accounts->len)
        g_array_set_size(self->accounts, member->number + 1);
    return &g_array_index(self->accounts, account_t, member->number);
}

static void check_invariants(const ticket_pool_t *self)
{
    if (!invariants_are_checked)
        return;
    int64_t leased = 0, recalls_owed = 0, asking = 0;
    for (guint i = 0; i < self->accounts->len; i++) {
        const account_t *account = &g_array_index(self->accounts, account_t, i);
        leased += account->leased;
        recalls_owed += account->recalls_owed;
        asking += account->wanted > 0;
    }
    INVARIANT(self->free.total + leased + self->written_off == self->issued);
    INVARIANT(recalls_owed == self->recalls_owed);
    INVARIANT(asking == self->asking.length);
    /* Nobody waits while there is a ticket to give. */
    INVARIANT(asking == 0 || self->free.total == 0 || self->exhausted);
}

static void lease(ticket_pool_t *self, const member_t *member, range_t range)
{
    INVARIANT(range.count == 0 || !self->exhausted);
    message_t *order = message_new(MESSAGE_LEASE);
    order->lease.pool = self->number;
    order->lease.exhausted = self->exhausted;
    order->lease.recall = self->rationed && !self->exhausted;
    g_array_append_vals(order->lease.ranges, &range, range.count > 0);
    account_of(self, member)->leased += range.count;
    account_of(self, member)->recalls_owed += order->lease.recall;
    self->recalls_owed += order->lease.recall;
    members_send(self->members, member, order);
}

static void tell_active_members(ticket_pool_t *self)
{
    for (guint i = 0; i < members_total(self->members); i++) {
        const member_t *member = members_at(self->members, i);
        if (member_is_active(member) && (self->exhausted || account_of(self, member)->leased > 0))
            lease(self, member, (range_t){0});
    }
}

static void serve(ticket_pool_t *self)
{
    if (self->free.total >= PLENTY * (int64_t)members_total(self->members))
        self->rationed = false;
    while (self->asking.head && self->free.total > 0 && !self->exhausted) {
        const member_t *member = g_queue_pop_head(&self->asking);
        /* Batches shrink with the pool, so that little is left to recall at the end. */
        int64_t fair = self->free.total / (2 * (int64_t)members_total(self->members)) + 1;
        account_t *account = account_of(self, member);
        account->latest = ranges_take(&self->free, MIN(account->wanted, fair));
        account->wanted = 0;
        lease(self, member, account->latest);
    }
    if (self->free.total > 0 || self->exhausted)
        return;
    if (!self->rationed) {
        self->rationed = true;
        tell_active_members(self);
    }
    if (self->recalls_owed == 0) {
        self->exhausted = true;
        tell_active_members(self);
    }
}

void ticket_pool_request(ticket_pool_t *self, const member_t *member, int64_t count)
{
    account_of(self, member)->latest = (range_t){0};
    if (self->exhausted) {
        lease(self, member, (range_t){0});
        return;
    }
    if (account_of(self, member)->wanted == 0)
        g_queue_push_tail(&self->asking, (void *)member);
    account_of(self, member)->wanted = MAX(count, 1);
    serve(self);
    check_invariants(self);
}

static void withdraw_request(ticket_pool_t *self, const member_t *member)
{
    account_t *account = account_of(self, member);
    ranges_add(&self->free, account->latest.first, account->latest.count);
    account->leased -= account->latest.count;
    account->latest = (range_t){0};
    account->wanted = 0;
    g_queue_remove(&self->asking, member);
}

bool ticket_pool_take_back(ticket_pool_t *self, const member_t *member,
                           const message_lease_return_t *returned)
{
    const GArray *ranges = returned->ranges;
    account_t *account = account_of(self, member);
    int64_t count = 0;
    for (guint i = 0; i < ranges->len; i++) {
        range_t range = g_array_index(ranges, range_t, i);
        count += range.count;
        if (count > account->leased || range.first + range.count > self->issued)
            return false;
    }
    account->leased -= count;
    ranges_add_all(&self->free, ranges);
    if (returned->withdraws)
        withdraw_request(self, member);
    if (returned->recalled && account->recalls_owed > 0) {
        account->recalls_owed--;
        self->recalls_owed--;
    }
    serve(self);
    check_invariants(self);
    return true;
}

void ticket_pool_write_off(ticket_pool_t *self, const member_t *member, int64_t used)
{
    account_t *account = account_of(self, member);
    if (account->leased > used && !self->exhausted) {
        ranges_add(&self->free, self->issued, account->leased - used);
        self->issued += account->leased - used;
    }
    self->recalls_owed -= account->recalls_owed;
    self->written_off += account->leased;
    *account = (account_t){0};
    g_queue_remove(&self->asking, member);
    serve(self);
    check_invariants(self);
}

bool ticket_pool_is_exhausted(const ticket_pool_t *self)
{
    return self->exhausted;
}
