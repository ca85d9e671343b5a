#include "worker/run/spawner.h"

#include "common/base/invariant.h"
#include "worker/run/arrivals.h"
#include "worker/run/idle_users.h"
#include "worker/run/spawner_state.h"

enum { ARRIVALS_PER_TURN = 256 };

/* Most changes of level concern other workers' seats, so the level is not watched more closely. */
#define LEVEL_RESOLUTION (MILLISECOND / 4)
/* Waking for each arrival costs more than its request, so very close ones share a wake-up. */
#define ARRIVAL_RESOLUTION (MILLISECOND / 10)
/* A leaving worker serves its lane until the master gives it to the others, or for this long. */
#define LANE_HANDOVER (500 * MILLISECOND)
/* Once a group ends, arrivals that a worker has fallen further behind on than this are dropped. */
#define CATCH_UP SECOND

struct spawner {
    spawner_config_t config;
    GTree *seats; /* by number */
    curve_t users;
    int64_t level;
    usec_t level_at; /* never goes back, though the run's clock may when it is corrected */
    size_t user_count;
    usec_t ends_at, grace;
    usec_t deadline; /* once it is ending */
    spawner_state_t state;
    spawner_end_t end_by;
    loop_timer_t timer;

    /* The open model only. */
    arrivals_t *arrivals;
    idle_users_t *idle_users;
    GQueue deferred; /* seats to be seen to once the runtime's hook has returned */
};

typedef void seat_action_fn(spawner_t *self, seat_t *seat);

static usec_t now_of(const spawner_t *self)
{
    return reporter_run_time(self->config.reporter);
}

static bool is_ending(const spawner_t *self)
{
    return spawner_state_is_ending(self->state);
}

static bool is_out_of_rows(const spawner_t *self)
{
    return self->idle_users && idle_users_all_retired(self->idle_users);
}

static void wake_at(spawner_t *self, usec_t at)
{
    loop_timer_start(self->config.loop, &self->timer,
                     reporter_local_time(self->config.reporter, at));
}

static void note(spawner_t *self, user_event_kind_t kind, const seat_t *seat, int64_t value)
{
    reporter_note(self->config.reporter, kind, self->config.group, seat->number, value);
}

static void count_dropped(spawner_t *self, int64_t count)
{
    recorder_count_iterations(self->config.stats, self->config.group, ITERATION_DROPPED, count);
}

/* The action must not remove the seat. */
static void each_seat(spawner_t *self, int64_t from, int64_t to, seat_action_fn *action)
{
    GTreeNode *node = g_tree_lower_bound(self->seats, GUINT_TO_POINTER(MIN(from, UINT32_MAX)));
    for (; node && GPOINTER_TO_UINT(g_tree_node_key(node)) < to; node = g_tree_node_next(node))
        action(self, g_tree_node_value(node));
}

static void check_invariants(const spawner_t *self)
{
    if (!invariants_are_checked)
        return;
    size_t users = 0;
    for (GTreeNode *node = g_tree_node_first(self->seats); node; node = g_tree_node_next(node)) {
        const seat_t *seat = g_tree_node_value(node);
        seat_check_invariants(seat);
        bool wanted = !is_ending(self) && seat->number < self->level && !seat->unseated;
        INVARIANT(!seat->user || wanted || seat->stopping);
        users += seat->user != NULL;
    }
    INVARIANT(users == self->user_count);
    INVARIANT(self->state != SPAWNER_STOPPED || users == 0);
}

static void start_user(spawner_t *self, seat_t *seat)
{
    INVARIANT(!is_ending(self) && seat->number < self->level);
    INVARIANT(!seat->user && !seat->spent && !seat->unseated);
    seat->user = user_start(self->config.runtime, &(user_spec_t){.group = self->config.group,
                                                                 .class_index = seat->class_index,
                                                                 .id = seat->user_id,
                                                                 .number = seat->number + 1,
                                                                 .iterations = seat->iterations,
                                                                 .owner = seat});
    self->user_count++;
    note(self, USER_EVENT_STARTED, seat, seat->class_index);
}

static void retire(spawner_t *self, seat_t *seat)
{
    if (seat->spent || seat->user)
        return;
    seat->spent = true;
    seat_leave_queue(seat);
    note(self, USER_EVENT_RETIRED, seat, 0);
}

static void fill(spawner_t *self, seat_t *seat)
{
    if (seat->user || seat->spent || seat->number >= self->level || is_ending(self))
        return;
    if (is_out_of_rows(self))
        retire(self, seat);
    else if (self->idle_users)
        idle_users_add(self->idle_users, seat);
    else
        start_user(self, seat);
}

static void withdraw(spawner_t *self, seat_t *seat)
{
    seat_leave_queue(seat);
    if (self->config.iterations)
        tickets_cancel(self->config.iterations, &seat->waiter);
}

/* An arrival that was given to a user is still served, until the group's deadline. */
static void empty(spawner_t *self, seat_t *seat)
{
    seat->stopping = seat->user != NULL;
    if (seat->due != NEVER && (!is_ending(self) || now_of(self) < self->deadline))
        return;
    withdraw(self, seat);
    usec_t deadline =
        is_ending(self) ? self->deadline : now_of(self) + self->config.settings->stop_timeout;
    if (seat->user)
        user_stop(seat->user, reporter_local_time(self->config.reporter, deadline));
}

static void release(spawner_t *self, seat_t *seat)
{
    INVARIANT(!seat->user && !seat->waiter.link.data);
    seat_leave_queue(seat);
    note(self, USER_EVENT_RELEASED, seat, seat->iterations);
    g_tree_remove(self->seats, GUINT_TO_POINTER(seat->number));
}

static void report_if_stopped(spawner_t *self)
{
    if (self->state != SPAWNER_STOPPING || self->user_count > 0)
        return;
    self->state = SPAWNER_STOPPED;
    reporter_group_stopped(self->config.reporter, self->config.group);
}

static void use_ticket(ticket_waiter_t *waiter, int64_t ticket)
{
    seat_t *seat = LOOP_OWNER(waiter, seat_t, waiter);
    spawner_t *self = seat->spawner;
    INVARIANT(seat->user != NULL);
    usec_t due = reporter_local_time(self->config.reporter, seat->due);
    seat->due = NEVER;
    if (ticket == TICKET_NONE_LEFT) {
        seat->spent = true;
        empty(self, seat);
        return;
    }
    if (seat->stopping) {
        seat_join_queue(seat, &self->deferred);
        wake_at(self, now_of(self));
    }
    user_iterate(seat->user, due);
}

static int64_t take_ticket(spawner_t *self, seat_t *seat)
{
    return self->config.iterations ? tickets_take(self->config.iterations, &seat->waiter) : 0;
}

static void begin_arrival(spawner_t *self, seat_t *seat)
{
    int64_t ticket = take_ticket(self, seat);
    if (ticket != TICKET_PENDING)
        use_ticket(&seat->waiter, ticket);
}

user_next_t spawner_on_next(void *owner)
{
    seat_t *seat = owner;
    spawner_t *self = seat->spawner;
    if (seat->due != NEVER) {
        seat_join_queue(seat, &self->deferred);
        wake_at(self, now_of(self));
        return NEXT_HOLD;
    }
    if (seat->stopping)
        return NEXT_END;
    if (self->idle_users) {
        idle_users_add(self->idle_users, seat);
        return NEXT_HOLD;
    }
    int64_t ticket = take_ticket(self, seat);
    seat->spent = ticket == TICKET_NONE_LEFT;
    return seat->spent ? NEXT_END : ticket == TICKET_PENDING ? NEXT_HOLD : NEXT_ITERATE;
}

static void retire_if_out_of_rows(spawner_t *self, uint32_t class_index)
{
    if (!self->idle_users || is_out_of_rows(self))
        return;
    idle_users_retire_class(self->idle_users, class_index);
    if (!is_out_of_rows(self))
        return;
    each_seat(self, 0, self->level, empty);
    each_seat(self, 0, self->level, retire);
}

void spawner_on_ended(void *owner, int64_t iterations, user_end_t how)
{
    seat_t *seat = owner;
    spawner_t *self = seat->spawner;
    INVARIANT(seat->user && self->user_count > 0);
    withdraw(self, seat);
    if (seat->due != NEVER && how != USER_OUT_OF_ROWS)
        count_dropped(self, 1);
    seat->due = NEVER;
    seat->user = NULL;
    seat->stopping = false;
    seat->unseated |= self->end_by == END_BY_LEAVING && is_ending(self);
    seat->iterations = seat->unseated ? iterations : 0;
    self->user_count--;
    note(self, USER_EVENT_ENDED, seat, seat->class_index);

    if (how == USER_FAILED)
        note(self, USER_EVENT_FAILED, seat, iterations);
    if (how != USER_STOPPED)
        retire(self, seat);
    if (how == USER_OUT_OF_ROWS)
        retire_if_out_of_rows(self, seat->class_index);
    if (seat->unseated)
        release(self, seat);
    else
        fill(self, seat);
    /* Other groups may be waiting for this one. */
    if (self->user_count == 0)
        reporter_hasten(self->config.reporter);
    report_if_stopped(self);
}

static void move_level(spawner_t *self, int64_t level)
{
    int64_t previous = self->level;
    self->level = level;
    if (level > previous)
        each_seat(self, previous, level, fill);
    else if (level < previous)
        each_seat(self, level, previous, empty);
}

static bool wants_arrivals(const spawner_t *self)
{
    return self->arrivals && !is_out_of_rows(self) &&
           !(self->config.iterations && tickets_are_used_up(self->config.iterations));
}

static void drop_backlog(spawner_t *self, usec_t now)
{
    if (!self->arrivals || is_ending(self))
        return;
    int64_t missed = arrivals_pass(self->arrivals, MIN(now - CATCH_UP, self->ends_at));
    if (missed > 0 && wants_arrivals(self))
        count_dropped(self, missed);
}

static void serve_arrival(spawner_t *self, usec_t due)
{
    if (!wants_arrivals(self))
        return;
    bool dropped;
    seat_t *seat = idle_users_pick(self->idle_users, &dropped);
    if (dropped)
        count_dropped(self, 1);
    if (!seat)
        return;
    seat->due = due;
    if (seat->user)
        begin_arrival(self, seat);
    else
        start_user(self, seat);
}

/* Returns when the next arrival is due, which may be already. */
static usec_t serve_arrivals(spawner_t *self, usec_t now)
{
    for (int i = 0; i < ARRIVALS_PER_TURN; i++) {
        usec_t due = arrivals_next(self->arrivals);
        if (due > now || due >= self->ends_at)
            break;
        arrivals_advance(self->arrivals);
        serve_arrival(self, due);
    }
    return arrivals_next(self->arrivals);
}

/* Does what is due before the group's end, and returns when more will be. */
static usec_t follow_schedule(spawner_t *self, usec_t now)
{
    self->level_at = MAX(self->level_at, now);
    move_level(self, curve_seats(&self->users, MIN(self->level_at, self->ends_at - 1)));
    usec_t next = MAX(curve_next_seat_change(&self->users, self->level_at), now + LEVEL_RESOLUTION);
    usec_t arrival = self->arrivals ? serve_arrivals(self, now) : NEVER;
    return MIN(next, arrival > now ? MAX(arrival, now + ARRIVAL_RESOLUTION) : arrival);
}

static void end(spawner_t *self, usec_t deadline)
{
    if (is_ending(self) && deadline >= self->deadline && now_of(self) < self->deadline)
        return;
    self->deadline = is_ending(self) ? MIN(deadline, self->deadline) : deadline;
    self->state = spawner_state_after_end(self->state);
    each_seat(self, 0, NEVER, empty);
    report_if_stopped(self);
}

static void on_timer(loop_timer_t *timer)
{
    spawner_t *self = LOOP_OWNER(timer, spawner_t, timer);
    for (seat_t *seat; (seat = seat_pop(&self->deferred));)
        (seat->due != NEVER ? begin_arrival : empty)(self, seat);

    usec_t now = now_of(self);
    if (now >= self->ends_at)
        drop_backlog(self, now);
    usec_t next = is_ending(self) ? NEVER : follow_schedule(self, now);
    if (now >= self->ends_at && next >= self->ends_at)
        end(self, self->ends_at + self->grace);
    else if (is_ending(self) && now >= self->deadline)
        end(self, self->deadline);

    if (now < self->ends_at)
        next = MIN(next, self->ends_at);
    if (is_ending(self) && self->idle_users && now < self->deadline)
        next = MIN(next, self->deadline);
    wake_at(self, self->deferred.head ? now : next);
}

static int compare_numbers(const void *a, const void *b, void *unused)
{
    (void)unused;
    return (a > b) - (a < b);
}

spawner_t *spawner_new(const spawner_config_t *config)
{
    spawner_t *self = g_new(spawner_t, 1);
    *self = (spawner_t){.config = *config,
                        .seats = g_tree_new_full(compare_numbers, NULL, NULL, g_free),
                        .level_at = -NEVER,
                        .ends_at = NEVER,
                        .grace = config->settings->stop_timeout,
                        .timer.fire = on_timer};
    const plan_group_t *group = &config->plan->groups[config->group];
    if (group->open) {
        self->arrivals =
            arrivals_new(group->poisson, (uint64_t)config->settings->seed + config->group);
        self->idle_users = idle_users_new(config->plan, group, config->worker_index);
    }
    return self;
}

void spawner_destroy(spawner_t **self)
{
    if (!*self)
        return;
    loop_timer_stop((*self)->config.loop, &(*self)->timer);
    g_tree_unref((*self)->seats);
    curve_clear(&(*self)->users);
    arrivals_destroy(&(*self)->arrivals);
    idle_users_destroy(&(*self)->idle_users);
    g_clear_pointer(self, g_free);
}

void spawner_follow(spawner_t *self, const message_hatch_t *order)
{
    curve_clear(&self->users);
    curve_append(&self->users, &order->users, 0);
    if (self->arrivals)
        arrivals_follow(self->arrivals, order);
    bool extended =
        self->end_by == END_BY_MASTER && order->ends_at > MAX(self->ends_at, now_of(self));
    if (self->end_by == END_BY_MASTER)
        self->ends_at = order->ends_at;
    else if (self->arrivals && order->lane < 0)
        self->ends_at = MIN(self->ends_at, order->from); /* its successors need the seats then */
    /* The old end has passed here before word of a later one came. */
    if (extended && self->state == SPAWNER_ENDING) {
        self->state = SPAWNER_RUNNING;
        each_seat(self, 0, self->level, fill);
    }
    wake_at(self, now_of(self));
    check_invariants(self);
}

void spawner_seat(spawner_t *self, const GArray *rows)
{
    if (self->config.iterations)
        tickets_refill(self->config.iterations);
    for (guint i = 0; i < rows->len; i++) {
        const message_seat_row_t *row = &g_array_index(rows, message_seat_row_t, i);
        if (row->number >= PLAN_MAX_USERS ||
            (size_t)row->class_index >= self->config.plan->class_count ||
            g_tree_lookup(self->seats, GUINT_TO_POINTER(row->number)))
            continue;
        seat_t *seat = g_new(seat_t, 1);
        *seat = (seat_t){.spawner = self,
                         .number = (uint32_t)row->number,
                         .user_id = (uint32_t)row->user_id,
                         .class_index = (uint32_t)row->class_index,
                         .iterations = row->iterations,
                         .due = NEVER,
                         .waiter.served = use_ticket};
        g_tree_insert(self->seats, GUINT_TO_POINTER(seat->number), seat);
        fill(self, seat);
    }
}

void spawner_unseat(spawner_t *self, const GArray *numbers)
{
    for (guint i = 0; i < numbers->len; i++) {
        seat_t *seat =
            g_tree_lookup(self->seats, GUINT_TO_POINTER(g_array_index(numbers, int64_t, i)));
        if (!seat)
            continue;
        seat->unseated = true;
        (seat->user ? empty : release)(self, seat);
    }
}

void spawner_stop(spawner_t *self, usec_t deadline)
{
    self->state = spawner_state_after_stop_order(self->state);
    drop_backlog(self, now_of(self));
    /* At the planned end, what was due before it is served first. */
    if (deadline == NEVER || deadline < self->ends_at + self->grace)
        end(self, deadline);
    report_if_stopped(self);
    wake_at(self, now_of(self));
    check_invariants(self);
}

static void cut_short(spawner_t *self, spawner_end_t by, usec_t after, usec_t grace)
{
    usec_t now = now_of(self);
    self->end_by = MAX(self->end_by, by);
    self->ends_at = MIN(self->ends_at, now + after);
    self->grace = MIN(self->grace, grace);
    wake_at(self, now);
}

void spawner_end_soon(spawner_t *self, usec_t grace)
{
    cut_short(self, END_BY_SCRIPT, 0, grace);
}

void spawner_vacate(spawner_t *self)
{
    cut_short(self, END_BY_LEAVING, self->idle_users ? LANE_HANDOVER : 0, self->grace);
}

static void abort_user(spawner_t *self, seat_t *seat)
{
    withdraw(self, seat);
    if (seat->user)
        user_abort(seat->user);
}

void spawner_abort(spawner_t *self)
{
    check_invariants(self);
    self->state = spawner_state_after_end(self->state);
    each_seat(self, 0, NEVER, abort_user);
}

bool spawner_is_done(const spawner_t *self)
{
    return is_ending(self) && self->user_count == 0;
}
