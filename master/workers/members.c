#include "master/workers/members.h"

#include "common/base/invariant.h"

static void free_member(void *pointer)
{
    member_t *member = pointer;
    g_free(member->id);
    g_free(member->iterations);
    g_free(member);
}

void members_init(members_t *self, int64_t run, size_t group_count)
{
    *self = (members_t){.run = run,
                        .group_count = group_count,
                        .list = g_ptr_array_new_with_free_func(free_member),
                        .latest = g_hash_table_new(NULL, NULL)};
}

void members_clear(members_t *self)
{
    g_clear_pointer(&self->list, g_ptr_array_unref);
    g_clear_pointer(&self->latest, g_hash_table_unref);
}

member_t *members_add(members_t *self, worker_entry_t *worker)
{
    INVARIANT(!members_find(self, worker) || members_find(self, worker)->state == MEMBER_GONE);
    member_t *member = g_new(member_t, 1);
    *member = (member_t){.number = members_total(self),
                         .id = g_strdup(worker->id),
                         .worker = worker,
                         .iterations = g_new0(int64_t, self->group_count)};
    g_ptr_array_add(self->list, member);
    g_hash_table_insert(self->latest, worker, member);
    return member;
}

member_t *members_find(const members_t *self, const worker_entry_t *worker)
{
    return g_hash_table_lookup(self->latest, worker);
}

void members_forget(members_t *self, const worker_entry_t *worker)
{
    for (guint i = 0; i < members_total(self); i++) {
        member_t *member = members_at(self, i);
        if (member->worker != worker)
            continue;
        INVARIANT(member->state == MEMBER_GONE);
        member->worker = NULL;
    }
    g_hash_table_remove(self->latest, worker);
}

size_t members_count(const members_t *self, member_state_t state)
{
    size_t count = 0;
    for (guint i = 0; i < members_total(self); i++)
        count += members_at(self, i)->state == state;
    return count;
}

void member_set_state(member_t *member, member_state_t state)
{
    INVARIANT(state > member->state || state == MEMBER_GONE);
    INVARIANT(state != MEMBER_LEAVING || member->state == MEMBER_WORKING);
    member->state = state;
}

void members_send(const members_t *self, const member_t *member, message_t *order)
{
    order->run = self->run;
    order->member = member->number;
    if (member->worker)
        channel_send(member->worker->channel, order);
    else
        message_destroy(&order);
}
