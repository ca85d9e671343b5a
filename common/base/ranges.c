#include "common/base/ranges.h"

static range_t *run_at(const ranges_t *self, guint index)
{
    return &g_array_index(self->runs, range_t, index);
}

/* Numbers that come back one at a time must not leave a run each. */
static void join_to_next(ranges_t *self, guint index)
{
    range_t *higher = run_at(self, index), *lower = higher + 1;
    if (index + 1 == self->runs->len || lower->first + lower->count != higher->first)
        return;
    lower->count += higher->count;
    g_array_remove_index(self->runs, index);
}

void ranges_add(ranges_t *self, int64_t first, int64_t count)
{
    if (count <= 0)
        return;
    if (!self->runs)
        self->runs = g_array_new(FALSE, FALSE, sizeof(range_t));
    guint index = 0;
    for (guint end = self->runs->len; index < end;) {
        guint middle = (index + end) / 2;
        if (run_at(self, middle)->first < first)
            end = middle;
        else
            index = middle + 1;
    }
    g_array_insert_val(self->runs, index, ((range_t){first, count}));
    join_to_next(self, index);
    if (index > 0)
        join_to_next(self, index - 1);
    self->total += count;
}

void ranges_add_all(ranges_t *self, const GArray *runs)
{
    for (guint i = runs->len; i-- > 0;) {
        range_t run = g_array_index(runs, range_t, i);
        ranges_add(self, run.first, run.count);
    }
}

void ranges_clear(ranges_t *self)
{
    g_clear_pointer(&self->runs, g_array_unref);
    self->total = 0;
}

range_t ranges_take(ranges_t *self, int64_t most)
{
    range_t *lowest = run_at(self, self->runs->len - 1);
    range_t taken = {lowest->first, MIN(most, lowest->count)};
    lowest->first += taken.count;
    lowest->count -= taken.count;
    self->total -= taken.count;
    if (lowest->count == 0)
        g_array_set_size(self->runs, self->runs->len - 1);
    return taken;
}
