#include <errno.h>
#include <stdio.h>

#include "cli/command.h"
#include "common/base/log.h"
#include "master/diagnosis/diagnosis.h"
#include "master/report/html.h"
#include "master/report/output_file.h"
#include "master/summary/file.h"

typedef struct {
    char *output;
} report_options_t;

static const option_t report_options[] = {
    {.name = "output",
     .alias = "html",
     .letter = 'o',
     .kind = OPTION_FILE,
     .offset = offsetof(report_options_t, output),
     .value_name = "FILE",
     .help =
         "Where to write it, or - for standard output (default: the summary's name with .html)"},
    {0},
};

static char *default_output(const char *summary_path)
{
    size_t stem = strlen(summary_path) - (g_str_has_suffix(summary_path, ".json") ? 5 : 0);
    return g_strdup_printf("%.*s.html", (int)stem, summary_path);
}

static bool print_report(const char *html, GError **error)
{
    if (fputs(html, stdout) == EOF || fflush(stdout) == EOF)
        return error_set(error, "cannot write the report: %s", g_strerror(errno));
    return true;
}

static bool save_report(const char *html, const char *source, const char *path, GError **error)
{
    if (output_file_is_same(source, path))
        return error_set(error, "%s is the summary itself; give the report another name", path);
    if (!output_file_check(path, error) || !output_file_write(path, view_of(html), error))
        return false;
    log_info("wrote %s", path);
    return true;
}

static int run_report(const invocation_t *invocation, GError **error)
{
    const report_options_t *options = invocation->options;
    const char *source = invocation->arguments[0];
    json_auto_t *summary = summary_file_load(source, error);
    if (!summary)
        return EXIT_USAGE;
    diagnosis_supply(summary);
    g_autofree char *path = options->output ? g_strdup(options->output) : default_output(source);
    g_autofree char *html = html_report(summary);
    bool written =
        g_str_equal(path, "-") ? print_report(html, error) : save_report(html, source, path, error);
    return written ? EXIT_PASS : EXIT_USAGE;
}

const command_t command_report = {
    .name = "report",
    .usage = "SUMMARY [OPTIONS]",
    .summary = "Turn a saved summary into an HTML report",
    .description = "Writes the report that --html would have written: one file that needs no "
                   "network, with the verdict, charts and tables. The summary of a run that "
                   "never finished works too, and is marked as such.",
    .examples = "throng report summary.json\n"
                "throng report summary.json -o public/load-test.html",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = report_options,
    .options_size = sizeof(report_options_t),
    .run = run_report,
};
