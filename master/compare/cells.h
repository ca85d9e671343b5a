/* A comparison's rows as the text of a table, the same in every output. */
#pragma once

#include <jansson.h>

#include "master/report/terminal/screen.h"

typedef enum {
    CELL_BEFORE,
    CELL_AFTER,
    CELL_CHANGE,
    CELL_RANGE,
    CELL_RATE_BEFORE,
    CELL_RATE_AFTER,
    CELL_FAILED_BEFORE,
    CELL_FAILED_AFTER,
    CELL_ANSWER,
    CELL_COUNT
} cell_column_t;

typedef struct {
    char text[80]; /* never a user's */
    style_t style;
} cell_t;

/* The figure in a row's first columns: its latency, or the load of a capacity. */
const json_t *cells_main_figure(const json_t *row);

cell_t cells_at(const json_t *row, cell_column_t column);

/* The titles over a row's names and figures. The total goes with the requests. */
const char *cells_section(const json_t *row);
cell_t cells_title(const json_t *comparison, const json_t *row, cell_column_t column);

/* The index after the last row that shares a table with this one. */
size_t cells_section_end(const json_t *rows, size_t first);

/* "shop.lua, 50 users, 30s, 2 workers, pass, commit=1a2b". The caller frees it. */
char *cells_run(const json_t *run);

/* The limits as a sentence. The caller frees it. */
char *cells_limits(const json_t *comparison);
