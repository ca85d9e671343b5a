/* Works out a CSV file's delimiter and where its table begins, from its first rows. */
#pragma once

#include "common/csv/reader.h"
#include "common/csv/table.h"

/* Sets the reader's delimiter and moves it past any title. Fails, naming the option that would
 * settle it, when the file can be read in two ways. */
bool csv_layout_find(csv_reader_t *reader, const table_options_t *options, GError **error);
