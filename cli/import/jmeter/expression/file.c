#include "cli/import/jmeter/expression/file.h"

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

bool jmx_locate(jmx_t *self, const element_t *element, jmx_value_t name, jmx_file_t *file)
{
    lua_writer_t *writer = self->writer;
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
    file->name = writer_keep(writer, g_path_get_basename(usual));
    return true;
}

const char *jmx_load(jmx_t *self, const char *key, const jmx_file_t *file, const char *load)
{
    const char *variable = g_hash_table_lookup(self->files, key);
    if (variable)
        return variable;
    g_autofree char *stem =
        g_strdelimit(g_strndup(file->name, strcspn(file->name, ".")), "- ", '_');
    variable = writer_field(self->writer, "files", writer_unique(self->writer, "file", stem, "_"));
    g_hash_table_insert(self->files, (char *)key, (char *)variable);
    writer_push(self->loads, builder_mark(self->builder, writer_format(self->writer, "%s = %s\n",
                                                                       variable, load)));
    return variable;
}

const char *jmx_file_content(jmx_t *self, const element_t *element, jmx_value_t name)
{
    jmx_file_t file;
    if (!jmx_locate(self, element, name, &file))
        return "\"\"";
    const char *load = writer_format(self->writer, "throng.file(%s)", file.lua);
    /* The plan's variables are defined above the files. */
    return self->group ? jmx_load(self, load, &file, load) : load;
}
