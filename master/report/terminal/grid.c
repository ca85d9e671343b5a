#include "master/report/terminal/grid.h"

#include "common/base/text.h"

enum { GAP = 2, USEFUL_NAME = 24, MIN_NAME = 8, MAX_NAME_LENGTH = 100 };

typedef struct {
    char *text;
    style_t style;
} cell_t;

struct grid {
    const grid_column_t *figures;
    size_t column_count;
    int *widths; /* 0 for a column that is left out */
    GArray *cells;
    size_t rule_at; /* the index of the cell that it comes before */
};

static void cell_clear(void *cell)
{
    g_free(((cell_t *)cell)->text);
}

grid_t *grid_new(const char *first_title, const grid_column_t *columns)
{
    grid_t *self = g_new(grid_t, 1);
    *self = (grid_t){.figures = columns,
                     .column_count = 1,
                     .cells = g_array_new(FALSE, FALSE, sizeof(cell_t)),
                     .rule_at = G_MAXSIZE};
    g_array_set_clear_func(self->cells, cell_clear);
    while (columns[self->column_count - 1].title)
        self->column_count++;
    self->widths = g_new0(int, self->column_count);
    grid_add(self, STYLE_ACCENT, first_title);
    for (; columns->title; columns++)
        grid_add(self, STYLE_ACCENT, columns->title);
    return self;
}

void grid_add(grid_t *self, style_t style, const char *text)
{
    cell_t cell = {text_printable(view_of(text)), style};
    int *width = &self->widths[self->cells->len % self->column_count];
    *width = MAX(*width, screen_measure(cell.text));
    g_array_append_val(self->cells, cell);
}

void grid_add_rule(grid_t *self)
{
    self->rule_at = self->cells->len;
}

static int width_of_figures(const grid_t *self)
{
    int width = 0;
    for (size_t i = 1; i < self->column_count; i++)
        width += self->widths[i] > 0 ? GAP + self->widths[i] : 0;
    return width;
}

static bool drop_a_column(grid_t *self)
{
    size_t chosen = 0;
    int highest = 0;
    for (size_t i = 1; i < self->column_count; i++) {
        if (self->widths[i] > 0 && self->figures[i - 1].expendable > highest) {
            highest = self->figures[i - 1].expendable;
            chosen = i;
        }
    }
    if (chosen > 0)
        self->widths[chosen] = 0;
    return chosen > 0;
}

static void fit(grid_t *self, int room)
{
    int name = MIN(self->widths[0], MAX_NAME_LENGTH);
    while (MIN(name, USEFUL_NAME) + width_of_figures(self) > room && drop_a_column(self))
        continue;
    self->widths[0] = MIN(name, MAX(room - width_of_figures(self), MIN_NAME));
}

static void draw(const grid_t *self, screen_t *screen)
{
    for (size_t i = 0; i < self->cells->len; i++) {
        const cell_t *cell = &g_array_index(self->cells, cell_t, i);
        size_t column = i % self->column_count;
        int width = self->widths[column];
        if (i == self->rule_at) {
            screen_repeat(screen, STYLE_DIM, screen_pick(screen, "─", "-"),
                          self->widths[0] + width_of_figures(self));
            screen_end_line(screen);
        }
        if (width > 0)
            screen_add_fitted(screen, cell->style, cell->text, column > 0 ? GAP + width : width,
                              column > 0);
        if (column + 1 == self->column_count)
            screen_end_line(screen);
    }
}

void grid_finish(grid_t **self_pointer, screen_t *screen)
{
    grid_t *self = g_steal_pointer(self_pointer);
    fit(self, screen->width - 1);
    draw(self, screen);
    g_array_unref(self->cells);
    g_free(self->widths);
    g_free(self);
}
