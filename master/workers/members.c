#include "master/workers/members.h"

static void free_member(void *pointer)
{
    member_t *member = pointer;
    g_free(member->id);
    g_free(member->iterations);
    g_free(member);
}

void crew_init(crew_t *self, int64_t run, size_t group_count)
{
    *self = (crew_t){.run = run,
                     .group_count = group_count,
                     .members = g_ptr_array_new_with_free_func(free_member),
                     .latest = g_hash_table_new(NULL, NULL)};
}

void crew_clear(crew_t *self)
{
    g_clear_pointer(&self->members, g_ptr_array_unref);
    g_clear_pointer(&self->latest, g_hash_table_unref);
}

member_t *crew_add(crew_t *self, peer_t *peer)
{
    member_t *member = g_new(member_t, 1);
    *member = (member_t){.number = self->members->len,
                         .id = g_strdup(peer->id),
                         .peer = peer,
                         .iterations = g_new0(int64_t, self->group_count)};
    g_ptr_array_add(self->members, member);
    g_hash_table_insert(self->latest, peer, member);
    return member;
}

member_t *crew_find(const crew_t *self, const peer_t *peer)
{
    return g_hash_table_lookup(self->latest, peer);
}

void crew_forget(crew_t *self, const peer_t *peer)
{
    for (guint i = 0; i < self->members->len; i++) {
        if (crew_member(self, i)->peer == peer)
            crew_member(self, i)->peer = NULL;
    }
    g_hash_table_remove(self->latest, peer);
}

size_t crew_count(const crew_t *self, member_state_t state)
{
    size_t count = 0;
    for (guint i = 0; i < self->members->len; i++)
        count += crew_member(self, i)->state == state;
    return count;
}

void crew_send(const crew_t *self, const member_t *member, message_t *order)
{
    order->run = self->run;
    order->member = member->number;
    if (member->peer)
        channel_send(member->peer->channel, order);
    else
        message_destroy(&order);
}
