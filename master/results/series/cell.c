#include "master/results/series/cell.h"

void cell_clear(cell_t *self)
{
    for (size_t i = 0; i < CELL_TIMES; i++)
        g_clear_pointer(&self->times[i], histogram_list_unref);
}

size_t cell_bytes(const cell_t *self)
{
    size_t bytes = 0;
    for (size_t i = 0; i < CELL_TIMES; i++)
        bytes += histogram_list_bytes(self->times[i]);
    return bytes;
}

void cell_counts_add(cell_counts_t *self, const cell_counts_t *other)
{
    self->failures += other->failures;
    self->bytes_received += other->bytes_received;
    self->opened += other->opened;
    self->sent += other->sent;
    if (other->open_second > self->open_second) {
        self->open_second = other->open_second;
        self->open = 0;
    }
    if (other->open_second == self->open_second)
        self->open += other->open;
}

void cell_sum_add(cell_sum_t *self, const cell_t *cell)
{
    cell_counts_add(&self->counts, &cell->counts);
    for (size_t i = 0; i < CELL_TIMES; i++)
        histogram_list_sum(cell->times[i], &self->times[i]);
}

void cell_sum_reset(cell_sum_t *self)
{
    self->counts = (cell_counts_t){0};
    for (size_t i = 0; i < CELL_TIMES; i++)
        histogram_reset(&self->times[i]);
}

void cell_sum_clear(cell_sum_t *self)
{
    for (size_t i = 0; i < CELL_TIMES; i++)
        histogram_clear(&self->times[i]);
}
