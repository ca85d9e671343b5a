#include "master/report/outputs.h"

#include "master/report/csv.h"
#include "master/report/html.h"
#include "master/report/junit.h"
#include "master/report/output_file.h"
#include "master/summary/file.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"

#define FIELD(name) .offset = offsetof(outputs_t, name)

/* clang-format off */
const option_t outputs_options[] = {
    {.name = "summary", .kind = OPTION_FILE, FIELD(summary), .value_name = "FILE",
     .help = "Write the results as JSON, during the run and at its end"},
    {.name = "html", .kind = OPTION_FILE, FIELD(html), .value_name = "FILE",
     .help = "Write a report with charts, as one file that needs no network"},
    {.name = "csv", .kind = OPTION_FILE, FIELD(csv_prefix), .value_name = "PREFIX",
     .help = "Write Locust's CSV files: PREFIX_stats.csv and so on"},
    {.name = "csv-full-history", .kind = OPTION_FLAG, FIELD(csv_full_history),
     .help = "Give each request name its own lines in the CSV history"},
    {.name = "junit", .kind = OPTION_FILE, FIELD(junit), .value_name = "FILE",
     .help = "Write the verdict and thresholds as JUnit XML"},
    {.name = "samples", .kind = OPTION_FILE, FIELD(samples), .value_name = "FILE",
     .help = "Write every request as a line of JMeter's JTL CSV"},
    {.name = "only-summary", .kind = OPTION_FLAG, FIELD(only_summary),
     .help = "Show only the closing table, with no live view"},
    {0},
};
/* clang-format on */

static const struct {
    size_t offset;
    const char *suffix;
    GString *(*render)(const json_t *summary); /* NULL if it is not drawn from the summary */
    const char *list; /* of the summary; if given, no new file is made while it is empty */
} files[] = {
    {offsetof(outputs_t, summary), "", summary_file_text, NULL},
    {offsetof(outputs_t, junit), "", junit_report, NULL},
    {offsetof(outputs_t, html), "", html_report_text, NULL},
    {offsetof(outputs_t, csv_prefix), "_stats.csv", csv_stats, NULL},
    {offsetof(outputs_t, csv_prefix), "_stats_history.csv", csv_history, NULL},
    {offsetof(outputs_t, csv_prefix), "_failures.csv", csv_failures, NULL},
    {offsetof(outputs_t, csv_prefix), "_exceptions.csv", csv_exceptions, NULL},
    {offsetof(outputs_t, csv_prefix), "_streams.csv", csv_streams, "streams"},
    {offsetof(outputs_t, csv_prefix), "_gauges.csv", csv_gauges, "gauges"},
    {offsetof(outputs_t, samples), "", NULL, NULL},
};

/* NULL if that file was not asked for. */
static char *path_of(const outputs_t *self, size_t index)
{
    const char *given = G_STRUCT_MEMBER(const char *, self, files[index].offset);
    return given ? g_strconcat(given, files[index].suffix, NULL) : NULL;
}

bool outputs_check(const outputs_t *self, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_of(self, i);
        if (!path)
            continue;
        if (!output_file_check(path, error))
            return false;
        if (output_file_is_replaceable(path) &&
            !g_hash_table_add(seen, g_canonicalize_filename(path, NULL)))
            return error_set(error, "two outputs would both be written to %s", path);
    }
    return true;
}

bool outputs_check_not_inputs(const outputs_t *self, const bundle_t *inputs, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_of(self, i);
        if (path && bundle_came_from(inputs, path))
            return error_set(
                error, "will not write results to %s: it is one of the scenario's files", path);
    }
    return true;
}

static bool write_file(size_t index, const char *path, const json_t *summary, GError **error)
{
    const char *list = files[index].list;
    if (list && summary_length(summary, list) == 0 && !g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GString) text = files[index].render(summary);
    return output_file_write(path, (view_t){text->str, text->len}, error);
}

/* Writes either the outputs that can be replaced, or the pipes and devices. */
static void write_files(const outputs_t *self, bool replaceable, json_t *summary, GString *failures)
{
    bool complete = self->is_last || summary_flag(summary, "complete");
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_of(self, i);
        g_autoptr(GError) error = NULL;
        bool due = complete || (replaceable && files[i].render == summary_file_text);
        if (!path || !files[i].render || !due || output_file_is_replaceable(path) != replaceable ||
            write_file(i, path, summary, &error) || !failures)
            continue;
        g_string_append_printf(failures, "%s%s", failures->len ? "; " : "", error->message);
        if (complete)
            summary_invalidate(summary, error->message);
    }
}

bool outputs_write(const outputs_t *self, json_t *summary, GError **error)
{
    g_autoptr(GString) failures = g_string_new(NULL);
    /* What can be written only once goes last, when most is known of the verdict. */
    write_files(self, true, summary, failures);
    write_files(self, false, summary, failures);
    if (failures->len == 0)
        return true;
    if (summary_flag(summary, "complete"))
        write_files(self, true, summary, NULL);
    return error_set(error, "%s", failures->str);
}
