#include "cli/check/columns.h"

#include <stdio.h>

#include "common/base/text.h"

enum { MAX_COLUMNS = 8, GAP = 2 };

struct columns {
    GPtrArray *rows; /* of GStrv */
    int widths[MAX_COLUMNS];
};

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

columns_t *columns_new(void)
{
    columns_t *self = g_new0(columns_t, 1);
    self->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    return self;
}

void columns_add(columns_t *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *row = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char **cells = g_strsplit(row, "\t", MAX_COLUMNS);
    for (size_t i = 0; cells[i]; i++) {
        g_autofree char *raw = cells[i];
        cells[i] = text_printable(view_of(raw));
        /* The last cell of a row runs on, and widens nothing. */
        if (cells[i + 1])
            self->widths[i] = MAX(self->widths[i], width_of(cells[i]));
    }
    g_ptr_array_add(self->rows, cells);
}

static void print_row(const columns_t *self, char **cells)
{
    g_autoptr(GString) line = g_string_new("  ");
    for (size_t i = 0; cells[i]; i++)
        g_string_append_printf(line, "%s%*s", cells[i],
                               MAX(self->widths[i] - width_of(cells[i]), 0) + GAP, "");
    puts(g_strchomp(line->str));
}

void columns_print(columns_t *self, const char *heading, ...)
{
    va_list arguments;
    va_start(arguments, heading);
    g_autofree char *text = g_strdup_vprintf(heading, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(view_of(text));
    if (self->rows->len > 0)
        printf("\n%s\n", printable);
    for (size_t i = 0; i < self->rows->len; i++)
        print_row(self, self->rows->pdata[i]);
    g_ptr_array_unref(self->rows);
    g_free(self);
}

void list_add(GString *list, const char *format, ...)
{
    if (list->len > 0)
        g_string_append(list, ", ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}
