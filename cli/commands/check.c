/* throng check: loads a scenario and prints its plan. */
#include <stdio.h>

#include "cli/check/columns.h"
#include "cli/check/forecast.h"
#include "cli/check/sections.h"
#include "cli/command.h"
#include "common/base/text.h"
#include "common/base/units.h"

typedef struct {
    int64_t workers;
} check_options_t;

/* clang-format off */
static const option_t options[] = {
    {.name = "workers", .kind = OPTION_INTEGER, .offset = offsetof(check_options_t, workers),
     .value_name = "N", .fallback = "1", .min = 1, .max = 1000000,
     .help = "Show how the load is split over this many workers"},
    {0},
};
/* clang-format on */

static void print_headline(const char *path, const plan_t *plan, const settings_t *settings)
{
    g_autofree char *name = text_printable(view_of(path));
    int64_t users = plan_most_users(plan);
    usec_t duration = plan_duration(plan);
    printf("%s is valid: %s%s user%s, ", name, users > 1 ? "up to " : "", units_count(users).text,
           text_plural(users));
    if (duration != NEVER)
        printf("for %s.\n", units_duration(duration).text);
    else if (plan->search.group)
        printf("until the search has its answer.\n");
    else
        printf("until %s.\n", plan_ends(plan) ? "every group is done" : "it is stopped");
    if (settings->warm_up > 0)
        printf("The first %s is left out of the results.\n",
               units_duration(settings->warm_up).text);
}

static void print_data(const plan_t *plan)
{
    columns_t *rows = columns_new();
    for (const plan_data_t *data = plan->data; data < plan->data + plan->data_count; data++) {
        g_autoptr(GString) names = g_string_new(NULL);
        for (size_t i = 0; i < table_column_count(data->table); i++)
            list_add(names, "%s", table_column_name(data->table, i));
        int64_t count = (int64_t)table_row_count(data->table);
        const char *when_empty = data->stops_test ? ", then stop the test" : ", then stop the user";
        if (!data->may_run_out && plan_ends(plan))
            when_empty = ", and must last the run";
        columns_add(rows, "%s\t%s row%s\t%s%s\tcolumns: %s", data->path, units_count(count).text,
                    text_plural(count), plan_data_mode_names[data->mode],
                    data->mode == DATA_ONCE ? when_empty : "", names->str);
    }
    columns_print(rows, "Data");
}

static char *describe_scope(const threshold_t *threshold)
{
    GString *scope = g_string_new(NULL);
    for (scope_t kind = 0; kind < SCOPES; kind++)
        if (threshold->filter.names[kind])
            list_add(scope, "%s %s", filter_scope_name(kind), threshold->filter.names[kind]);
    if (threshold->window > 0)
        list_add(scope, "in every %s", units_duration(threshold->window).text);
    if (threshold->abort)
        list_add(scope, "aborts the run");
    return g_string_free(scope, FALSE);
}

static void print_thresholds(const plan_t *plan)
{
    columns_t *rows = columns_new();
    for (size_t i = 0; i < plan->threshold_count; i++) {
        g_autofree char *scope = describe_scope(&plan->thresholds[i]);
        columns_add(rows, "%s\t%s", plan->thresholds[i].expression, scope);
    }
    if (plan->threshold_count == 0)
        columns_add(rows, "none, so any failure fails the run");
    columns_print(rows, "Thresholds");
}

static void print_files(const bundle_t *bundle)
{
    columns_t *rows = columns_new();
    for (size_t i = 0; i < bundle_count(bundle); i++) {
        const bundle_file_t *file = bundle_file(bundle, i);
        columns_add(rows, "%s\t%s", file->name,
                    units_bytes((int64_t)g_bytes_get_size(file->content)).text);
    }
    columns_print(rows, "Files that workers receive");
}

static void print_plan(const plan_t *plan, int64_t workers)
{
    print_timeline(plan);
    for (plan_phase_t phase = PHASE_SETUP; phase <= PHASE_TEARDOWN; phase++)
        for (uint32_t i = 0; i < plan->group_count; i++)
            if (plan->groups[i].phase == phase)
                print_group(plan, i, workers);
    for (uint32_t i = 0; i < plan->class_count; i++)
        print_class(plan, i);
    print_data(plan);
    print_monitors(plan);
    print_thresholds(plan);
}

static int run(const invocation_t *invocation, GError **error)
{
    const check_options_t *own = invocation->options;
    bundle_t *bundle = bundle_open(invocation->arguments[0], error);
    scenario_t *scenario = bundle ? scenario_load(bundle, invocation->settings, 0, error) : NULL;
    plan_t plan;
    bool valid = scenario && forecast_init(&plan, scenario, error);
    if (valid) {
        print_headline(invocation->arguments[0], &plan, invocation->settings);
        print_plan(&plan, own->workers);
        print_files(bundle);
        forecast_clear(&plan);
    }
    scenario_destroy(&scenario);
    bundle_destroy(&bundle);
    return valid ? EXIT_PASS : EXIT_USAGE;
}

const command_t command_check = {
    .name = "check",
    .usage = "SCENARIO [OPTIONS]",
    .summary = "Validate a scenario and print its plan",
    .description = "Loads the scenario with its modules and data, as a run would, and prints what "
                   "will happen: the groups on a timeline, the users of each class and worker, the "
                   "shares of tasks and the order of steps. It sends nothing. The exit status is 2 "
                   "if the scenario or an option is wrong.",
    .examples = "throng check shop.lua\n"
                "throng check shop.lua -u 500 -r 25 -t 10m --workers 4",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .options_size = sizeof(check_options_t),
    .takes_load_options = true,
    .run = run,
};
