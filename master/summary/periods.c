#include "master/summary/periods.h"

#include <glib.h>
#include <string.h>

static usec_t gap_before(const periods_t *self, size_t index)
{
    return self->items[index].from - self->items[index - 1].until;
}

static void join_nearest(periods_t *self)
{
    size_t nearest = 1;
    for (size_t i = 2; i < self->count; i++)
        nearest = gap_before(self, i) < gap_before(self, nearest) ? i : nearest;
    self->items[nearest - 1].until = self->items[nearest].until;
    self->count--;
    memmove(&self->items[nearest], &self->items[nearest + 1],
            (self->count - nearest) * sizeof *self->items);
}

void periods_add(periods_t *self, usec_t from, usec_t until)
{
    for (; self->count > 0 && self->items[self->count - 1].until >= from; self->count--)
        from = MIN(from, self->items[self->count - 1].from);
    self->items[self->count].from = from;
    self->items[self->count++].until = until;
    if (self->count > PERIODS_MAX)
        join_nearest(self);
}

void periods_merge(periods_t *self, const periods_t *later)
{
    for (size_t i = 0; i < later->count; i++)
        periods_add(self, later->items[i].from, later->items[i].until);
}

json_t *periods_json(const periods_t *self, usec_t from, usec_t until)
{
    json_t *list = json_array();
    for (size_t i = 0; i < self->count; i++) {
        usec_t start = MAX(self->items[i].from, from), end = MIN(self->items[i].until, until);
        if (end > start)
            json_array_append_new(list, json_pack("{sfsf}", "time_s", clock_seconds(start),
                                                  "width_s", clock_seconds(end - start)));
    }
    return list;
}
