#include "worker/loop/deadlines.h"

static void on_alarm(loop_timer_t *alarm);

static void ring_by(http_deadlines_t *self, usec_t at)
{
    if (self->alarm.slot && self->alarm_at <= at)
        return;
    self->alarm.fire = on_alarm;
    self->alarm_at = at;
    loop_timer_start(self->loop, &self->alarm, at);
}

static void on_alarm(loop_timer_t *alarm)
{
    http_deadlines_t *self = LOOP_OWNER(alarm, http_deadlines_t, alarm);
    usec_t now = loop_now(self->loop);
    for (http_deadline_t *first; (first = g_queue_peek_head(&self->queue));) {
        if (first->at > now) {
            ring_by(self, first->at);
            return;
        }
        http_deadlines_remove(self, first);
        first->timer.fire(&first->timer);
    }
}

void http_deadlines_add(http_deadlines_t *self, http_deadline_t *deadline, usec_t at)
{
    const GList *last = self->queue.tail;
    if (last && ((const http_deadline_t *)last->data)->at > at) {
        loop_timer_start(self->loop, &deadline->timer, at);
        return;
    }
    deadline->at = at;
    deadline->link.data = deadline;
    g_queue_push_tail_link(&self->queue, &deadline->link);
    ring_by(self, at);
}

void http_deadlines_remove(http_deadlines_t *self, http_deadline_t *deadline)
{
    if (g_steal_pointer(&deadline->link.data))
        g_queue_unlink(&self->queue, &deadline->link);
    else
        loop_timer_stop(self->loop, &deadline->timer);
}

void http_deadlines_clear(http_deadlines_t *self)
{
    loop_timer_stop(self->loop, &self->alarm);
}
