/* worker/loop/loop.h on the world's clock. */
#include "tests/simulation/world.h"

usec_t loop_now(const loop_t *self)
{
    return world.now + self->skew;
}

void loop_timer_start(loop_t *self, loop_timer_t *timer, usec_t at)
{
    timers_set(&self->timers, timer, MAX(at, loop_now(self) + 1));
}

void loop_timer_stop(loop_t *self, loop_timer_t *timer)
{
    timers_remove(&self->timers, timer);
}
