#include "worker/loop/timers.h"

#include <glib.h>

/* Four children make the heap half as deep as two, which saves cache misses at a million timers. */
enum { CHILDREN = 4 };

typedef struct timers_entry {
    usec_t at;
    uint64_t order;
    loop_timer_t *timer;
} entry_t;

static bool precedes(const entry_t *a, const entry_t *b)
{
    return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void put(timers_t *self, uint32_t index, entry_t entry)
{
    self->entries[index] = entry;
    entry.timer->slot = index + 1;
}

static uint32_t earliest_child(const timers_t *self, uint32_t parent)
{
    uint32_t first = parent * CHILDREN + 1, best = first;
    for (uint32_t child = first + 1; child < MIN(first + CHILDREN, self->count); child++) {
        if (precedes(&self->entries[child], &self->entries[best]))
            best = child;
    }
    return best;
}

/* Fills the hole at `index`, moving it up or down to where `entry` belongs. */
static void settle(timers_t *self, uint32_t index, entry_t entry)
{
    while (index > 0 && precedes(&entry, &self->entries[(index - 1) / CHILDREN])) {
        put(self, index, self->entries[(index - 1) / CHILDREN]);
        index = (index - 1) / CHILDREN;
    }
    for (uint32_t child; (child = earliest_child(self, index)) < self->count; index = child) {
        if (!precedes(&self->entries[child], &entry))
            break;
        put(self, index, self->entries[child]);
    }
    put(self, index, entry);
}

void timers_set(timers_t *self, loop_timer_t *timer, usec_t at)
{
    if (!timer->slot && self->count == self->capacity) {
        self->capacity = MAX(64, self->capacity * 2);
        self->entries = g_renew(entry_t, self->entries, self->capacity);
    }
    uint32_t index = timer->slot ? timer->slot - 1 : self->count++;
    settle(self, index, (entry_t){at, self->next_order++, timer});
}

void timers_remove(timers_t *self, loop_timer_t *timer)
{
    if (!timer->slot)
        return;
    uint32_t index = timer->slot - 1;
    timer->slot = 0;
    if (index != --self->count)
        settle(self, index, self->entries[self->count]);
}

void timers_clear(timers_t *self)
{
    g_free(self->entries);
    *self = (timers_t){0};
}

usec_t timers_first(const timers_t *self)
{
    return self->count > 0 ? self->entries[0].at : NEVER;
}

loop_timer_t *timers_pop(timers_t *self)
{
    loop_timer_t *timer = self->entries[0].timer;
    timers_remove(self, timer);
    return timer;
}
