#include "common/csv/layout.h"

enum { SAMPLE_ROWS = 24, MAX_TITLE_ROWS = 5 };

typedef struct {
    size_t start, count, filled, width;
    bool after_gap; /* an empty row lies just above */
    bool spaced;    /* a space follows the first delimiter, as in a sentence */
    bool remark;    /* one value that starts with "# " */
} row_shape_t;

/* The first rows that are not empty, as one delimiter splits them. */
typedef struct {
    char delimiter;
    row_shape_t rows[SAMPLE_ROWS];
    size_t count;
    size_t header; /* index into rows */
    enum { FIT_NONE, FIT_PADDING, FIT_RAGGED, FIT_EVEN } fit;
} first_rows_t;

/* Excel's "sep=;" on the first line, or 0. */
static char declared_delimiter(view_t text)
{
    size_t quotes = text.length > 0 && text.data[0] == '"';
    size_t end = strlen("sep=;") + 2 * quotes;
    if (text.length <= end || g_ascii_strncasecmp(text.data + quotes, "sep=", 4) != 0)
        return 0;
    char delimiter = text.data[quotes + 4];
    bool usable = delimiter == '\t' || (g_ascii_isprint(delimiter) && delimiter != '"');
    bool ends = text.data[end] == '\r' || text.data[end] == '\n' || text.data[end] == delimiter;
    return (char)(usable && ends ? delimiter : 0);
}

static row_shape_t row_of(const csv_reader_t *reader, bool after_gap)
{
    const csv_cell_t *cells = reader->cells;
    return (row_shape_t){.start = reader->start,
                         .count = reader->count,
                         .filled = reader->filled,
                         .width = reader->width,
                         .after_gap = after_gap,
                         .spaced = reader->width > 1 && csv_starts_with(cells[1].text, " "),
                         .remark = reader->width == 1 && csv_starts_with(cells[0].text, "# ")};
}

static void read_sample(csv_reader_t *reader, first_rows_t *sample)
{
    size_t start = reader->offset;
    reader->delimiter = sample->delimiter;
    while (sample->count < SAMPLE_ROWS) {
        size_t expected = reader->offset;
        if (!csv_reader_next_filled(reader, NULL) || reader->filled == 0)
            break;
        sample->rows[sample->count++] = row_of(reader, reader->start > expected);
    }
    reader->offset = start;
}

static bool is_even(const first_rows_t *sample, size_t width)
{
    for (size_t i = sample->header; i < sample->count; i++) {
        if (sample->rows[i].count < width || sample->rows[i].width > width)
            return false;
    }
    return true;
}

/* Rows of one value, above the first row of several, may be a title. */
static size_t possible_title_rows(const first_rows_t *sample)
{
    for (size_t i = 0; i <= MAX_TITLE_ROWS && i + 1 < sample->count; i++) {
        if (sample->rows[i].filled > 1)
            return i;
    }
    return 0;
}

/* A title is beyond doubt when an empty row or "# " sets it off, or a spreadsheet has padded it
 * to the width of several columns. Otherwise it could be the header of a single column. */
static bool has_clear_title(const first_rows_t *sample)
{
    const row_shape_t *header = &sample->rows[sample->header];
    if (header[-1].remark && sample->rows[0].remark)
        return true;
    if (header[1].after_gap && !header->after_gap)
        return false;
    return header->after_gap || (header->filled > 2 && header[-1].count >= header->width);
}

static void judge(first_rows_t *sample, const table_options_t *options)
{
    if (sample->count == 0)
        return;
    if (!options->columns && options->skip < 0)
        sample->header = possible_title_rows(sample);
    const row_shape_t *header = &sample->rows[sample->header];
    size_t width = options->columns ? g_strv_length((char **)options->columns) : header->width;
    bool even = is_even(sample, width);
    if (sample->header > 0 && !even && !has_clear_title(sample))
        sample->header = 0;

    header = &sample->rows[sample->header];
    if (width > 1 && header->count > 1 && even)
        sample->fit = FIT_EVEN;
    else if (header->width > 1 && width > 1)
        sample->fit = FIT_RAGGED;
    else if (header->count > 1 && header->width == 1)
        sample->fit = FIT_PADDING;
}

static size_t header_start(const first_rows_t *sample)
{
    return sample->rows[sample->header].start;
}

/* Above 0 if `a` explains the file better. A delimiter that splits the first row outranks one
 * that needs a doubtful title. */
static int compare_samples(const first_rows_t *a, const first_rows_t *b)
{
    bool a_doubtful = a->header > 0 && !has_clear_title(a);
    bool b_doubtful = b->header > 0 && !has_clear_title(b);
    if (a->fit >= FIT_RAGGED && b->fit >= FIT_RAGGED && a_doubtful != b_doubtful)
        return a_doubtful ? -1 : 1;
    if (a->fit != b->fit)
        return a->fit > b->fit ? 1 : -1;
    return (header_start(a) < header_start(b)) - (header_start(a) > header_start(b));
}

static const char *delimiter_text(char delimiter)
{
    if (delimiter == '\t')
        return "\\t";
    return delimiter == ',' ? "," : ";";
}

static bool choose_sample(csv_reader_t *reader, const table_options_t *options,
                          const char *delimiters, first_rows_t *best, GError **error)
{
    char rival = 0;
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        first_rows_t sample = {.delimiter = *delimiter};
        read_sample(reader, &sample);
        judge(&sample, options);
        int order = 1;
        if (delimiter > delimiters)
            order = sample.fit == FIT_NONE ? -1 : compare_samples(&sample, best);
        if (order > 0)
            *best = sample;
        if (order >= 0)
            rival = (char)(order == 0 ? sample.delimiter : 0);
    }
    if (!rival || best->fit != FIT_EVEN)
        return true;
    return csv_reader_fail(reader, header_start(best), error,
                           "the columns could be separated in two ways; "
                           "set delimiter = \"%s\" or delimiter = \"%s\"",
                           delimiter_text(best->delimiter), delimiter_text(rival));
}

/* A title can be as wide as the table: in a file of one column, or as "Accounts, March". Only a
 * "# " or the gap below it tells, and those may as well be part of a name or an empty row. */
static size_t hidden_title_rows(const first_rows_t *sample)
{
    const row_shape_t *rows = sample->rows;
    size_t remarks = 0;
    while (remarks + 1 < sample->count && rows[remarks].remark)
        remarks++;
    if (remarks > 0)
        return remarks;
    return sample->count > 2 && rows[1].after_gap && !rows[2].after_gap &&
           (rows[0].width == 1 || (rows[0].spaced && !rows[1].spaced));
}

static bool fail_on_title(const csv_reader_t *reader, const first_rows_t *sample, size_t header,
                          GError **error)
{
    size_t first = csv_reader_line(reader, sample->rows[0].start);
    size_t other = csv_reader_line(reader, sample->rows[header].start);
    return csv_reader_fail(reader, sample->rows[0].start, error,
                           "this line could be a title or the header; set skip = %zu if the header "
                           "is line %zu, or skip = %zu if it is this one",
                           other - 1, other, first - 1);
}

bool csv_layout_find(csv_reader_t *reader, const table_options_t *options, GError **error)
{
    char declared = declared_delimiter(reader->text);
    for (int64_t i = 0; i < MAX(options->skip, declared != 0) && !csv_reader_at_end(reader); i++)
        csv_reader_skip_line(reader);

    const char given[] = {(char)(options->delimiter ? options->delimiter : declared), '\0'};
    first_rows_t sample = {0};
    if (!choose_sample(reader, options, *given ? given : ",;\t", &sample, error))
        return false;
    reader->delimiter = sample.delimiter;
    if (options->columns || options->skip >= 0)
        return true;
    if (sample.header > 0 && has_clear_title(&sample)) {
        reader->offset = header_start(&sample);
        return true;
    }
    size_t doubtful_rows = sample.header > 0 ? sample.header : hidden_title_rows(&sample);
    return doubtful_rows == 0 || fail_on_title(reader, &sample, doubtful_rows, error);
}
