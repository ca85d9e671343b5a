#include "master/load/seats.h"

#include "common/base/invariant.h"
#include "master/load/split.h"

typedef struct {
    uint32_t holder, user_id;
    uint32_t iterations;
    bool recalled; /* its holder has been asked for it */
    bool queued;
} seat_entry_t;

struct seats {
    const plan_group_t *group;
    uint32_t group_index;
    const members_t *members;
    ranges_t *ids;
    class_mix_t *mix;

    size_t count, retired, recalled;
    seat_entry_t *entries;
    uint32_t *owners, *classes;   /* as split_t has them; a retired seat has no class */
    GQueue moves;                 /* the numbers of running seats that are to change hands */
    GHashTable *grants, *recalls; /* member -> the order being gathered */
    bool moving;
    double next_move_at;
};

seats_t *seats_new(const plan_t *plan, uint32_t group, const members_t *members, ranges_t *ids)
{
    seats_t *self = g_new(seats_t, 1);
    *self = (seats_t){.group = &plan->groups[group],
                      .group_index = group,
                      .members = members,
                      .ids = ids,
                      .mix = plan_group_mix(plan, &plan->groups[group]),
                      .grants = g_hash_table_new_full(NULL, NULL, NULL, message_free),
                      .recalls = g_hash_table_new_full(NULL, NULL, NULL, message_free)};
    return self;
}

static void check_invariants(const seats_t *self)
{
    if (!invariants_are_checked)
        return;
    size_t retired = 0, recalled = 0, queued = 0;
    for (size_t number = 0; number < self->count; number++) {
        const seat_entry_t *seat = &self->entries[number];
        INVARIANT(seat->holder == SPLIT_NOBODY ? !seat->recalled
                                               : seat->holder < members_total(self->members));
        retired += self->classes[number] == SPLIT_NOBODY;
        recalled += seat->recalled;
        queued += seat->queued;
    }
    INVARIANT(retired == self->retired);
    INVARIANT(recalled == self->recalled);
    INVARIANT(queued == self->moves.length);
}

static void return_ids(seats_t *self)
{
    for (size_t first = 0, end = 1; first < self->count; first = end++) {
        while (end < self->count &&
               self->entries[end].user_id == self->entries[end - 1].user_id + 1)
            end++;
        ranges_add(self->ids, self->entries[first].user_id, (int64_t)(end - first));
    }
}

void seats_destroy(seats_t **self)
{
    seats_t *seats = *self;
    if (!seats)
        return;
    check_invariants(seats);
    return_ids(seats);
    class_mix_destroy(&seats->mix);
    g_free(seats->entries);
    g_free(seats->owners);
    g_free(seats->classes);
    g_queue_clear(&seats->moves);
    g_hash_table_unref(seats->grants);
    g_hash_table_unref(seats->recalls);
    g_clear_pointer(self, g_free);
}

static gboolean send_order(void *member, void *order, void *context)
{
    const seats_t *self = context;
    members_send(self->members, members_at(self->members, GPOINTER_TO_UINT(member)), order);
    return TRUE;
}

/* Every tick of every group comes here, and GLib walks the slots even of an empty table. */
static void send_orders(seats_t *self, GHashTable *orders)
{
    if (g_hash_table_size(orders) > 0)
        g_hash_table_foreach_steal(orders, send_order, self);
}

void seats_flush(seats_t *self)
{
    /* A seat may be granted and recalled in one go, but is granted again only after a release. */
    send_orders(self, self->grants);
    send_orders(self, self->recalls);
}

static bool is_working(const seats_t *self, uint32_t member)
{
    return member != SPLIT_NOBODY && members_at(self->members, member)->state == MEMBER_WORKING;
}

static void gather(seats_t *self, message_type_t type, uint32_t member, const void *row)
{
    INVARIANT(is_working(self, member));
    GHashTable *orders = type == MESSAGE_SEAT ? self->grants : self->recalls;
    message_t *order = g_hash_table_lookup(orders, GUINT_TO_POINTER(member));
    if (!order) {
        order = message_new(type);
        order->seat.group = self->group_index;
        g_hash_table_insert(orders, GUINT_TO_POINTER(member), order);
    }
    g_array_append_vals(order->seat.seats, row, 1);
    if (order->seat.seats->len >= MESSAGE_MAX_ROWS)
        seats_flush(self);
}

/* A member that is leaving releases its seats unasked. */
static bool needs_step(const seats_t *self, size_t number)
{
    const seat_entry_t *seat = &self->entries[number];
    return self->classes[number] != SPLIT_NOBODY && is_working(self, self->owners[number]) &&
           seat->holder != self->owners[number] && !seat->recalled &&
           (seat->holder == SPLIT_NOBODY || is_working(self, seat->holder));
}

/* Brings the seat one step nearer to its owner, if it can. */
static bool step(seats_t *self, size_t number)
{
    seat_entry_t *seat = &self->entries[number];
    if (!needs_step(self, number))
        return false;
    if (seat->holder == SPLIT_NOBODY) {
        seat->holder = self->owners[number];
        message_seat_row_t row = {(int64_t)number, seat->user_id,
                                  self->group->classes[self->classes[number]], seat->iterations};
        gather(self, MESSAGE_SEAT, seat->holder, &row);
    } else {
        seat->recalled = true;
        self->recalled++;
        gather(self, MESSAGE_UNSEAT, seat->holder, &(int64_t){(int64_t)number});
    }
    return true;
}

static void queue_move(seats_t *self, size_t number)
{
    if (self->entries[number].queued || !needs_step(self, number))
        return;
    self->entries[number].queued = true;
    g_queue_push_tail(&self->moves, GSIZE_TO_POINTER(number));
}

static bool *working_members(const seats_t *self)
{
    bool *working = g_new(bool, members_total(self->members));
    for (guint member = 0; member < members_total(self->members); member++)
        working[member] = is_working(self, member);
    return working;
}

static split_t split_over(const seats_t *self, const bool *working)
{
    return (split_t){self->owners, self->classes,
                     self->count,  self->group->class_count,
                     working,      members_total(self->members)};
}

int64_t seats_extend(seats_t *self, int64_t count)
{
    size_t first = self->count;
    if (count <= (int64_t)first)
        return (int64_t)first;
    self->entries = g_renew(seat_entry_t, self->entries, count);
    self->owners = g_renew(uint32_t, self->owners, count);
    self->classes = g_renew(uint32_t, self->classes, count);
    for (uint32_t class;
         (int64_t)self->count < count && (class = class_mix_next(self->mix)) != CLASS_MIX_END;) {
        uint32_t user_id = (uint32_t)ranges_take(self->ids, 1).first;
        self->entries[self->count] = (seat_entry_t){.holder = SPLIT_NOBODY, .user_id = user_id};
        self->owners[self->count] = SPLIT_NOBODY;
        self->classes[self->count++] = class;
    }
    if (members_count(self->members, MEMBER_WORKING) > 0) {
        g_autofree bool *working = working_members(self);
        split_t split = split_over(self, working);
        split_deal(&split, first);
    }
    for (size_t number = first; number < self->count; number++)
        step(self, number);
    check_invariants(self);
    return (int64_t)self->count;
}

/* Returns whether the seat had been recalled. */
static bool take_back(seats_t *self, seat_entry_t *seat)
{
    INVARIANT(seat->holder != SPLIT_NOBODY);
    bool recalled = seat->recalled;
    self->recalled -= recalled;
    seat->recalled = false;
    seat->holder = SPLIT_NOBODY;
    return recalled;
}

static void reclaim_from_the_gone(seats_t *self)
{
    for (size_t number = 0; number < self->count; number++) {
        seat_entry_t *seat = &self->entries[number];
        if (seat->holder != SPLIT_NOBODY &&
            members_at(self->members, seat->holder)->state == MEMBER_GONE)
            take_back(self, seat);
    }
}

void seats_rebalance(seats_t *self, int64_t running, int64_t target)
{
    reclaim_from_the_gone(self);
    if (members_count(self->members, MEMBER_WORKING) == 0)
        return;
    g_autofree bool *working = working_members(self);
    split_t split = split_over(self, working);
    split_rebalance(&split, (size_t)running, MIN((size_t)target, self->count));
    for (size_t number = 0; number < self->count; number++) {
        if ((int64_t)number >= running)
            step(self, number);
        else if ((int64_t)number < target)
            queue_move(self, number);
    }
    check_invariants(self);
}

void seats_move(seats_t *self, double rate, usec_t now)
{
    if (!self->moves.head)
        return;
    if (!self->moving)
        self->next_move_at = MAX(self->next_move_at, (double)now);
    while (self->moves.head && self->next_move_at <= (double)now) {
        size_t number = GPOINTER_TO_SIZE(g_queue_pop_head(&self->moves));
        self->entries[number].queued = false;
        if (step(self, number))
            self->next_move_at += SECOND / rate;
    }
    self->moving = self->moves.head != NULL;
}

bool seats_is_settled(const seats_t *self)
{
    return !self->moves.head && self->recalled == 0;
}

bool seats_holds(const seats_t *self, uint32_t member, int64_t number)
{
    return (size_t)number < self->count && self->entries[number].holder == member;
}

bool seats_retire(seats_t *self, uint32_t member, int64_t number)
{
    if (!seats_holds(self, member, number))
        return false;
    self->retired += self->classes[number] != SPLIT_NOBODY;
    self->classes[number] = SPLIT_NOBODY;
    return true;
}

bool seats_release(seats_t *self, uint32_t member, int64_t number, int64_t iterations)
{
    if (!seats_holds(self, member, number))
        return false;
    self->entries[number].iterations = (uint32_t)MIN(iterations, UINT32_MAX);
    /* A recall has waited its turn already. */
    if (take_back(self, &self->entries[number]))
        step(self, (size_t)number);
    else
        queue_move(self, (size_t)number);
    return true;
}

int64_t seats_retired(const seats_t *self, int64_t count)
{
    size_t retired = self->retired;
    for (size_t number = (size_t)count; retired > 0 && number < self->count; number++)
        retired -= self->classes[number] == SPLIT_NOBODY;
    return (int64_t)retired;
}

int64_t *seats_shares(const seats_t *self, int64_t count)
{
    int64_t *shares = g_new0(int64_t, members_total(self->members));
    for (size_t number = 0; number < MIN((size_t)count, self->count); number++) {
        if (self->classes[number] != SPLIT_NOBODY && is_working(self, self->owners[number]))
            shares[self->owners[number]]++;
    }
    return shares;
}
