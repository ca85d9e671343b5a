#include "common/csv/table.h"

#include "common/base/text.h"
#include "common/csv/layout.h"

struct table {
    char *name;
    GBytes *content;
    csv_reader_t reader;
    GArray *offsets;   /* uint32_t */
    GPtrArray *names;  /* of the columns; one with no name is left out */
    GArray *positions; /* size_t: each column's place in a record */
    size_t width;      /* cells up to the last column */
    bool trims;        /* the header has spaces around its names, so they are layout */
    view_t *row;
    GString *unquoted;
};

static view_t view_of_bytes(GBytes *bytes)
{
    size_t length = g_bytes_get_size(bytes);
    return (view_t){length > 0 ? g_bytes_get_data(bytes, NULL) : "", length};
}

static bool convert(table_t *self, const char *encoding, GError **error)
{
    view_t text = self->reader.text;
    gsize read = 0;
    gsize written = 0;
    g_autoptr(GError) cause = NULL;
    char *converted =
        g_convert(text.data, (gssize)text.length, "UTF-8", encoding, &read, &written, &cause);
    if (cause && cause->code != G_CONVERT_ERROR_ILLEGAL_SEQUENCE)
        return csv_reader_fail(&self->reader, 0, error,
                               "unknown encoding \"%s\"; `iconv -l` lists the names", encoding);
    if (!converted || read < text.length) {
        g_free(converted);
        return csv_reader_fail(&self->reader, read, error, "this is not %s text; check `encoding`",
                               encoding);
    }
    g_bytes_unref(self->content);
    self->content = g_bytes_new_take(converted, written);
    self->reader.text = view_of_bytes(self->content);
    return true;
}

static bool decode(table_t *self, const char *encoding, GError **error)
{
    static const char BOM[] = "\xef\xbb\xbf";
    view_t *text = &self->reader.text;
    if (!encoding && (csv_starts_with(*text, "\xff\xfe") || csv_starts_with(*text, "\xfe\xff")))
        encoding = "UTF-16";
    bool is_utf8 = !encoding || g_ascii_strcasecmp(encoding, "UTF-8") == 0;
    if (!is_utf8 && !csv_starts_with(*text, BOM) && !convert(self, encoding, error))
        return false;
    if (csv_starts_with(*text, BOM))
        *text = (view_t){text->data + strlen(BOM), text->length - strlen(BOM)};

    const char *bad = NULL;
    if (text->length > UINT32_MAX)
        return csv_reader_fail(&self->reader, 0, error, "the file is larger than 4 GB");
    if (g_utf8_validate_len(text->data, text->length, &bad))
        return true;
    return csv_reader_fail(&self->reader, (size_t)(bad - text->data), error,
                           "this is not UTF-8 text (byte 0x%02x); save the file as \"CSV UTF-8\", "
                           "or name its encoding, such as encoding = \"windows-1252\"",
                           (unsigned char)*bad);
}

/* Takes over `name`. */
static void add_column(table_t *self, char *name, size_t position)
{
    g_ptr_array_add(self->names, name);
    g_array_append_val(self->positions, position);
    self->width = position + 1;
}

static void add_header_cell(table_t *self, size_t position)
{
    const csv_cell_t *cell = &self->reader.cells[position];
    view_t text = csv_trimmed(cell->text);
    if (text.length == 0)
        return;
    GString *name = g_string_new(NULL);
    if (cell->quoted)
        csv_append_unquoted(name, text);
    else
        g_string_append_len(name, text.data, (gssize)text.length);
    self->trims |= !cell->quoted && text.length < cell->text.length;
    add_column(self, g_string_free(name, FALSE), position);
}

static bool check_names_differ(const table_t *self, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < self->names->len; i++) {
        if (g_hash_table_add(seen, self->names->pdata[i]))
            continue;
        g_autofree char *name = text_printable(view_of(self->names->pdata[i]));
        return csv_reader_fail(&self->reader, self->reader.start, error,
                               "two columns are named \"%s\"; rename one, or give every name "
                               "with `columns`",
                               name);
    }
    return true;
}

static bool read_columns(table_t *self, const char *const *given, GError **error)
{
    if (given) {
        for (size_t i = 0; given[i]; i++)
            add_column(self, g_strdup(given[i]), i);
    } else {
        if (!csv_reader_next_filled(&self->reader, error))
            return false;
        for (size_t i = 0; i < self->reader.count; i++)
            add_header_cell(self, i);
    }
    return check_names_differ(self, error);
}

static bool fail_on_ragged_row(const table_t *self, const table_options_t *options, size_t header,
                               GError **error)
{
    const csv_reader_t *reader = &self->reader;
    bool too_long = reader->width > self->width;
    size_t count = too_long ? reader->width : reader->count;
    g_autoptr(GString) cause = g_string_new(NULL);
    g_string_printf(cause, "this row has %zu value%s, but ", count, text_plural((gint64)count));
    if (options->columns)
        g_string_append_printf(cause, "`columns` names %zu", self->width);
    else
        g_string_append_printf(cause, "the header on line %zu has %zu",
                               csv_reader_line(reader, header), self->width);
    if (too_long)
        g_string_append(cause, "; put quotes around a value that holds the delimiter");
    if (self->offsets->len < 3 && options->skip < 0)
        g_string_append(cause, "; if a title comes first, set `skip` to the number of its lines");
    return csv_reader_fail(reader, reader->start, error, "%s", cause->str);
}

static bool index_rows(table_t *self, const table_options_t *options, GError **error)
{
    csv_reader_t *reader = &self->reader;
    size_t header = reader->start;
    while (csv_reader_next_filled(reader, error)) {
        if (reader->filled == 0)
            return self->offsets->len > 0 ||
                   csv_reader_fail(reader, header, error, "the file has no rows of data");
        if (reader->count < self->width || reader->width > self->width)
            return fail_on_ragged_row(self, options, header, error);
        uint32_t offset = (uint32_t)reader->start;
        g_array_append_val(self->offsets, offset);
    }
    return false;
}

table_t *table_new(const char *name, GBytes *content, const table_options_t *options,
                   GError **error)
{
    table_t *self = g_new0(table_t, 1);
    self->name = g_strdup(name);
    self->content = g_bytes_ref(content);
    self->reader = (csv_reader_t){.name = self->name, .text = view_of_bytes(content)};
    self->offsets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    self->names = g_ptr_array_new_with_free_func(g_free);
    self->positions = g_array_new(FALSE, FALSE, sizeof(size_t));
    self->unquoted = g_string_new(NULL);
    if (decode(self, options->encoding, error) && csv_layout_find(&self->reader, options, error) &&
        read_columns(self, options->columns, error) && index_rows(self, options, error))
        self->row = g_new(view_t, self->names->len);
    else
        table_destroy(&self);
    return self;
}

void table_destroy(table_t **self)
{
    table_t *table = g_steal_pointer(self);
    if (!table)
        return;
    csv_reader_clear(&table->reader);
    g_bytes_unref(table->content);
    g_array_unref(table->offsets);
    g_ptr_array_unref(table->names);
    g_array_unref(table->positions);
    g_string_free(table->unquoted, TRUE);
    g_free(table->row);
    g_free(table->name);
    g_free(table);
}

size_t table_row_count(const table_t *self)
{
    return self->offsets->len;
}

size_t table_column_count(const table_t *self)
{
    return self->names->len;
}

const char *table_column_name(const table_t *self, size_t column)
{
    return self->names->pdata[column];
}

static view_t value_of(table_t *self, const csv_cell_t *cell)
{
    if (!cell->quoted)
        return self->trims ? csv_trimmed(cell->text) : cell->text;
    if (!memchr(cell->text.data, '"', cell->text.length))
        return cell->text;
    size_t start = self->unquoted->len;
    csv_append_unquoted(self->unquoted, cell->text);
    return (view_t){self->unquoted->str + start, self->unquoted->len - start};
}

const view_t *table_row(table_t *self, size_t row)
{
    csv_reader_t *reader = &self->reader;
    reader->offset = g_array_index(self->offsets, uint32_t, row);
    csv_reader_next(reader, NULL);
    /* Room for the whole record, so that the buffer cannot move under the earlier views. */
    g_string_truncate(g_string_set_size(self->unquoted, reader->offset - reader->start), 0);
    for (size_t i = 0; i < self->names->len; i++)
        self->row[i] = value_of(self, &reader->cells[g_array_index(self->positions, size_t, i)]);
    return self->row;
}
