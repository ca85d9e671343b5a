#include "master/summary/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "master/summary/dump.h"
#include "master/summary/read.h"
#include "master/summary/schema.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_MEGABYTES = 128, MAX_BYTES = MAX_MEGABYTES * 1000 * 1000, CHUNK = 65536 };

static void append_list(GString *out, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_string_append(out, i == 0 ? "[\n    " : ",\n    ");
        dump_spaced(out, json_array_get(list, i));
    }
    g_string_append(out, "\n  ]");
}

GString *summary_file_text(const json_t *summary)
{
    GString *out = g_string_new("{");
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)summary, key, value)
    {
        json_auto_t *name = json_string(key);
        g_string_append(out, out->len > 1 ? ",\n  " : "\n  ");
        dump_spaced(out, name);
        g_string_append(out, ": ");
        if (json_array_size(value) > 0)
            append_list(out, value);
        else
            dump_spaced(out, value);
    }
    return g_string_append(out, "\n}\n");
}

static bool read_bounded(FILE *file, GString *text, GError **error)
{
    struct stat status;
    bool too_large = fstat(fileno(file), &status) == 0 && status.st_size > MAX_BYTES;
    char chunk[CHUNK];
    for (size_t length; !too_large && (length = fread(chunk, 1, sizeof chunk, file)) > 0;)
        too_large = g_string_append_len(text, chunk, (gssize)length)->len > MAX_BYTES;
    if (too_large)
        return error_set(error, "larger than %d MB, the most that a summary may be", MAX_MEGABYTES);
    return !ferror(file) || error_set(error, "%s", g_strerror(errno));
}

static bool read_file(const char *path, GString *text, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "%s", g_strerror(errno));
    bool read = read_bounded(file, text, error);
    fclose(file);
    return read;
}

static json_t *parse(GString *text, GError **error)
{
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
    if (text->str[strspn(text->str, " \t\r\n")] != '{') {
        error_set(error, text->len == 0 ? "the file is empty"
                                        : "not a JSON summary, such as --summary writes");
        return NULL;
    }
    json_error_t problem;
    json_t *summary = json_loadb(text->str, text->len, 0, &problem);
    if (!summary) {
        g_autofree char *cause = text_printable(view_of(problem.text));
        error_set(error, "damaged at line %d, column %d: %s", problem.line, problem.column,
                  json_error_code(&problem) == json_error_premature_end_of_input
                      ? "the file is cut off"
                      : cause);
    }
    return summary;
}

static bool check_format(const json_t *summary, GError **error)
{
    int64_t format = summary_count(summary, "format");
    if (format < 1)
        return error_set(error, "not a summary, such as --summary writes: it has no format number");
    return format <= SUMMARY_FORMAT ||
           error_set(error,
                     "written in format %" G_GINT64_FORMAT " by a newer Throng; this one reads "
                     "format %d",
                     format, SUMMARY_FORMAT);
}

json_t *summary_file_load(const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_auto_t *summary = read_file(path, text, error) ? parse(text, error) : NULL;
    if (summary && check_format(summary, error) && summary_schema_check(summary, error))
        return json_incref(summary);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}
