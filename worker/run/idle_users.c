#include "worker/run/idle_users.h"

typedef struct {
    GQueue idle;
    bool retired;
} class_standby_t;

struct standby {
    const plan_group_t *group;
    mix_t *mix;
    class_standby_t *classes; /* by the plan's index */
    GQueue vacant;
};

standby_t *standby_new(const plan_t *plan, const plan_group_t *group, uint32_t worker_index)
{
    standby_t *self = g_new0(standby_t, 1);
    self->group = group;
    self->mix = plan_group_mix(plan, group);
    for (uint32_t i = 0; i < worker_index; i++)
        mix_next(self->mix);
    self->classes = g_new0(class_standby_t, plan->class_count);
    return self;
}

void standby_destroy(standby_t **self)
{
    if (!*self)
        return;
    mix_destroy(&(*self)->mix);
    g_free((*self)->classes);
    g_clear_pointer(self, g_free);
}

void standby_add(standby_t *self, seat_t *seat)
{
    seat_join_queue(seat, seat->user ? &self->classes[seat->class_index].idle : &self->vacant);
}

seat_t *standby_pick(standby_t *self, bool *dropped)
{
    uint32_t class_index = self->group->classes[mix_next(self->mix)];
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

bool standby_retire_class(standby_t *self, uint32_t class_index)
{
    self->classes[class_index].retired = true;
    for (size_t i = 0; i < self->group->class_count; i++) {
        if (!self->classes[self->group->classes[i]].retired)
            return false;
    }
    return true;
}
