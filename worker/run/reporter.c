#include "worker/run/reporter.h"

#include "worker/stats/unanswered.h"

#define EVENTS_DELAY (10 * MILLISECOND)
/* Only single samples pile up within a second. */
#define FULLNESS_CHECK (50 * MILLISECOND)

struct reporter {
    reporter_config_t config;
    usec_t origin; /* the run's start, on this machine's clock */
    int64_t second;
    int64_t epoch, next_epoch;
    usec_t next_epoch_from;
    message_t *events;
    loop_timer_t delta_timer, events_timer;
};

usec_t reporter_run_time(const reporter_t *self)
{
    return loop_now(self->config.loop) - self->origin;
}

usec_t reporter_local_time(const reporter_t *self, usec_t run_time)
{
    return run_time >= NEVER ? NEVER : self->origin + run_time;
}

static void send_events(reporter_t *self)
{
    loop_timer_stop(self->config.loop, &self->events_timer);
    if (self->events)
        message_send(self->config.reports, g_steal_pointer(&self->events));
}

static void on_events_timer(loop_timer_t *timer)
{
    send_events(LOOP_OWNER(timer, reporter_t, events_timer));
}

void reporter_note(reporter_t *self, user_event_kind_t kind, uint32_t group, int64_t seat,
                   int64_t value)
{
    usec_t now = reporter_run_time(self);
    if (kind == USER_EVENT_STARTED || kind == USER_EVENT_ENDED)
        unanswered_count_user(self->config.stats, group, kind == USER_EVENT_STARTED ? 1 : -1,
                              self->origin + now);
    if (!self->events) {
        self->events = message_new(MESSAGE_USERS);
        loop_timer_start(self->config.loop, &self->events_timer, self->origin + now + EVENTS_DELAY);
    }
    message_user_row_t row = {MAX(now, 0), kind, group, seat, value};
    g_array_append_val(self->events->users.events, row);
    if (self->events->users.events->len >= MESSAGE_MAX_ROWS)
        send_events(self);
}

void reporter_hasten(reporter_t *self)
{
    if (self->events)
        loop_timer_start(self->config.loop, &self->events_timer, loop_now(self->config.loop));
}

static void send_delta(reporter_t *self, bool closes_second)
{
    message_t *message = message_new(MESSAGE_STATS);
    message->stats.second = self->second;
    message->stats.epoch = self->epoch;
    message->stats.delta = recorder_take_delta(self->config.stats, self->origin);
    message->stats.closes_second = closes_second && !recorder_is_full(self->config.stats);
    for (uint32_t group = 0; group < self->config.group_count; group++) {
        int64_t finished = (int64_t)recorder_iteration_total(self->config.stats, group);
        g_array_append_val(message->stats.iterations, finished);
    }
    message_send(self->config.reports, message);
}

static void report(reporter_t *self, bool closes_second, bool closes_epoch)
{
    send_events(self);
    runtime_flush(self->config.runtime, closes_epoch);
    if (closes_second)
        unanswered_note_all(self->config.stats, loop_now(self->config.loop));
    do
        send_delta(self, closes_second);
    while (recorder_is_full(self->config.stats));
}

static void arm_delta_timer(reporter_t *self, usec_t now)
{
    usec_t next = MIN((self->second + 1) * SECOND, self->next_epoch_from);
    if (recorder_keeps_samples(self->config.stats))
        next = MIN(next, now + FULLNESS_CHECK);
    loop_timer_start(self->config.loop, &self->delta_timer, self->origin + next);
}

static void on_delta_timer(loop_timer_t *timer)
{
    reporter_t *self = LOOP_OWNER(timer, reporter_t, delta_timer);
    usec_t now = reporter_run_time(self);
    bool closes_second = now >= (self->second + 1) * SECOND;
    if (closes_second)
        self->second = now / SECOND - 1;
    if (closes_second || now >= self->next_epoch_from || recorder_is_full(self->config.stats))
        report(self, closes_second, now >= self->next_epoch_from);
    if (now >= self->next_epoch_from) {
        self->epoch = self->next_epoch;
        self->next_epoch_from = NEVER;
    }
    if (closes_second) {
        self->second++;
        self->origin = self->config.master_time - self->config.lease->clock_offset;
    }
    arm_delta_timer(self, now);
}

reporter_t *reporter_new(const reporter_config_t *config)
{
    reporter_t *self = g_new(reporter_t, 1);
    *self = (reporter_t){.config = *config,
                         .origin = config->master_time - config->lease->clock_offset,
                         .next_epoch_from = NEVER,
                         .delta_timer.fire = on_delta_timer,
                         .events_timer.fire = on_events_timer};
    usec_t now = reporter_run_time(self);
    self->second = MAX(now, 0) / SECOND;
    arm_delta_timer(self, now);
    return self;
}

void reporter_destroy(reporter_t **self)
{
    if (!*self)
        return;
    loop_timer_stop((*self)->config.loop, &(*self)->delta_timer);
    loop_timer_stop((*self)->config.loop, &(*self)->events_timer);
    message_destroy(&(*self)->events);
    g_clear_pointer(self, g_free);
}

void reporter_measure(reporter_t *self, int64_t epoch, usec_t from)
{
    self->next_epoch = epoch;
    self->next_epoch_from = from;
    on_delta_timer(&self->delta_timer);
}

void reporter_group_stopped(reporter_t *self, uint32_t group)
{
    send_events(self);
    message_t *message = message_new(MESSAGE_GROUP_STOPPED);
    message->group_stopped.group = group;
    message->group_stopped.shared = runtime_take_shared(self->config.runtime);
    message_send(self->config.reports, message);
}

void reporter_finish(reporter_t *self)
{
    report(self, false, true);
}
