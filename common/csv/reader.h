/* Splits CSV text into records in place. Unlike libcsv, it copies nothing and knows where each
 * record starts, which is what lets a table keep only offsets. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"

enum { CSV_MAX_CELLS = 16384 };

typedef struct {
    view_t text; /* without its quotes; those within are still doubled */
    bool quoted;
} csv_cell_t;

typedef struct {
    const char *name;
    view_t text;
    char delimiter;
    size_t offset; /* of the next record; the caller may move it */

    /* The record last read. */
    size_t start;
    csv_cell_t *cells;
    size_t count, capacity;
    size_t filled; /* cells that hold more than spaces */
    size_t width;  /* cells up to the last of those */
} csv_reader_t;

void csv_reader_clear(csv_reader_t *self);

static inline bool csv_reader_at_end(const csv_reader_t *self)
{
    return self->offset >= self->text.length;
}

/* Reads the record at `offset`, which may be empty. Lines end in LF, CRLF or CR. */
bool csv_reader_next(csv_reader_t *self, GError **error);

/* Reads on to a record with something in it. At the end of the text, `filled` is 0. */
bool csv_reader_next_filled(csv_reader_t *self, GError **error);

/* Moves past one line, whatever quotes it holds. */
void csv_reader_skip_line(csv_reader_t *self);

/* The line, from 1, on which that offset lies. Takes time in proportion to the offset. */
size_t csv_reader_line(const csv_reader_t *self, size_t offset);

/* Like error_set, with "name:line: " in front. */
bool csv_reader_fail(const csv_reader_t *self, size_t offset, GError **error, const char *format,
                     ...) G_GNUC_PRINTF(4, 5);

bool csv_starts_with(view_t text, const char *prefix);
view_t csv_trimmed(view_t text);

/* Appends a quoted cell's text with each doubled quote made single. */
void csv_append_unquoted(GString *out, view_t text);
