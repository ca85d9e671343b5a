/* The loop's running timers, earliest first. Those due together keep the order they were set in. */
#pragma once

#include "worker/loop/loop.h"

typedef struct {
    struct timers_entry *entries;
    uint32_t count, capacity;
    uint64_t next_order;
} timers_t;

void timers_set(timers_t *self, loop_timer_t *timer, usec_t at);
void timers_remove(timers_t *self, loop_timer_t *timer);
void timers_clear(timers_t *self);

/* When the first is due, or NEVER. */
usec_t timers_first(const timers_t *self);
loop_timer_t *timers_pop(timers_t *self);
