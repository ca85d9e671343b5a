#include "cli/import/jmeter/flow/csv.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/file.h"
#include "cli/import/jmeter/expression/variable.h"
#include "common/csv/table.h"

/* A file that is dealt out is held as Lua strings, so a larger one is left to throng.csv. */
enum { MAX_UNNAMED_COLUMNS = 64, MAX_DEALT_BYTES = 16 << 20 };

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *element;
    jmx_file_t file;
    GBytes *content; /* empty if the file is missing */
    const char *delimiter;
    const char *encoding; /* NULL for UTF-8 */
    GPtrArray *columns;   /* empty if the first line names them */
    bool skips, is_quoted, recycles, stops, is_per_thread;
    const char *reader; /* data sets with the same one take rows from one another */
} data_set_t;

static GPtrArray *named_columns(jmx_t *self, const element_t *element)
{
    GPtrArray *columns = writer_list(self->writer);
    g_auto(GStrv) names = g_strsplit(jmx_fixed(self, element, "variableNames"), ",", -1);
    for (char **name = names; *name; name++)
        if (**name)
            writer_add(self->writer, columns, "%s", g_strstrip(*name));
    return columns;
}

static void read_settings(data_set_t *self)
{
    jmx_t *jmx = self->jmx;
    const element_t *element = self->element;
    const char *delimiter = jmx_fixed(jmx, element, "delimiter");
    const char *encoding = jmx_fixed(jmx, element, "fileEncoding");
    const char *sharing = jmx_fixed(jmx, element, "shareMode");
    self->delimiter = !*delimiter ? "," : strcmp(delimiter, "\\t") == 0 ? "\t" : delimiter;
    if (!g_regex_match_simple("^(utf-?8|(us-)?ascii|)$", encoding, G_REGEX_CASELESS, 0))
        self->encoding = encoding;
    self->columns = named_columns(jmx, element);
    self->skips = self->columns->len && jmx_flag(jmx, element, "ignoreFirstLine", false);
    self->is_quoted = jmx_flag(jmx, element, "quotedData", false);
    self->recycles = jmx_flag(jmx, element, "recycle", true);
    self->stops = !self->recycles && jmx_flag(jmx, element, "stopThread", false);
    self->is_per_thread = strcmp(sharing, "shareMode.thread") == 0;
    bool is_own = self->is_per_thread || strcmp(sharing, "shareMode.group") == 0;
    self->reader = writer_format(self->writer, "%s %p %s", *sharing ? sharing : "shareMode.all",
                                 is_own ? (void *)jmx->group->element : NULL, self->file.lua);
}

static bool has_one_group(const data_set_t *self)
{
    GHashTable *readers = self->jmx->survey->readers;
    void *group = (void *)self->jmx->group->element, *known;
    if (g_hash_table_lookup_extended(readers, self->reader, NULL, &known) && known != group)
        group = NULL;
    g_hash_table_insert(readers, g_strdup(self->reader), group);
    return group != NULL;
}

static view_t text_of(const data_set_t *self)
{
    size_t size;
    const char *data = g_bytes_get_data(self->content, &size);
    return (view_t){size ? data : "", size};
}

/* Dealing gives the rows that JMeter would, on any number of workers. */
static bool can_be_dealt(const data_set_t *self)
{
    view_t text = text_of(self);
    bool is_shared_out = has_one_group(self) && !self->stops && !self->jmx->group->is_open;
    return (self->is_per_thread || is_shared_out) && !self->encoding &&
           text.length <= MAX_DEALT_BYTES && g_utf8_validate_len(text.data, text.length, NULL);
}

static void add_columns(const data_set_t *self, GPtrArray *options)
{
    GPtrArray *names = writer_list(self->writer);
    for (guint i = 0; i < self->columns->len; i++) {
        jmx_assign(self->jmx, self->columns->pdata[i]);
        writer_push(names, writer_string(self->writer, self->columns->pdata[i]));
    }
    if (names->len)
        writer_add(self->writer, options, "columns = %s", writer_table(self->writer, names));
    if (self->skips)
        writer_push(options, "skip = 1");
}

static void learn_header(const data_set_t *self)
{
    view_t text = text_of(self);
    g_autofree char *line = g_strndup(text.data, text.length);
    line[strcspn(line, "\r\n")] = '\0';
    g_auto(GStrv) names =
        g_strsplit(line + (g_str_has_prefix(line, "\xef\xbb\xbf") ? 3 : 0), self->delimiter, -1);
    for (char **name = names; *name; name++)
        jmx_assign(self->jmx, g_strstrip(g_strdelimit(*name, "\"", ' ')));
}

static const char *dealt_row(const data_set_t *self)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *options = writer_list(writer);
    add_columns(self, options);
    if (self->columns->len == 0)
        learn_header(self);
    if (strcmp(self->delimiter, ",") != 0)
        writer_add(writer, options, "delimiter = %s", writer_string(writer, self->delimiter));
    if (self->is_quoted)
        writer_push(options, "quoted = true");
    if (!self->recycles)
        writer_add(writer, options, "at_end = \"%s\"", self->stops ? "stop" : "<EOF>");
    const char *load =
        writer_format(writer, "rows_of(%s, %s)", self->file.lua, writer_table(writer, options));
    const char *rows = jmx_load(self->jmx, load, &self->file, load);
    if (self->is_per_thread)
        return writer_format(writer, "deal_row(u, %s)\n", rows);
    return writer_format(writer, "deal_row(u, %s, %s)\n", rows, self->jmx->group->users);
}

/* JMeter ignores the columns that have no name, so `columns` grows to the file's width. */
static table_t *open_table(const data_set_t *self, GError **error)
{
    table_options_t options = {
        .delimiter = *self->delimiter, .encoding = self->encoding, .skip = self->skips};
    GPtrArray *columns = self->columns;
    guint named = columns->len;
    for (;;) {
        writer_push(columns, NULL);
        options.columns = named ? (const char *const *)columns->pdata : NULL;
        table_t *table =
            table_new(self->file.found, self->content, &options, *error ? NULL : error);
        g_ptr_array_set_size(columns, (int)columns->len - 1);
        if (table)
            return table;
        if (!named || columns->len == named + MAX_UNNAMED_COLUMNS)
            break;
        writer_add(self->writer, columns, "unused %u", columns->len + 1);
    }
    g_ptr_array_set_size(columns, (int)named);
    return NULL;
}

static void check_table(const data_set_t *self)
{
    g_autoptr(GError) error = NULL;
    table_t *table = open_table(self, &error);
    if (!table) {
        jmx_gap(self->jmx, self->element, "%s", error->message);
        return;
    }
    for (size_t i = 0; i < table_column_count(table); i++)
        jmx_assign(self->jmx, table_column_name(table, i));
    table_destroy(&table);
    view_t text = text_of(self);
    const char *quote = memchr(text.data, '"', text.length);
    if (!self->is_quoted && quote &&
        (quote == text.data || strchr("\r\n", quote[-1]) || quote[-1] == *self->delimiter))
        jmx_gap(self->jmx, self->element, "quotes around values are removed; JMeter keeps them");
}

static const char *shared_row(const data_set_t *self)
{
    jmx_t *jmx = self->jmx;
    lua_writer_t *writer = self->writer;
    if (self->delimiter[1])
        jmx_gap(jmx, self->element, "its delimiter is more than one byte");
    if (!self->recycles && !self->stops)
        jmx_gap(jmx, self->element, "at the end of the file users stop, rather than send <EOF>");
    if (self->is_per_thread)
        jmx_gap(jmx, self->element, "users share the rows, rather than each read all of them");
    if (self->recycles)
        jmx_note(jmx, self->element, "each worker starts %s at a row of its own", self->file.name);
    if (self->file.found)
        check_table(self);
    GPtrArray *options = writer_list(writer);
    add_columns(self, options);
    if (!self->skips)
        writer_push(options, "skip = 0");
    writer_add(writer, options, "delimiter = %s",
               writer_string(writer, (char[]){*self->delimiter, '\0'}));
    if (self->encoding)
        writer_add(writer, options, "encoding = %s", writer_string(writer, self->encoding));
    if (!self->recycles)
        writer_push(options, "mode = \"once\", when_empty = \"stop_user\"");
    const char *load =
        writer_format(writer, "throng.csv(%s, %s)", self->file.lua, writer_table(writer, options));
    const char *key = writer_format(writer, "%s %s", self->reader, load);
    if (!g_hash_table_contains(jmx->files, key)) {
        const char *use = self->recycles ? self->reader : self->file.lua;
        if (strcmp(writer_unique(writer, "reader", use, " "), use) != 0)
            jmx_gap(jmx, self->element, "another data set reads this file in another way");
    }
    return writer_format(writer, "read_row(u, %s)\n", jmx_load(jmx, key, &self->file, load));
}

const char *jmx_next_row(jmx_t *self, const element_t *element)
{
    data_set_t set = {.jmx = self, .writer = self->writer, .element = element};
    if (!jmx_locate(self, element, jmx_property(self, element, "filename"), &set.file))
        return "";
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) mapped =
        set.file.found ? g_mapped_file_new(set.file.found, FALSE, &error) : NULL;
    if (error)
        jmx_gap(self, element, "%s", error->message);
    g_autoptr(GBytes) content = mapped ? g_mapped_file_get_bytes(mapped) : g_bytes_new(NULL, 0);
    set.content = content;
    read_settings(&set);
    return can_be_dealt(&set) ? dealt_row(&set) : shared_row(&set);
}
