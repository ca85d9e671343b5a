#include "master/run/run_internal.h"

#include "common/base/invariant.h"
#include "common/base/redact/redact.h"

void run_set_state(run_t *self, run_state_t state)
{
    static const run_state_t comes_from[] = {
        [RUN_FAILED] = RUN_PREPARING,
        [RUN_GOING] = RUN_PREPARING,
        [RUN_FINISHING] = RUN_GOING,
        [RUN_OVER] = RUN_FINISHING,
    };
    INVARIANT(state != RUN_PREPARING && self->state == comes_from[state]);
    INVARIANT((self->collector != NULL) == (state != RUN_FAILED));
    self->state = state;
}

void run_order_finish(run_t *self)
{
    const members_t *members = &self->context.members;
    for (guint i = 0; i < members_total(members); i++) {
        member_t *member = members_at(members, i);
        if (member->state != MEMBER_GONE)
            members_send(members, member, message_new(MESSAGE_FINISH));
        if (member->state == MEMBER_PREPARING)
            member_set_state(member, MEMBER_GONE);
    }
}

void run_fail(run_t *self, const char *why)
{
    run_set_state(self, RUN_FAILED);
    redact_use_env(self->context.settings->env);
    self->trouble = redact_message(view_of(why));
    run_order_finish(self);
}

void run_note(run_t *self, usec_t now, const char *kind, const member_t *member, const char *format,
              ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (self->collector)
        results_add_event(collector_results(self->collector), MAX(now - self->origin, 0), kind,
                          member ? member->id : NULL, message);
}

void run_invalidate(run_t *self, const char *reason)
{
    results_invalidate(collector_results(self->collector), reason);
}

void run_note_ending(run_t *self, const stop_t *stop, usec_t now)
{
    if (!schedule_is_stopping(self->schedule) || schedule_is_tearing_down(self->schedule))
        results_add_stop(collector_results(self->collector), stop, now - self->origin);
}

void run_stop_test(run_t *self, const stop_t *stop, bool at_once, usec_t now)
{
    if (self->state == RUN_PREPARING)
        run_fail(self, "the run was stopped before it began");
    if (self->state != RUN_GOING)
        return;
    if (g_strcmp0(stop->reason, self->stop_reason) != 0)
        run_note(self, now, "stop", NULL, "%s", stop->reason);
    g_free(self->stop_reason);
    self->stop_reason = g_strdup(stop->reason);
    run_note_ending(self, stop, now);
    schedule_stop(self->schedule, now - self->origin, at_once);
}

void run_break_off(run_t *self, const char *reason, usec_t now)
{
    run_invalidate(self, reason);
    run_stop_test(self, &(stop_t){ENDED_ERROR, reason, 0}, false, now);
}
