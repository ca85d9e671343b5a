/* A table that fits the screen, by leaving out its lesser columns and shortening the first. */
#pragma once

#include "master/report/terminal/screen.h"

typedef struct grid grid_t;

/* A list of columns ends with a NULL title. They hold figures, and follow the one of names. */
typedef struct {
    const char *title;
    int expendable; /* the highest goes first when there is no room; 0 never does */
} grid_column_t;

/* `columns` must outlive the grid. */
grid_t *grid_new(const char *first_title, const grid_column_t *columns);

/* Cells fill each row from the left. */
void grid_add(grid_t *self, style_t style, const char *text);

/* Draws a line above the next row. */
void grid_add_rule(grid_t *self);

/* Draws the grid and frees it. */
void grid_finish(grid_t **self, screen_t *screen);
