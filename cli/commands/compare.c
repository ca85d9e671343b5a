#include <math.h>
#include <string.h>

#include "cli/command.h"
#include "master/report/comparison.h"
#include "master/summary/file.h"

typedef struct {
    char *max_regression, *max_failure_rise;
    int measure;
    usec_t noise;
} compare_options_t;

#define FIELD(name) .offset = offsetof(compare_options_t, name)

static const char *const measures[] = {"mean", "p50", "p90", "p95", "p99", "p99.9", "max", NULL};

/* clang-format off */
static const option_t options[] = {
    {.name = "max-regression", .kind = OPTION_TEXT, FIELD(max_regression), .value_name = "PERCENT",
     .help = "Exit 1 if a latency rose, or the total rate fell, by more than this"},
    {.name = "max-failure-rise", .kind = OPTION_TEXT, FIELD(max_failure_rise),
     .value_name = "PERCENT", .fallback = "1%",
     .help = "With --max-regression, the most points that a failure rate may rise"},
    {.name = "measure", .kind = OPTION_CHOICE, FIELD(measure), .value_name = "NAME",
     .fallback = "p95", .choices = measures,
     .help = "The latency to compare: mean, p50, p90, p95, p99, p99.9 or max"},
    {.name = "noise", .kind = OPTION_DURATION, FIELD(noise), .value_name = "TIME",
     .help = "Ignore a change in latency of at most this, such as 2ms"},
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

static int run(const invocation_t *invocation, GError **error)
{
    const compare_options_t *given = invocation->options;
    char *const *paths = invocation->arguments;
    comparison_rules_t rules = {
        .measure = measures[given->measure], .tolerance = -1, .noise = given->noise};
    if (!parse_percent("max-regression", given->max_regression, &rules.tolerance, error) ||
        !parse_percent("max-failure-rise", given->max_failure_rise, &rules.failure_rise, error))
        return EXIT_USAGE;
    json_auto_t *before = summary_file_load(paths[0], error);
    json_auto_t *after = before ? summary_file_load(paths[1], error) : NULL;
    if (!after)
        return EXIT_USAGE;
    return comparison_print(stdout, &(compared_run_t){paths[0], before},
                            &(compared_run_t){paths[1], after}, &rules);
}

const command_t command_compare = {
    .name = "compare",
    .usage = "A.json B.json [OPTIONS]",
    .summary = "Show what changed between two saved summaries",
    .description =
        "Shows each request's latency, rate and failures in run A and in the later run B. Both "
        "files come from --summary.\n\n"
        "With --max-regression it also gives a verdict: exit 1 if B is worse than allowed, and 3 "
        "if either run is invalid or did not finish.",
    .examples = "throng compare main.json branch.json\n"
                "throng compare main.json branch.json --max-regression 10% --noise 2ms",
    .min_arguments = 2,
    .max_arguments = 2,
    .options = options,
    .options_size = sizeof(compare_options_t),
    .run = run,
};
