#include "worker/run/idle_users.h"

typedef struct {
    GQueue idle;
    bool retired;
} class_queue_t;

struct idle_users {
    const plan_group_t *group;
    class_mix_t *mix;
    class_queue_t *classes; /* by the plan's index */
    GQueue vacant;
    bool all_retired;
};

idle_users_t *idle_users_new(const plan_t *plan, const plan_group_t *group, uint32_t worker_index)
{
    idle_users_t *self = g_new0(idle_users_t, 1);
    self->group = group;
    self->mix = plan_group_mix(plan, group);
    for (uint32_t i = 0; i < worker_index; i++)
        class_mix_next(self->mix);
    self->classes = g_new0(class_queue_t, plan->class_count);
    return self;
}

void idle_users_destroy(idle_users_t **self)
{
    if (!*self)
        return;
    class_mix_destroy(&(*self)->mix);
    g_free((*self)->classes);
    g_clear_pointer(self, g_free);
}

void idle_users_add(idle_users_t *self, seat_t *seat)
{
    seat_join_queue(seat, seat->user ? &self->classes[seat->class_index].idle : &self->vacant);
}

seat_t *idle_users_pick(idle_users_t *self, bool *dropped)
{
    uint32_t class_index = self->group->classes[class_mix_next(self->mix)];
    *dropped = false;
    if (self->classes[class_index].retired)
        return NULL;
    seat_t *seat = seat_pop(&self->classes[class_index].idle);
    if (!seat && (seat = seat_pop(&self->vacant)))
        seat->class_index = class_index;
    for (size_t i = 0; !seat && i < self->group->class_count; i++)
        seat = seat_pop(&self->classes[self->group->classes[i]].idle);
    *dropped = !seat;
    return seat;
}

void idle_users_retire_class(idle_users_t *self, uint32_t class_index)
{
    self->classes[class_index].retired = true;
    self->all_retired = true;
    for (size_t i = 0; i < self->group->class_count; i++)
        self->all_retired &= self->classes[self->group->classes[i]].retired;
}

bool idle_users_all_retired(const idle_users_t *self)
{
    return self->all_retired;
}
