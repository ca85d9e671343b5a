#include <math.h>
#include <string.h>

#include "cli/command.h"
#include "master/compare/comparison.h"
#include "master/compare/html.h"
#include "master/compare/text.h"
#include "master/report/output_file.h"
#include "master/summary/file.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

enum { MARKDOWN, HTML, JSON, FORMATS };
enum { MAX_RUNS = 100 };

typedef struct {
    char *max_regression, *max_failure_rise;
    int measure;
    usec_t noise;
    bool allow_gone, strict;
    char *outputs[FORMATS];
} compare_options_t;

#define FIELD(name) .offset = offsetof(compare_options_t, name)

static const char *const measures[] = {"mean", "p50", "p90", "p95", "p99", "p99.9", "max", NULL};

/* clang-format off */
static const option_t options[] = {
    {.name = "max-regression", .kind = OPTION_TEXT, FIELD(max_regression), .value_name = "PERCENT",
     .help = "Exit 1 if a latency rose, or the total rate or the capacity fell, by more than this "
             "and beyond the noise"},
    {.name = "max-failure-rise", .kind = OPTION_TEXT, FIELD(max_failure_rise),
     .value_name = "PERCENT", .fallback = "1%",
     .help = "The most points that a failure rate may rise"},
    {.name = "measure", .kind = OPTION_CHOICE, FIELD(measure), .value_name = "NAME",
     .fallback = "p95", .choices = measures,
     .help = "The latency to compare: mean, p50, p90, p95, p99, p99.9 or max"},
    {.name = "noise", .kind = OPTION_DURATION, FIELD(noise), .value_name = "TIME",
     .help = "Ignore a change in latency of at most this, such as 2ms"},
    {.name = "allow-gone", .kind = OPTION_FLAG, FIELD(allow_gone),
     .help = "Accept that a request, or any other row, is no longer there"},
    {.name = "strict", .kind = OPTION_FLAG, FIELD(strict),
     .help = "With --max-regression, exit 3 if the answer is \"cannot tell\""},
    {.name = "markdown", .kind = OPTION_FILE, FIELD(outputs[MARKDOWN]), .value_name = "FILE",
     .help = "Write Markdown for a pull request; - is standard output"},
    {.name = "html", .kind = OPTION_FILE, FIELD(outputs[HTML]), .value_name = "FILE",
     .help = "Write one page that needs no network"},
    {.name = "json", .kind = OPTION_FILE, FIELD(outputs[JSON]), .value_name = "FILE",
     .help = "Write every figure and answer as JSON"},
    {0},
};
/* clang-format on */

/* The sign is required, since 0.1 could mean a tenth or a thousandth. */
static bool parse_percent(const char *option, const char *text, double *share, GError **error)
{
    if (!text)
        return true;
    char *end;
    *share = g_ascii_strtod(text, &end) / 100;
    bool valid = end > text && isfinite(*share) && *share >= 0;
    return (valid && g_str_equal(end + strspn(end, " "), "%")) ||
           error_set(error, "--%s: \"%s\" is not a percentage such as 10%%", option, text);
}

static bool read_limits(const compare_options_t *given, comparison_limits_t *limits, GError **error)
{
    *limits = COMPARISON_DEFAULT_LIMITS;
    limits->measure = measures[given->measure];
    limits->noise = given->noise;
    limits->allows_gone = given->allow_gone;
    limits->gates = given->max_regression != NULL;
    if (given->strict && !limits->gates)
        return error_set(error, "--strict needs --max-regression");
    return parse_percent("max-regression", given->max_regression, &limits->tolerance, error) &&
           parse_percent("max-failure-rise", given->max_failure_rise, &limits->failure_rise, error);
}

static bool is_standard_output(const char *path)
{
    return g_strcmp0(path, "-") == 0;
}

static bool check_outputs(char *const *outputs, char *const *inputs, GError **error)
{
    for (int i = 0; i < FORMATS; i++) {
        for (int earlier = 0; outputs[i] && earlier < i; earlier++)
            if (g_strcmp0(outputs[earlier], outputs[i]) == 0)
                return error_set(error, "two outputs would go to %s", outputs[i]);
        if (!outputs[i] || is_standard_output(outputs[i]))
            continue;
        for (char *const *input = inputs; *input; input++)
            if (output_file_is_same(*input, outputs[i]))
                return error_set(error, "%s is one of the summaries; give the output another name",
                                 outputs[i]);
        if (!output_file_check(outputs[i], error))
            return false;
    }
    return true;
}

/* A run that counted twice would make the runs seem to agree. */
static bool load_side(json_t *summaries, char *const *paths, int count, GError **error)
{
    for (int i = 0; i < count; i++) {
        for (int earlier = 0; earlier < i; earlier++)
            if (output_file_is_same(paths[earlier], paths[i]))
                return error_set(error, "%s is on one side twice", paths[i]);
        json_t *summary = summary_file_load(paths[i], error);
        if (!summary)
            return false;
        value_set(summary, "source", value_text_or_null(paths[i]));
        json_array_append_new(summaries, summary);
    }
    return true;
}

static bool load_sides(const invocation_t *invocation, json_t *before, json_t *after,
                       GError **error)
{
    char *const *words = invocation->arguments;
    int count = invocation->argument_count, split = 0;
    while (split < count && !g_str_equal(words[split], "vs"))
        split++;
    if (split == count && count == 2)
        return load_side(before, words, 1, error) && load_side(after, words + 1, 1, error);
    if (split == 0 || split >= count - 1)
        return error_set(error, "put vs between the earlier runs and the later ones, as in: "
                                "throng compare main-*.json vs branch-*.json");
    return load_side(before, words, split, error) &&
           load_side(after, words + split + 1, count - split - 1, error);
}

static char *comparison_json(const json_t *comparison)
{
    return g_string_free(summary_file_text(comparison), FALSE);
}

/* The table is left out if another output takes its place. */
static bool write_outputs(const json_t *comparison, char *const *paths, GError **error)
{
    static char *(*const render[FORMATS])(const json_t *) = {comparison_markdown, comparison_html,
                                                             comparison_json};
    bool printed = false;
    for (int i = 0; i < FORMATS; i++) {
        g_autofree char *text = paths[i] ? render[i](comparison) : NULL;
        if (is_standard_output(paths[i])) {
            fputs(text, stdout);
            printed = true;
        } else if (text && !output_file_write(paths[i], view_of(text), error)) {
            return false;
        }
    }
    if (!printed)
        comparison_print(stdout, comparison);
    return true;
}

static int run(const invocation_t *invocation, GError **error)
{
    const compare_options_t *given = invocation->options;
    comparison_limits_t limits;
    json_auto_t *before = json_array(), *after = json_array();
    if (!read_limits(given, &limits, error) ||
        !check_outputs(given->outputs, invocation->arguments, error) ||
        !load_sides(invocation, before, after, error))
        return EXIT_USAGE;
    json_auto_t *comparison = comparison_make(before, after, &limits);
    if (!write_outputs(comparison, given->outputs, error))
        return EXIT_USAGE;
    bool unclear = g_str_equal(summary_text(comparison, "verdict"), "unclear");
    if (!limits.gates || (unclear && !given->strict))
        return EXIT_PASS;
    return summary_exit_status(comparison);
}

const command_t command_compare = {
    .name = "compare",
    .usage = "A.json... [vs] B.json... [OPTIONS]",
    .summary = "Say whether later runs are worse than earlier ones",
    .description =
        "Compares the requests, transactions, steps, timers and streams of run A and the later run "
        "B, or the capacities that they found. The files come from --summary. For several runs a "
        "side, put vs between the sides.\n\n"
        "A row is worse only if it is past the limit and beyond the runs' own noise, or has gone. "
        "Where the noise could hide a regression, the answer is \"cannot tell\".\n\n"
        "With --max-regression it exits 1 if B is worse, and 3 if a run is invalid or did not "
        "finish. Without it the limit is 10%, and it exits 0.",
    .examples = "throng compare main.json branch.json\n"
                "throng compare main.json branch.json --max-regression 10% --noise 2ms\n"
                "throng compare main-*.json vs branch-*.json --markdown comment.md",
    .min_arguments = 2,
    .max_arguments = 2 * MAX_RUNS + 1,
    .options = options,
    .options_size = sizeof(compare_options_t),
    .run = run,
};
