#include "cli/import/jmeter/data.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"
#include "common/csv/table.h"

enum { MAX_UNNAMED_COLUMNS = 64 };

/* How the scenario reaches the plan's folder: "" or a path that ends in a slash. */
static const char *plan_folder(jmx_t *self)
{
    const import_options_t *options = self->builder->options;
    g_autofree char *relative = g_path_get_dirname(options->path);
    g_autofree char *real = realpath(relative, NULL);
    g_autofree char *start = options->folder ? realpath(options->folder, NULL) : NULL;
    const char *to = writer_format(self->writer, "%s/", real ? real : relative);
    if (!start || !real)
        return to;
    const char *from = writer_format(self->writer, "%s/", strcmp(start, "/") == 0 ? "" : start);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    const char *path = to + shared;
    for (const char *at = from + shared; *at; at++)
        path = *at == '/' ? writer_format(self->writer, "../%s", path) : path;
    return path;
}

typedef struct {
    const char *lua;   /* the path as the scenario gives it */
    const char *found; /* the path from here, or NULL if there is no such file */
    const char *stem;
} file_t;

static bool locate(jmx_t *self, const element_t *element, const char *property, file_t *file)
{
    lua_writer_t *writer = self->writer;
    jmx_value_t name = jmx_value(self, element, element_text(element, property));
    if (!name.usual) {
        jmx_gap(self, element, "the name of its file is known only during the run");
        return false;
    }
    char *usual =
        g_strdelimit(g_strstrip((char *)writer_format(writer, "%s", name.usual)), "\\", '/');
    const char *folder = plan_folder(self);
    if (name.when != VALUE_AT_LOAD)
        file->lua = writer_string(
            writer, writer_format(writer, "%s%s", *usual == '/' ? "" : folder, usual));
    else
        file->lua =
            writer_format(writer, "in_folder(%s, %s)", writer_string(writer, folder), name.lua);
    g_autofree char *base = g_path_get_dirname(self->builder->options->path);
    file->found = *usual == '/' ? usual : writer_keep(writer, g_build_filename(base, usual, NULL));
    if (!g_file_test(file->found, G_FILE_TEST_IS_REGULAR)) {
        jmx_gap(self, element, "there is no file %s", file->found);
        file->found = NULL;
    }
    g_autofree char *last = g_path_get_basename(usual);
    file->stem = writer_keep(writer, g_strndup(last, strcspn(last, ".")));
    return true;
}

/* Those with the same `key` share one variable. */
static const char *declare(jmx_t *self, const char *key, const file_t *file, const char *load)
{
    const char *variable = g_hash_table_lookup(self->files, key);
    if (variable)
        return variable;
    variable =
        writer_field(self->writer, "files", writer_unique(self->writer, "file", file->stem, "_"));
    g_hash_table_insert(self->files, (char *)key, (char *)variable);
    writer_push(self->loads, builder_mark(self->builder, writer_format(self->writer, "%s = %s\n",
                                                                       variable, load)));
    return variable;
}

const char *jmx_file(jmx_t *self, const element_t *element, const char *property)
{
    file_t file;
    if (!locate(self, element, property, &file))
        return "\"\"";
    const char *load = writer_format(self->writer, "throng.file(%s)", file.lua);
    return declare(self, load, &file, load);
}

/* JMeter ignores the columns that have no name, so `columns` grows to the file's width. */
static table_t *open_table(jmx_t *self, const char *path, table_options_t options,
                           GPtrArray *columns, GError **error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, FALSE, error);
    if (!mapped)
        return NULL;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(mapped);
    guint named = columns->len;
    for (;;) {
        writer_push(columns, NULL);
        options.columns = named ? (const char *const *)columns->pdata : NULL;
        table_t *table = table_new(path, content, &options, *error ? NULL : error);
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

static void learn_columns(jmx_t *self, const element_t *element, const char *path,
                          table_options_t options, GPtrArray *columns)
{
    g_autoptr(GError) error = NULL;
    table_t *table = path ? open_table(self, path, options, columns, &error) : NULL;
    if (path && !table)
        jmx_gap(self, element, "%s", error->message);
    for (guint i = 0; i < columns->len; i++)
        jmx_assign(self, columns->pdata[i], true);
    if (!table)
        return;
    for (size_t i = 0; i < table_column_count(table); i++)
        jmx_assign(self, table_column_name(table, i), true);
    table_destroy(&table);
}

static bool fixed_flag(jmx_t *self, const element_t *element, const char *property, bool absent)
{
    const char *text = jmx_fixed(self, element, property);
    return *text ? g_ascii_strcasecmp(text, "true") == 0 : absent;
}

static GPtrArray *named_columns(jmx_t *self, const element_t *element)
{
    GPtrArray *columns = writer_list(self->writer);
    g_auto(GStrv) names = g_strsplit(jmx_fixed(self, element, "variableNames"), ",", -1);
    for (char **name = names; *name; name++) {
        if (*g_strstrip(*name))
            writer_add(self->writer, columns, "%s", *name);
        else
            writer_add(self->writer, columns, "unused %u", columns->len + 1);
    }
    return columns;
}

static void add_format(jmx_t *self, const element_t *element, const char *path, GPtrArray *options)
{
    lua_writer_t *writer = self->writer;
    const char *delimiter = jmx_fixed(self, element, "delimiter");
    const char *encoding = jmx_fixed(self, element, "fileEncoding");
    delimiter = !*delimiter ? "," : strcmp(delimiter, "\\t") == 0 ? "\t" : delimiter;
    if (delimiter[1])
        jmx_gap(self, element, "its delimiter is more than one byte");
    GPtrArray *columns = named_columns(self, element), *names = writer_list(writer);
    table_options_t format = {
        .delimiter = *delimiter,
        .encoding = *encoding && g_ascii_strcasecmp(encoding, "UTF-8") != 0 ? encoding : NULL,
        .skip = columns->len && fixed_flag(self, element, "ignoreFirstLine", false) ? 1 : -1,
    };
    learn_columns(self, element, path, format, columns);
    for (guint i = 0; i < columns->len; i++)
        writer_push(names, writer_string(writer, columns->pdata[i]));
    if (names->len)
        writer_add(writer, options, "columns = %s", writer_table(writer, names));
    writer_add(writer, options, "delimiter = %s",
               writer_string(writer, (char[]){*delimiter, '\0'}));
    if (format.encoding)
        writer_add(writer, options, "encoding = %s", writer_string(writer, encoding));
    if (format.skip > 0)
        writer_push(options, "skip = 1");
}

static const char *next_row(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    file_t file;
    if (!locate(self, element, "filename", &file))
        return "";
    GPtrArray *options = writer_list(writer);
    add_format(self, element, file.found, options);
    bool recycles = fixed_flag(self, element, "recycle", true);
    if (!recycles && !fixed_flag(self, element, "stopThread", false))
        jmx_gap(self, element, "at the end of the file users stop, rather than send <EOF>");
    if (!recycles)
        writer_push(options, "mode = \"once\"");
    const char *sharing = element_text(element, "shareMode");
    if (strcmp(sharing, "shareMode.thread") == 0)
        jmx_gap(self, element, "users share the rows, rather than each read all of them");
    const char *load =
        writer_format(writer, "throng.csv(%s, %s)", file.lua, writer_table(writer, options));
    const void *owner = strcmp(sharing, "shareMode.group") == 0 ? self->group->element : NULL;
    const char *key =
        writer_format(writer, "%s %p %s", *sharing ? sharing : "shareMode.all", owner, load);
    if (!recycles && !g_hash_table_contains(self->files, key) &&
        strcmp(writer_unique(writer, "once", file.lua, " "), file.lua) != 0)
        jmx_gap(self, element, "a file without recycling can have only one reader; copy the file");
    return writer_format(writer, "read_row(u, %s)\n", declare(self, key, &file, load));
}

static const char *next_count(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    const char *digits = jmx_fixed(self, element, "CounterConfig.format");
    size_t width = strspn(digits, "0");
    if (digits[width] || width > 20)
        jmx_gap(self, element, "a format can only be a row of zeros");
    if (element_flag(element, "CounterConfig.reset_on_tg_iteration", false))
        jmx_gap(self, element, "it is not reset on each iteration");
    GPtrArray *arguments = writer_list(writer);
    writer_push(arguments, jmx_count(self, element, element,
                                     element_flag(element, "CounterConfig.per_user", false)));
    writer_push(arguments, jmx_number(self, element, "CounterConfig.start").lua);
    writer_push(arguments, jmx_number(self, element, "CounterConfig.incr").lua);
    if (*element_text(element, "CounterConfig.end"))
        writer_push(arguments, jmx_number(self, element, "CounterConfig.end").lua);
    return writer_format(writer, "%s = string.format(\"%%0%zud\", series(%s))\n",
                         jmx_assign(self, jmx_fixed(self, element, "CounterConfig.name"), true),
                         CLAMP(width, 1, 20), writer_join(writer, arguments, ", "));
}

const char *jmx_next_data(jmx_t *self, const element_t *parent)
{
    GPtrArray *statements = writer_list(self->writer);
    for (guint i = 0; i < parent->children->len; i++) {
        const element_t *child = parent->children->pdata[i];
        if (element_is(child, "CSVDataSet"))
            writer_push(statements, next_row(self, child));
        else if (element_is(child, "CounterConfig"))
            writer_push(statements, next_count(self, child));
    }
    return builder_mark(self->builder, writer_join(self->writer, statements, ""));
}
