#include "master/results/series/spans.h"

static const cell_t *next_cell(const spans_t *self)
{
    const GArray *cells = self->series->cells;
    return self->next_cell < cells->len ? &g_array_index(cells, cell_t, self->next_cell) : NULL;
}

static usec_t time_of(const spans_range_t *range, int64_t second)
{
    return CLAMP((range->origin + second) * SECOND, range->from, range->until);
}

bool spans_next(spans_t *self)
{
    const spans_range_t *range = self->range;
    if (self->next_second >= range->seconds) {
        cell_sum_clear(&self->sum);
        return false;
    }
    const cell_t *cell = next_cell(self);
    self->start = time_of(range, self->next_second);
    self->next_second +=
        cell && cell->start == self->next_second ? MAX(cell->width, self->width) : self->width;
    if (time_of(range, range->seconds) - time_of(range, self->next_second) < self->narrowest)
        self->next_second = range->seconds;
    self->end = time_of(range, self->next_second);
    cell_sum_reset(&self->sum);
    for (; (cell = next_cell(self)) && cell->start < self->next_second; self->next_cell++)
        cell_sum_add(&self->sum, cell);
    return true;
}
