/* A CSV file as rows of text. It keeps the file's bytes and one offset for each row. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"
#include "common/base/view.h"

typedef struct table table_t;

typedef struct {
    char delimiter;             /* 0: whichever of comma, semicolon and tab the file uses */
    const char *encoding;       /* NULL: UTF-8 */
    int64_t skip;               /* lines before the header; -1 when not given */
    const char *const *columns; /* names, NULL-terminated, for a file with no header; or NULL */
} table_options_t;

/* Checks the whole file. Errors start with "name:line: ". Takes a reference to `content`. */
table_t *table_new(const char *name, GBytes *content, const table_options_t *options,
                   GError **error);
void table_destroy(table_t **self);

size_t table_row_count(const table_t *self);
size_t table_column_count(const table_t *self);
const char *table_column_name(const table_t *self, size_t column);

/* One view for each column, valid until the next call. */
const view_t *table_row(table_t *self, size_t row);
