#include "common/base/ranges.h"

void ranges_add(ranges_t *self, int64_t first, int64_t count)
{
    if (count <= 0)
        return;
    if (!self->runs)
        self->runs = g_array_new(FALSE, FALSE, sizeof(range_t));
    guint index = self->runs->len;
    while (index > 0 && g_array_index(self->runs, range_t, index - 1).first < first)
        index--;
    range_t run = {first, count};
    g_array_insert_val(self->runs, index, run);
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
    range_t *lowest = &g_array_index(self->runs, range_t, self->runs->len - 1);
    range_t taken = {lowest->first, MIN(most, lowest->count)};
    lowest->first += taken.count;
    lowest->count -= taken.count;
    self->total -= taken.count;
    if (lowest->count == 0)
        g_array_set_size(self->runs, self->runs->len - 1);
    return taken;
}
