#include "master/load/group_level.h"

#include <math.h>

#include "common/base/invariant.h"

#define CONTROL_INTERVAL (250 * MILLISECOND)
/* Curves are cut back to this much history, which is enough for seconds that settle late. */
#define HISTORY MINUTE

/* Changes take effect in order, and a little later than a start, as they race with the old plan. */
static usec_t next_change(group_t *self, usec_t now)
{
    self->changed_at =
        MAX(self->changed_at, now + group_lead(self->context, 0) + 100 * MILLISECOND);
    g_hash_table_remove_all(self->has_curves);
    return self->changed_at;
}

static void send_hatch(group_t *self, const member_t *member, message_hatch_t hatch)
{
    message_t *order = message_new(MESSAGE_HATCH);
    order->hatch = hatch;
    curve_append(&order->hatch.users, &self->users, 0);
    curve_append(&order->hatch.rate, &self->rate, 0);
    members_send(&self->context->members, member, order);
}

/* Each member gets arrivals in proportion to its seats: a cycle has one arrival for each seat, and
 * the members with the larger share take the first lanes, which come round once more in it. */
void group_send_curves(group_t *self)
{
    INVARIANT(!self->stopping);
    INVARIANT(self->changed_at >= self->starts_at);
    const members_t *members = &self->context->members;
    g_autofree int64_t *shares = seats_shares(self->seats, self->plan->open ? self->target : 0);
    message_hatch_t hatch = {
        .group = self->index, .from = self->changed_at, .ends_at = self->ends_at};
    for (guint i = 0; i < members_total(members); i++) {
        hatch.lanes += shares[i] > 0;
        hatch.cycle += shares[i];
    }
    int64_t from_first = 0, from_last = hatch.lanes - 1;
    for (guint i = 0; i < members_total(members); i++) {
        member_t *member = members_at(members, i);
        hatch.lane = -1;
        if (shares[i] > 0)
            hatch.lane = shares[i] * hatch.lanes >= hatch.cycle ? from_first++ : from_last--;
        if (member_is_active(member) && g_hash_table_add(self->has_curves, member))
            send_hatch(self, member, hatch);
    }
}

static void head_for(group_t *self, usec_t at, int64_t users, double spawn_rate)
{
    self->target = MIN(users, seats_extend(self->seats, users));
    self->shortfall.users = MAX(self->shortfall.users, self->target);
    self->spawn_rate = self->move_rate = spawn_rate;
    self->members_changed |= self->was_split_again;
    double distance = fabs((double)self->target - curve_level(&self->users, at));
    double span = fmin(distance / spawn_rate * SECOND, 10000.0 * HOUR);
    curve_retarget(&self->users, at - HISTORY, at, (double)self->target, llround(span));
}

static void head_within(group_t *self, usec_t at, int64_t users, double seconds)
{
    double distance = fabs((double)users - curve_level(&self->users, at));
    head_for(self, at, users, distance > 0 ? distance / seconds : self->spawn_rate);
    /* A small change has a slow pace, which says nothing of how fast all users may start. */
    self->move_rate = fmax(self->move_rate, (double)users / seconds);
}

void group_leave_stages(group_t *self, usec_t at)
{
    staged_time_t *time = &self->context->staged[self->index];
    time->until = MIN(time->until, at);
}

static void resize(group_t *self, const settings_t *changes, int64_t users, usec_t at)
{
    bool has_rate = changes->spawn_rate != SETTING_UNSET;
    self->keeps_pace = has_rate || (self->keeps_pace && changes->ramp_up == SETTING_UNSET);
    if (self->keeps_pace) {
        head_for(self, at, users, has_rate ? changes->spawn_rate : self->spawn_rate);
        return;
    }
    head_within(self, at, users,
                changes->ramp_up == SETTING_UNSET ? 1 : clock_seconds(changes->ramp_up));
}

void group_change(group_t *self, const settings_t *changes, usec_t now)
{
    usec_t at = next_change(self, now);
    int64_t users = changes->users == SETTING_UNSET ? self->target : changes->users;
    if (changes->rate != SETTING_UNSET) {
        self->staged = false;
        curve_retarget(&self->rate, -1, at, changes->rate, MAX(changes->ramp_up, 0));
    }
    if (self->plan->open) {
        head_for(self, at, users, INFINITY);
    } else if (changes->users != SETTING_UNSET || !(self->staged || self->steered)) {
        self->staged = self->steered = false;
        resize(self, changes, users, at);
    }
    if (!self->staged)
        group_leave_stages(self, at);
    group_send_curves(self);
}

static void move_end(group_t *self, usec_t now)
{
    self->ends_at = MIN(self->own_end, self->cutoff);
    next_change(self, now);
    group_send_curves(self);
}

void group_drop_duration(group_t *self)
{
    const curve_t *stages = &self->plan->curve;
    self->own_end = self->staged ? self->starts_at + stages->points[stages->count - 1].at : NEVER;
}

void group_cut_off_at(group_t *self, usec_t cutoff, usec_t now)
{
    self->cutoff = cutoff;
    if (!self->stopping)
        move_end(self, now);
}

/* How many seats it takes to hold that many users. */
static int64_t seats_for(const group_t *self, int64_t users)
{
    int64_t seats = users;
    while (seats - seats_retired(self->seats, seats) < users)
        seats = users + seats_retired(self->seats, seats);
    return MIN(seats, PLAN_MAX_USERS);
}

static void apply_order(group_t *self, const controller_order_t *order, usec_t at)
{
    int64_t users = order->replaces_ended ? seats_for(self, order->users) : order->users;
    if (self->plan->open) {
        self->changed_at = at;
        curve_retarget(&self->rate, -1, at, order->rate, order->over);
        head_for(self, at, users, INFINITY);
    } else if (order->spawn_rate == 0) {
        head_within(self, at, users, clock_seconds(order->over));
    } else if (users != self->target || order->spawn_rate != self->spawn_rate) {
        head_for(self, at, users, order->spawn_rate);
    } else {
        return;
    }
    g_hash_table_remove_all(self->has_curves);
    group_send_curves(self);
}

/* It is asked a little ahead, so that what it wants for a moment happens at that moment. */
static bool follow_controller(group_t *self, usec_t now, GError **error)
{
    if (!self->steered || now + CONTROL_INTERVAL < self->next_control_at)
        return true;
    usec_t at = MAX(self->next_control_at, MAX(now, self->changed_at));
    self->next_control_at = at + CONTROL_INTERVAL;
    controller_order_t order;
    self->steered = self->controller.ask(self->controller.context, self->plan, self->starts_at, at,
                                         &order, error);
    if (!self->steered)
        return false;
    if (order.kind == ORDER_END) {
        self->steered = false;
        self->own_end = MIN(at, self->ends_at);
        move_end(self, now);
    } else if (order.kind == ORDER_MOVE) {
        apply_order(self, &order, at);
    }
    return true;
}

bool group_level_is_final(const group_t *self, usec_t now)
{
    return now >= self->starts_at && curve_next_seat_change(&self->users, now) == NEVER;
}

static void split_again(group_t *self, usec_t now)
{
    INVARIANT(!self->stopping);
    int64_t level = curve_seats(&self->users, now);
    /* Once workers have come and gone, only a new split keeps the shares even after a shrink. */
    self->was_split_again = true;
    self->shrinking = level > self->target;
    self->members_changed = false;
    if (!self->plan->open)
        group_send_curves(self);
    seats_rebalance(self->seats, level, self->staged ? level : self->target);
    if (self->plan->open) {
        next_change(self, now);
        group_send_curves(self);
    }
}

bool group_follow_level(group_t *self, usec_t now, GError **error)
{
    bool followed = follow_controller(self, now, error);
    if (self->members_changed || (self->shrinking && group_level_is_final(self, now)))
        split_again(self, now);
    seats_move(self->seats, self->move_rate, now);
    seats_flush(self->seats);
    return followed;
}
