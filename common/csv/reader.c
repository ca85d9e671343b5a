#include "common/csv/reader.h"

void csv_reader_clear(csv_reader_t *self)
{
    g_clear_pointer(&self->cells, g_free);
    self->count = self->capacity = 0;
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t';
}

bool csv_starts_with(view_t text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

view_t csv_trimmed(view_t text)
{
    while (text.length > 0 && is_space(text.data[0]))
        text = (view_t){text.data + 1, text.length - 1};
    while (text.length > 0 && is_space(text.data[text.length - 1]))
        text.length--;
    return text;
}

void csv_append_unquoted(GString *out, view_t text)
{
    for (size_t i = 0; i < text.length; i += text.data[i] == '"' ? 2 : 1)
        g_string_append_c(out, text.data[i]);
}

void csv_reader_skip_line(csv_reader_t *self)
{
    const char *text = self->text.data;
    while (!csv_reader_at_end(self) && !is_line_end(text[self->offset]))
        self->offset++;
    if (!csv_reader_at_end(self) && text[self->offset] == '\r')
        self->offset++;
    if (!csv_reader_at_end(self) && text[self->offset] == '\n')
        self->offset++;
}

size_t csv_reader_line(const csv_reader_t *self, size_t offset)
{
    const char *text = self->text.data;
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    return line;
}

bool csv_reader_fail(const csv_reader_t *self, size_t offset, GError **error, const char *format,
                     ...)
{
    if (!error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, "%s:%zu: %s", self->name, csv_reader_line(self, offset), cause);
}

static size_t after_spaces(const csv_reader_t *self, size_t at)
{
    while (at < self->text.length && self->text.data[at] == ' ' && self->delimiter != ' ')
        at++;
    return at;
}

static size_t end_of_cell(const csv_reader_t *self, size_t at)
{
    const char *text = self->text.data;
    while (at < self->text.length && text[at] != self->delimiter && !is_line_end(text[at]))
        at++;
    return at;
}

/* The offset of the quote that closes a cell whose text starts at `at`, or 0. */
static size_t closing_quote(view_t text, size_t at)
{
    for (const char *quote; (quote = memchr(text.data + at, '"', text.length - at)); at += 2) {
        at = (size_t)(quote - text.data);
        if (at + 1 == text.length || quote[1] != '"')
            return at;
    }
    return 0;
}

static bool read_quoted(csv_reader_t *self, size_t opening, csv_cell_t *cell, GError **error)
{
    size_t closing = closing_quote(self->text, opening + 1);
    if (closing == 0)
        return csv_reader_fail(self, opening, error, "a quote opens here and is never closed");
    *cell = (csv_cell_t){{self->text.data + opening + 1, closing - opening - 1}, true};
    self->offset = after_spaces(self, closing + 1);
    if (end_of_cell(self, self->offset) == self->offset)
        return true;
    return csv_reader_fail(self, opening, error,
                           "a quote opens here and is not closed at the end of its value; "
                           "write a quote inside a quoted value as \"\"");
}

static bool read_cell(csv_reader_t *self, csv_cell_t *cell, GError **error)
{
    size_t start = self->offset;
    size_t first = after_spaces(self, start);
    if (first < self->text.length && self->text.data[first] == '"')
        return read_quoted(self, first, cell, error);
    self->offset = end_of_cell(self, first);
    *cell = (csv_cell_t){{self->text.data + start, self->offset - start}, false};
    return true;
}

static bool add_cell(csv_reader_t *self, GError **error)
{
    if (self->count == CSV_MAX_CELLS)
        return csv_reader_fail(self, self->start, error, "a row has more than %d values",
                               CSV_MAX_CELLS);
    if (self->count == self->capacity) {
        self->capacity = MAX(2 * self->capacity, 16);
        self->cells = g_renew(csv_cell_t, self->cells, self->capacity);
    }
    csv_cell_t *cell = &self->cells[self->count++];
    *cell = (csv_cell_t){0};
    if (!read_cell(self, cell, error))
        return false;
    if (csv_trimmed(cell->text).length > 0) {
        self->filled++;
        self->width = self->count;
    }
    return true;
}

bool csv_reader_next(csv_reader_t *self, GError **error)
{
    self->start = self->offset;
    self->count = self->filled = self->width = 0;
    for (; add_cell(self, error); self->offset++) {
        if (csv_reader_at_end(self) || self->text.data[self->offset] != self->delimiter) {
            csv_reader_skip_line(self);
            return true;
        }
    }
    return false;
}

bool csv_reader_next_filled(csv_reader_t *self, GError **error)
{
    do {
        if (!csv_reader_next(self, error))
            return false;
    } while (self->filled == 0 && !csv_reader_at_end(self));
    return true;
}
