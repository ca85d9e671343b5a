/* Rows of cells, printed in aligned columns under a heading. */
#pragma once

#include <glib.h>

typedef struct columns columns_t;

columns_t *columns_new(void);

/* Adds a row, whose cells are separated by tabs. */
void columns_add(columns_t *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints a blank line, the heading and the rows, unless there are none. Frees `self`. */
void columns_print(columns_t *self, const char *heading, ...) G_GNUC_PRINTF(2, 3);

/* Appends to a list that is separated by commas. */
void list_add(GString *list, const char *format, ...) G_GNUC_PRINTF(2, 3);
