#include "master/run/run_members.h"

#include "common/base/invariant.h"
#include "common/base/log.h"
#include "master/run/run_internal.h"
#include "proto/prepare.h"
#include "proto/transport/node_id.h"

void run_add_worker(run_t *self, worker_entry_t *worker, usec_t now)
{
    members_t *members = &self->context.members;
    const member_t *earlier = members_find(members, worker);
    if (earlier && self->collector && !worker->lost) {
        run_note(self, now, "returned", earlier, "worker %s is in contact again", worker->id);
        results_set_worker_state(collector_results(self->collector), worker->id, "ready");
    }
    if (!worker_is_available(worker) || (self->state != RUN_PREPARING && self->state != RUN_GOING))
        return;

    message_t *order =
        prepare_order_new(self->bundle, self->first_settings, (int64_t)self->first_workers,
                          self->config.outputs->samples != NULL);
    members_send(members, members_add(members, worker), order);
}

typedef struct {
    const members_t *members;
    const member_t *member;
} recipient_t;

static void send_to(void *context, message_t *order)
{
    const recipient_t *recipient = context;
    members_send(recipient->members, recipient->member, order);
}

static void send_files(const run_t *self, const member_t *member, char *const *hashes)
{
    recipient_t recipient = {&self->context.members, member};
    prepare_send_files(self->bundle, hashes, (message_sink_t){send_to, &recipient});
}

void run_begin_member(run_t *self, member_t *member, usec_t now)
{
    INVARIANT(self->state == RUN_GOING && member_is_active(member));
    message_t *order = message_new(MESSAGE_BEGIN);
    order->begin.master_time = self->origin;
    members_send(&self->context.members, member, order);
    collector_add_member(self->collector, member, now - self->origin);
    schedule_members_changed(self->schedule, member);
}

static void accept_prepared(run_t *self, member_t *member, const char *failure, usec_t now)
{
    member_set_state(member, failure ? MEMBER_GONE : MEMBER_WORKING);
    if (failure && self->state == RUN_PREPARING) {
        g_autofree char *why = g_strdup_printf("%s (on worker %s)", failure, member->id);
        run_fail(self, why);
    } else if (failure) {
        log_warning("worker %s cannot join the run: %s", member->id, failure);
        run_note(self, now, "refused", member, "worker %s cannot join: %s", member->id, failure);
    } else if (self->state == RUN_GOING) {
        run_note(self, now, "joined", member, "worker %s joined the run", member->id);
        run_begin_member(self, member, now);
    }
}

/* Hands all that the member had to the others. Its users are taken to have ended at `ended_at`. */
static void write_off(run_t *self, member_t *member, const char *state, usec_t ended_at)
{
    run_context_t *context = &self->context;
    bool worked = member_is_active(member) && self->collector;
    member_set_state(member, MEMBER_GONE);
    if (!worked)
        return;
    results_set_worker_state(collector_results(self->collector), member->id, state);
    user_counts_write_off(context->user_counts, MAX(ended_at - self->origin, 0), member->number);
    for (size_t i = 0; i < POOL_COUNT(context->plan); i++) {
        bool rows = i >= context->plan->group_count;
        if (context->pools[i] && self->state == RUN_GOING)
            ticket_pool_write_off(context->pools[i], member,
                                  rows ? INT64_MAX : member->iterations[i]);
    }
    schedule_members_changed(self->schedule, member);
}

/* A host of fifty workers must not crowd out the verdict's other reasons. */
static void invalidate_for_loss(run_t *self, const member_t *member, const char *event)
{
    char *host = node_id_host(member->id);
    g_autofree char *more = g_strdup_printf("other workers on %s were lost too", host);
    run_invalidate(self, g_hash_table_add(self->hosts_with_losses, host) ? event : more);
}

static void count_as_lost(run_t *self, member_t *member, const char *how, usec_t ended_at,
                          usec_t now)
{
    if (member_is_active(member) && self->collector) {
        g_autofree char *event = g_strdup_printf("worker %s %s", member->id, how);
        run_note(self, now, "lost", member, "%s", event);
        if (g_hash_table_add(self->lost_workers, member->id) &&
            g_hash_table_size(self->lost_workers) > self->context.settings->allow_lost_workers)
            invalidate_for_loss(self, member, event);
    }
    write_off(self, member, "lost", ended_at);
}

void run_lose(run_t *self, worker_entry_t *worker, usec_t now)
{
    member_t *member = members_find(&self->context.members, worker);
    if (member)
        count_as_lost(self, member, "was lost, with any results that it had not yet sent",
                      worker->heard_at, now);
}

void run_forget(run_t *self, worker_entry_t *worker, usec_t now)
{
    run_lose(self, worker, now);
    members_forget(&self->context.members, worker);
}

void run_give_up_on(run_t *self, member_t *member, const char *failure, usec_t now)
{
    g_autofree char *event = g_strdup_printf("worker %s %s", member->id, failure);
    log_warning("%s", event);
    run_note(self, now, "lost", member, "%s", event);
    run_invalidate(self, event);
    write_off(self, member, "lost", now);
}

static void accept_shared(run_t *self, const char *shared, usec_t now)
{
    g_autoptr(GError) error = NULL;
    if (shared && self->state == RUN_GOING && !schedule_share(self->schedule, shared, &error))
        run_break_off(self, error->message, now);
}

static void accept_stopped(run_t *self, member_t *member, bool silence, usec_t now)
{
    worker_entry_t *worker = member->worker;
    if (member->state == MEMBER_GONE) {
        if (g_hash_table_contains(self->lost_workers, member->id))
            run_note(self, now, "delivered", member, "the last results of worker %s arrived late",
                     member->id);
    } else if (silence) {
        count_as_lost(self, member, "lost contact with the master and stopped its load", now, now);
        run_add_worker(self, worker, now);
    } else {
        if (self->state == RUN_GOING)
            run_note(self, now, "left", member, "worker %s left the run", member->id);
        if (self->collector)
            collector_record_health(self->collector, member);
        write_off(self, member, worker->leaving || self->state == RUN_GOING ? "left" : "ready",
                  now);
    }
}

static bool accept_user_event(run_t *self, const member_t *member, const message_user_row_t *event)
{
    group_t *group = schedule_group(self->schedule, event->group);
    if (!group)
        return false;
    if (event->kind != USER_EVENT_STARTED && event->kind != USER_EVENT_ENDED)
        return group_seat_event(group, member, event);
    if (event->kind == USER_EVENT_ENDED)
        group_note_user_end(group, event->at);
    return (size_t)event->value < self->context.plan->class_count &&
           user_counts_count(self->context.user_counts, event->at, member->number,
                             (uint32_t)event->group, (uint32_t)event->value,
                             event->kind == USER_EVENT_STARTED ? 1 : -1);
}

/* A group's pool of iterations has the group's number. */
static void attend(run_t *self, int64_t group, usec_t now)
{
    if (self->state == RUN_GOING)
        schedule_attend(self->schedule, group, now - self->origin);
}

static bool accept_users(run_t *self, const member_t *member, const GArray *events, usec_t now)
{
    bool all = true;
    for (guint i = 0; i < events->len; i++)
        all &= accept_user_event(self, member, &g_array_index(events, message_user_row_t, i));
    for (guint i = 0; i < events->len; i++) {
        const message_user_row_t *event = &g_array_index(events, message_user_row_t, i);
        if (event->kind == USER_EVENT_RETIRED)
            attend(self, event->group, now);
    }
    return all;
}

static bool accept_group_stopped(run_t *self, const member_t *member, const message_t *report,
                                 usec_t now)
{
    group_t *group = schedule_group(self->schedule, report->group_stopped.group);
    if (!group || !group_member_stopped(group, member))
        return false;
    accept_shared(self, report->group_stopped.shared, now);
    attend(self, report->group_stopped.group, now);
    return true;
}

static void accept_stop_test(run_t *self, const message_t *report, usec_t now)
{
    stop_t stop = {report->stop_test.out_of_data ? ENDED_OUT_OF_DATA : ENDED_ERROR,
                   report->stop_test.reason, 0};
    if (stop.cause == ENDED_ERROR)
        results_add_error_stop(collector_results(self->collector), stop.reason);
    run_stop_test(self, &stop, report->stop_test.at_once, now);
}

static ticket_pool_t *ticket_pool_of(const run_t *self, int64_t number)
{
    const plan_t *plan = self->context.plan;
    return (size_t)number < POOL_COUNT(plan) ? self->context.pools[number] : NULL;
}

static bool accept_from_active(run_t *self, member_t *member, const message_t *report, usec_t now)
{
    ticket_pool_t *pool;
    switch (report->type) {
    case MESSAGE_USERS:
        return accept_users(self, member, report->users.events, now);
    case MESSAGE_LEASE_REQUEST:
        if ((pool = ticket_pool_of(self, report->lease_request.pool)))
            ticket_pool_request(pool, member, report->lease_request.count);
        attend(self, report->lease_request.pool, now);
        return pool != NULL;
    case MESSAGE_LEASE_RETURN:
        pool = ticket_pool_of(self, report->lease_return.pool);
        if (!pool || !ticket_pool_take_back(pool, member, &report->lease_return))
            return false;
        attend(self, report->lease_return.pool, now);
        return true;
    case MESSAGE_STOP_TEST:
        accept_stop_test(self, report, now);
        return true;
    case MESSAGE_GROUP_STOPPED:
        return accept_group_stopped(self, member, report, now);
    default:
        return false;
    }
}

static bool accept_report(run_t *self, member_t *member, const message_t *report, usec_t now)
{
    if (report->type == MESSAGE_CLIENT_STOPPED) {
        if (member_is_active(member))
            accept_shared(self, report->client_stopped.shared, now);
        accept_stopped(self, member, report->client_stopped.silence, now);
    } else if (member->state == MEMBER_GONE) {
        return true; /* it has yet to learn that its part is over */
    } else if (report->type == MESSAGE_LEAVING && member->state == MEMBER_WORKING) {
        member_set_state(member, MEMBER_LEAVING);
        if (self->schedule)
            schedule_members_changed(self->schedule, member);
    } else if (report->type == MESSAGE_NEED && member->state == MEMBER_PREPARING) {
        send_files(self, member, report->need.hashes);
    } else if (report->type == MESSAGE_PREPARED && member->state == MEMBER_PREPARING) {
        accept_prepared(self, member, report->prepared.error, now);
    } else {
        return member_is_active(member) && self->collector &&
               accept_from_active(self, member, report, now);
    }
    return true;
}

bool run_receive(run_t *self, worker_entry_t *worker, const message_t *report, usec_t now,
                 GError **error)
{
    const members_t *members = &self->context.members;
    member_t *member = (uint64_t)report->member < members_total(members)
                           ? members_at(members, (size_t)report->member)
                           : NULL;
    if (!member || member->worker != worker)
        return error_set(error, "`%s` from outside the run", message_type_name(report->type));
    if (report->type == MESSAGE_STATS && self->collector) {
        if (collector_merge(self->collector, member, &report->stats, now - self->origin, error))
            return true;
        g_autofree char *reason = g_strdup_printf("worker %s sent unreadable results", member->id);
        run_invalidate(self, reason);
        return false;
    }
    return accept_report(self, member, report, now) ||
           error_set(error, "`%s` does not fit the state of the run",
                     message_type_name(report->type));
}
