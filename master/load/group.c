#include "master/load/group.h"

#include "common/base/invariant.h"
#include "common/base/units.h"
#include "master/load/group_level.h"

/* Beyond its deadline a user still runs on_stop, and a stuck script takes time to be caught. */
#define STRAGGLER_MARGIN (15 * SECOND)

usec_t group_lead(const run_context_t *context, int64_t users)
{
    return 50 * MILLISECOND + (usec_t)members_total(&context->members) * MILLISECOND / 4 +
           users / 4;
}

static usec_t timeout_of(const run_context_t *context, const plan_group_t *plan)
{
    const settings_t *settings = context->settings;
    usec_t timeout =
        plan->phase == PHASE_SETUP ? settings->setup_timeout : settings->teardown_timeout;
    return plan->phase == PHASE_MAIN || plan->duration != NEVER || timeout == 0 ? NEVER : timeout;
}

/* How long after its delay the plan has a group start its last user or iteration. */
static usec_t planned_length(const plan_group_t *plan)
{
    if (plan->open)
        return curve_time_of_area(&plan->curve, (double)plan->iterations);
    return plan->curve.count > 0 ? plan->curve.points[plan->curve.count - 1].at : 0;
}

group_t *group_start(run_context_t *context, uint32_t index, usec_t at, usec_t cutoff)
{
    const plan_group_t *plan = &context->plan->groups[index];
    usec_t starts_at = at + plan->delay;
    group_t *self = g_new(group_t, 1);
    *self = (group_t){
        .context = context,
        .index = index,
        .plan = plan,
        .seats = seats_new(context->plan, index, &context->members, &context->user_ids),
        .spawn_rate = plan->spawn_rate,
        .move_rate = plan->spawn_rate,
        .keeps_pace = plan->keeps_pace,
        .staged = plan->staged,
        .steered = plan->shape != PLAN_NO_FUNCTION || plan->searched,
        .controller = plan->searched ? context->search : controller_of_shapes(context->scenario),
        .starts_at = starts_at,
        .own_end = starts_at + plan->duration,
        .ends_at = MIN(starts_at + plan->duration, cutoff),
        .cutoff = cutoff,
        .overdue_at = MIN(starts_at + planned_length(plan) + timeout_of(context, plan), NEVER),
        .changed_at = starts_at,
        .next_control_at = starts_at,
        .out_of_work_at = NEVER,
        .has_curves = g_hash_table_new(NULL, NULL)};
    int64_t users = self->steered && !plan->open ? 0 : plan->users;
    curve_t *load = plan->open ? &self->rate : &self->users;
    if (self->steered)
        curve_add(load, starts_at, 0);
    else
        curve_append(load, &plan->curve, starts_at);
    if (plan->open)
        curve_add(&self->users, starts_at, (double)users);
    context->staged[index].from = starts_at;
    /* Users can start as their seats arrive, while lanes are known only once seats are dealt. */
    if (!plan->open)
        group_send_curves(self);
    self->target = self->shortfall.users = seats_extend(self->seats, users);
    seats_flush(self->seats);
    group_send_curves(self);
    return self;
}

void group_destroy(group_t **self)
{
    if (!*self)
        return;
    seats_destroy(&(*self)->seats);
    curve_clear(&(*self)->users);
    curve_clear(&(*self)->rate);
    g_hash_table_unref((*self)->has_curves);
    group_stop_destroy(&(*self)->stopping);
    shortfall_meter_clear(&(*self)->shortfall);
    g_clear_pointer(self, g_free);
}

static bool has_begun_every_iteration(const group_t *self)
{
    const ticket_pool_t *iterations = self->context->pools[POOL_OF_GROUP(self->index)];
    return iterations && ticket_pool_is_exhausted(iterations);
}

static bool is_out_of_work(const group_t *self, usec_t now)
{
    if (has_begun_every_iteration(self))
        return true;
    return !self->steered && self->target > 0 && now >= self->starts_at &&
           user_counts_of_group(self->context->user_counts, self->index) == 0 &&
           seats_retired(self->seats, self->target) == self->target;
}

void group_end(group_t *self, usec_t now, usec_t deadline)
{
    self->overdue_at = NEVER;
    if (self->stopping) {
        group_stop_hasten(self->stopping, MAX(deadline, 0));
        return;
    }
    self->stopped_at = self->ends_at = MIN(now, self->ends_at);
    group_leave_stages(self, self->ends_at);
    self->stopping = group_stop_new(&self->context->members, self->index, MAX(deadline, 0));
}

static void end_for_want_of_work(group_t *self, usec_t now)
{
    self->out_of_work_at = now;
    group_leave_stages(self, now);
    self->planned_end = self->ends_at;
    self->stopping = group_stop_new(&self->context->members, self->index, NEVER);
}

static bool cut_off_overdue(group_t *self, usec_t now, GError **error)
{
    const char *phase = plan_phase_names[self->plan->phase];
    group_end(self, now, now);
    return error_set(error, "%s: %s group \"%s\" did not finish within %s; see --%s-timeout",
                     self->plan->where, phase, self->plan->name,
                     units_duration(timeout_of(self->context, self->plan)).text, phase);
}

void group_end_if_due(group_t *self, usec_t now)
{
    INVARIANT(self->seats != NULL);
    INVARIANT(self->stopping || self->ends_at == MIN(self->own_end, self->cutoff));
    if (now >= self->ends_at)
        group_end(self, now, self->ends_at + self->context->settings->stop_timeout);
    else if (!self->stopping && is_out_of_work(self, now))
        end_for_want_of_work(self, now);
}

bool group_tick(group_t *self, usec_t now, GError **error)
{
    if (now >= self->overdue_at)
        return cut_off_overdue(self, now, error);
    group_end_if_due(self, now);
    return self->stopping || group_follow_level(self, now, error);
}

void group_members_changed(group_t *self, const member_t *member)
{
    /* Moving a user can cut its iteration off, which setup and teardown risk only after a loss. */
    self->members_changed |=
        self->plan->phase == PHASE_MAIN || member->state != MEMBER_WORKING || self->was_split_again;
    if (member->state == MEMBER_GONE)
        group_member_stopped(self, member);
}

bool group_seat_event(group_t *self, const member_t *member, const message_user_row_t *event)
{
    if (event->kind == USER_EVENT_FAILED) {
        bool held = seats_holds(self->seats, member->number, event->seat);
        if (held)
            shortfall_meter_lose(&self->shortfall, self->plan, event->seat, event->value,
                                 event->at);
        return held;
    }
    if (event->kind == USER_EVENT_RETIRED)
        return seats_retire(self->seats, member->number, event->seat);
    return event->kind == USER_EVENT_RELEASED &&
           seats_release(self->seats, member->number, event->seat, event->value);
}

bool group_member_stopped(group_t *self, const member_t *member)
{
    return self->stopping && group_stop_ack(self->stopping, member);
}

void group_note_user_end(group_t *self, usec_t at)
{
    self->last_user_end = MAX(self->last_user_end, at);
}

static const curve_t *load_curve(const group_t *self)
{
    return self->plan->open ? &self->rate : &self->users;
}

void group_count_shortfall(group_t *self, usec_t measured_from, usec_t from, usec_t until)
{
    const members_t *members = &self->context->members;
    until = MIN(until, MIN(self->ends_at, self->out_of_work_at));
    shortfall_meter_count(&self->shortfall, self->plan, load_curve(self), measured_from, from,
                          until);
    int64_t iterations = 0;
    int64_t most = self->plan->iterations > 0 ? self->plan->iterations : INT32_MAX;
    for (guint i = 0;
         (self->plan->iterations > 0 || self->plan->loops > 0) && i < members_total(members); i++)
        iterations += MIN(members_at(members, i)->iterations[self->index], most);
    shortfall_t *shortfall = &self->context->shortfalls[self->index];
    shortfall_meter_read(&self->shortfall, self->plan, iterations, shortfall);
    bool gave_out = self->out_of_work_at != NEVER && !has_begun_every_iteration(self);
    shortfall->planned_until = gave_out ? self->planned_end : self->ends_at;
}

void group_vacate(group_t *self, usec_t now)
{
    INVARIANT(group_is_over(self));
    if (self->out_of_work_at != NEVER) {
        /* The master learns of it a little late, which in a short run is a large share. */
        self->out_of_work_at = MIN(self->out_of_work_at, self->last_user_end);
        if (!has_begun_every_iteration(self))
            shortfall_meter_count_rest(&self->shortfall, self->plan, load_curve(self),
                                       self->out_of_work_at, self->planned_end);
    }
    self->ends_at = MIN(self->ends_at, now);
    seats_destroy(&self->seats);
}

bool group_has_begun(const group_t *self, usec_t now)
{
    return now >= self->starts_at;
}

bool group_is_stopping(const group_t *self)
{
    return self->stopping != NULL;
}

bool group_is_over(const group_t *self)
{
    return self->stopping && group_stop_is_complete(self->stopping);
}

bool group_is_steady(const group_t *self, usec_t now)
{
    if (self->stopping)
        return true;
    if (self->members_changed || !seats_is_settled(self->seats))
        return false;
    if (self->plan->open || self->staged || self->steered)
        return true;
    return group_level_is_final(self, now) &&
           user_counts_of_group(self->context->user_counts, self->index) ==
               self->target - seats_retired(self->seats, self->target);
}

member_t *group_straggler(const group_t *self, usec_t now)
{
    usec_t allowance = self->context->settings->stop_timeout + STRAGGLER_MARGIN;
    return self->stopping ? group_stop_overdue(self->stopping, now - allowance) : NULL;
}

usec_t group_stopped_at(const group_t *self)
{
    return self->stopped_at;
}

double group_spawn_rate(const group_t *self)
{
    return self->spawn_rate;
}

int64_t group_planned_users(const group_t *self)
{
    return self->plan->open ? 0 : self->target;
}

double group_intended(const group_t *self, usec_t from, usec_t until)
{
    if (!self->plan->open)
        return until > self->ends_at ? 0 : (double)curve_seats(&self->users, until - 1);
    return curve_area(&self->rate, MIN(until, self->ends_at)) -
           curve_area(&self->rate, MIN(from, self->ends_at));
}
