#include "worker/loop/deadlines.h"

static void on_alarm(loop_timer_t *alarm);

static void wake_by(deadlines_t *self, usec_t at)
{
    if (self->alarm.slot && self->alarm_at <= at)
        return;
    self->alarm.fire = on_alarm;
    self->alarm_at = at;
    loop_timer_start(self->loop, &self->alarm, at);
}

static void on_alarm(loop_timer_t *alarm)
{
    deadlines_t *self = LOOP_OWNER(alarm, deadlines_t, alarm);
    usec_t now = loop_now(self->loop);
    for (deadline_t *first; (first = g_queue_peek_head(&self->queue));) {
        if (first->at > now) {
            wake_by(self, first->at);
            return;
        }
        deadlines_remove(self, first);
        first->timer.fire(&first->timer);
    }
}

void deadlines_add(deadlines_t *self, deadline_t *deadline, usec_t at)
{
    const GList *last = self->queue.tail;
    if (last && ((const deadline_t *)last->data)->at > at) {
        loop_timer_start(self->loop, &deadline->timer, at);
        return;
    }
    deadline->at = at;
    deadline->link.data = deadline;
    g_queue_push_tail_link(&self->queue, &deadline->link);
    wake_by(self, at);
}

void deadlines_remove(deadlines_t *self, deadline_t *deadline)
{
    if (g_steal_pointer(&deadline->link.data))
        g_queue_unlink(&self->queue, &deadline->link);
    else
        loop_timer_stop(self->loop, &deadline->timer);
}

void deadlines_clear(deadlines_t *self)
{
    loop_timer_stop(self->loop, &self->alarm);
}
