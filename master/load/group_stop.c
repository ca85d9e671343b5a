#include "master/load/group_stop.h"

struct group_stop {
    const members_t *members;
    uint32_t group;
    usec_t deadline;
    GHashTable *awaited; /* of member_t */
};

static void send_orders(const group_stop_t *self)
{
    for (guint i = 0; i < members_total(self->members); i++) {
        const member_t *member = members_at(self->members, i);
        if (!g_hash_table_contains(self->awaited, member))
            continue;
        message_t *order = message_new(MESSAGE_STOP);
        order->stop.group = self->group;
        order->stop.deadline = self->deadline;
        members_send(self->members, member, order);
    }
}

group_stop_t *group_stop_new(const members_t *members, uint32_t group, usec_t deadline)
{
    group_stop_t *self = g_new(group_stop_t, 1);
    *self = (group_stop_t){members, group, deadline, g_hash_table_new(NULL, NULL)};
    for (guint i = 0; i < members_total(members); i++) {
        if (member_is_active(members_at(members, i)))
            g_hash_table_add(self->awaited, members_at(members, i));
    }
    send_orders(self);
    return self;
}

void group_stop_destroy(group_stop_t **self)
{
    if (!*self)
        return;
    g_hash_table_unref((*self)->awaited);
    g_clear_pointer(self, g_free);
}

void group_stop_hasten(group_stop_t *self, usec_t deadline)
{
    if (deadline >= self->deadline)
        return;
    self->deadline = deadline;
    send_orders(self);
}

bool group_stop_ack(group_stop_t *self, const member_t *member)
{
    return g_hash_table_remove(self->awaited, member);
}

bool group_stop_is_complete(const group_stop_t *self)
{
    return g_hash_table_size(self->awaited) == 0;
}

member_t *group_stop_overdue(const group_stop_t *self, usec_t at)
{
    GHashTableIter awaited;
    void *member = NULL;
    g_hash_table_iter_init(&awaited, self->awaited);
    return self->deadline < at && g_hash_table_iter_next(&awaited, &member, NULL) ? member : NULL;
}
