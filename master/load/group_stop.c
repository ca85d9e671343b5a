#include "master/load/group_stop.h"

struct stoppage {
    const crew_t *crew;
    uint32_t group;
    usec_t deadline;
    GHashTable *awaited; /* of member_t */
};

static void send_orders(const stoppage_t *self)
{
    for (guint i = 0; i < self->crew->members->len; i++) {
        const member_t *member = crew_member(self->crew, i);
        if (!g_hash_table_contains(self->awaited, member))
            continue;
        message_t *order = message_new(MESSAGE_STOP);
        order->stop.group = self->group;
        order->stop.deadline = self->deadline;
        crew_send(self->crew, member, order);
    }
}

stoppage_t *stoppage_new(const crew_t *crew, uint32_t group, usec_t deadline)
{
    stoppage_t *self = g_new(stoppage_t, 1);
    *self = (stoppage_t){crew, group, deadline, g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < crew->members->len; i++) {
        if (member_is_on_duty(crew_member(crew, i)))
            g_hash_table_add(self->awaited, crew_member(crew, i));
    }
    send_orders(self);
    return self;
}

void stoppage_destroy(stoppage_t **self)
{
    if (!*self)
        return;
    g_hash_table_unref((*self)->awaited);
    g_clear_pointer(self, g_free);
}

void stoppage_hasten(stoppage_t *self, usec_t deadline)
{
    if (deadline >= self->deadline)
        return;
    self->deadline = deadline;
    send_orders(self);
}

bool stoppage_tick_off(stoppage_t *self, const member_t *member)
{
    return g_hash_table_remove(self->awaited, member);
}

bool stoppage_is_complete(const stoppage_t *self)
{
    return g_hash_table_size(self->awaited) == 0;
}

member_t *stoppage_overdue(const stoppage_t *self, usec_t at)
{
    GHashTableIter members;
    void *member = NULL;
    g_hash_table_iter_init(&members, self->awaited);
    return self->deadline < at && g_hash_table_iter_next(&members, &member, NULL) ? member : NULL;
}
