/* A CSV file is either refused with its name and line, or gives whole rows of UTF-8. */
#include "common/csv/table.h"

static void read_table(GBytes *content, table_options_t options)
{
    g_autoptr(GError) error = NULL;
    table_t *table = table_new("f", content, &options, &error);
    if (!table) {
        g_assert_true(g_str_has_prefix(error->message, "f:"));
        return;
    }
    for (size_t row = 0; row < table_row_count(table); row++) {
        const view_t *values = table_row(table, row);
        for (size_t i = 0; i < table_column_count(table); i++)
            g_assert_true(g_utf8_validate_len(values[i].data, values[i].length, NULL));
    }
    table_destroy(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const COLUMNS[] = {"a", "b", NULL};
    g_autoptr(GBytes) content = g_bytes_new_static(data, size);
    read_table(content, (table_options_t){.skip = -1});
    read_table(content, (table_options_t){.skip = -1, .columns = COLUMNS});
    read_table(content, (table_options_t){.skip = 1, .delimiter = ' ', .encoding = "latin1"});
    return 0;
}
