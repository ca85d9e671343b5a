/* throng debug: one iteration of each class, with everything that is sent and received. */
#include <stdio.h>

#include "cli/command.h"
#include "common/base/redact/redact.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "worker/script/runtime.h"

typedef struct {
    char *class_name;
    int64_t body_bytes;
} debug_options_t;

static const option_t options[] = {
    {.name = "class",
     .kind = OPTION_TEXT,
     .offset = offsetof(debug_options_t, class_name),
     .value_name = "NAME",
     .help = "Run only this class"},
    {.name = "body-bytes",
     .kind = OPTION_INTEGER,
     .offset = offsetof(debug_options_t, body_bytes),
     .value_name = "N",
     .fallback = "2000",
     .help = "Show at most this much of each body"},
    {0},
};

typedef struct {
    const debug_options_t *options;
    const plan_t *plan;
    loop_t *loop;
    runtime_t *runtime;
    GPtrArray *rows; /* of tickets_t, for each data file */
    enum { STARTING, READY, ITERATING, ENDED } progress;
    int64_t requests, failures, script_errors;
} debug_run_t;

static void print_lines(const char *prefix, const char *lines)
{
    g_autofree char *redacted = redact_message(view_of(lines));
    for (const char *text = redacted; *text;) {
        size_t length = strcspn(text, "\n");
        bool has_return = length > 0 && text[length - 1] == '\r';
        g_autofree char *line = text_escaped((view_t){text, length - has_return});
        printf("%s%s\n", prefix, line);
        text += length + (text[length] == '\n');
    }
}

static void print_body(const debug_run_t *self, const char *prefix, view_t body)
{
    size_t limit = (size_t)self->options->body_bytes;
    bool binary = memchr(body.data, '\0', MIN(body.length, limit)) != NULL;
    g_autofree char *shown = redact_excerpt(body, limit);
    print_lines(prefix, "\n");
    if (!binary)
        print_lines(prefix, shown);
    if (binary || body.length > limit)
        printf("%s[%s %s]\n", prefix, units_bytes((int64_t)body.length).text,
               binary ? "of binary data" : "in all; --body-bytes shows more");
}

static void on_trace(void *context, bool sent, view_t head, view_t body)
{
    debug_run_t *self = context;
    const char *prefix = sent ? "    > " : "    < ";
    g_autofree char *redacted = redact_http(head);
    self->requests += sent;
    print_lines(prefix, g_strchomp(redacted));
    if (body.length > 0)
        print_body(self, prefix, body);
    fflush(stdout);
}

static void on_note(void *context, note_kind_t kind, const char *text)
{
    static const char *const prefixes[] = {
        [NOTE_HEADING] = "  ",
        [NOTE_DETAIL] = "    ",
        [NOTE_FAILURE] = "    FAILED ",
        [NOTE_SCRIPT_ERROR] = "    ERROR ",
    };
    debug_run_t *self = context;
    self->failures += kind == NOTE_FAILURE;
    self->script_errors += kind == NOTE_SCRIPT_ERROR;
    print_lines(prefixes[kind], text);
    fflush(stdout);
}

static user_next_t on_next(void *owner)
{
    ((debug_run_t *)owner)->progress = READY;
    return NEXT_HOLD;
}

static void on_ended(void *owner, int64_t iterations, user_end_t how)
{
    (void)iterations;
    (void)how;
    ((debug_run_t *)owner)->progress = ENDED;
}

static void on_stop_test(void *context, stop_request_t request, const char *reason)
{
    (void)request;
    g_autofree char *text = g_strconcat("a run would stop here: ", reason, NULL);
    on_note(context, NOTE_DETAIL, text);
}

static tickets_t *on_rows(void *context, size_t index)
{
    return ((debug_run_t *)context)->rows->pdata[index];
}

static void run_class(debug_run_t *self, uint32_t group, uint32_t class_index)
{
    g_autofree char *heading =
        g_strdup_printf("class %s, in group %s", self->plan->classes[class_index].name,
                        self->plan->groups[group].name);
    print_lines("", heading);
    self->progress = STARTING;
    user_t *user = user_start(self->runtime, &(user_spec_t){group, class_index, 1, 1, 0, self});
    while (self->progress == STARTING)
        loop_turn(self->loop);
    if (self->progress == READY) {
        self->progress = ITERATING;
        user_iterate(user, NEVER);
    }
    /* Stopping it now lets the iteration finish, and leaves out the wait that would follow. */
    if (self->progress != ENDED)
        user_stop(user, NEVER);
    while (self->progress != ENDED)
        loop_turn(self->loop);
    putchar('\n');
}

/* Runs each class that `pending` marks with the first group that has it, in a run's order. */
static void run_classes(debug_run_t *self, bool *pending)
{
    const plan_t *plan = self->plan;
    g_autofree uint32_t *order = graph_order(plan->group_graph, NULL);
    for (plan_phase_t phase = PHASE_SETUP; phase <= PHASE_TEARDOWN; phase++) {
        for (size_t i = 0; i < plan->group_count; i++) {
            const plan_group_t *group = &plan->groups[order[i]];
            for (size_t j = 0; group->phase == phase && j < group->class_count; j++) {
                if (pending[group->classes[j]])
                    run_class(self, order[i], group->classes[j]);
                pending[group->classes[j]] = false;
            }
        }
    }
}

/* Marks the classes to run: the one named, or all that some group has. */
static bool choose_classes(const plan_t *plan, const char *name, bool *chosen, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < plan->group_count; i++) {
        for (size_t j = 0; j < plan->groups[i].class_count; j++) {
            uint32_t index = plan->groups[i].classes[j];
            chosen[index] = !name || strcmp(name, plan->classes[index].name) == 0;
            g_strv_builder_add(builder, plan->classes[index].name);
        }
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    if (!name || g_strv_contains((const char *const *)names, name))
        return true;
    const char *nearest = text_nearest(name, (const char *const *)names);
    if (nearest)
        return error_set(error, "no group runs a class \"%s\"; did you mean \"%s\"?", name,
                         nearest);
    return error_set(error, "no group runs a class \"%s\"; `throng check` lists them", name);
}

static int conclude(const debug_run_t *self)
{
    printf("%" G_GINT64_FORMAT " request%s, %" G_GINT64_FORMAT " failure%s, %" G_GINT64_FORMAT
           " script error%s\n",
           self->requests, text_plural(self->requests), self->failures, text_plural(self->failures),
           self->script_errors, text_plural(self->script_errors));
    return self->script_errors > 0 ? EXIT_INVALID : self->failures > 0 ? EXIT_FAIL : EXIT_PASS;
}

static void destroy_tickets(void *pointer)
{
    tickets_t *tickets = pointer;
    tickets_destroy(&tickets);
}

static int debug_scenario(const invocation_t *invocation, scenario_t *scenario, GError **error)
{
    const plan_t *plan = scenario_plan(scenario);
    debug_run_t self = {.options = invocation->options, .plan = plan};
    g_autofree bool *pending = g_new0(bool, plan->class_count);
    if (!choose_classes(plan, self.options->class_name, pending, error))
        return EXIT_USAGE;
    self.loop = loop_new();
    self.rows = g_ptr_array_new_with_free_func(destroy_tickets);
    for (size_t i = 0; i < plan->data_count; i++)
        g_ptr_array_add(self.rows,
                        tickets_new_local((int64_t)table_row_count(plan->data[i].table)));
    runtime_config_t config = {
        .loop = self.loop,
        .scenario = scenario,
        .settings = invocation->settings,
        .stats = recorder_new((size_t)invocation->settings->max_names, false),
        .worker_id = "debug",
        .worker_count = 1,
        .hooks = {on_next, on_ended, on_stop_test, on_rows, on_note, on_trace, &self},
    };
    self.runtime = runtime_new(&config, error);
    if (self.runtime)
        run_classes(&self, pending);
    int status = self.runtime ? conclude(&self) : EXIT_USAGE;
    runtime_destroy(&self.runtime);
    recorder_destroy(&config.stats);
    g_ptr_array_unref(self.rows);
    loop_destroy(&self.loop);
    return status;
}

static int run(const invocation_t *invocation, GError **error)
{
    if (invocation->settings->seed == SETTING_UNSET)
        invocation->settings->seed = g_random_int();
    bundle_t *bundle = bundle_open(invocation->arguments[0], error);
    scenario_t *scenario = bundle ? scenario_load(bundle, invocation->settings, 1, error) : NULL;
    int status = scenario ? debug_scenario(invocation, scenario, error) : EXIT_USAGE;
    scenario_destroy(&scenario);
    bundle_destroy(&bundle);
    return status;
}

const command_t command_debug = {
    .name = "debug",
    .usage = "SCENARIO [OPTIONS]",
    .summary = "Run one iteration of each class, showing each request and reply",
    .description = "Runs one user of each class in turn: its on_start, one iteration and its "
                   "on_stop. Setup classes go first and teardown classes last. An iteration of a "
                   "class with tasks is one task; choose among them with --tags. Secrets "
                   "are masked. The exit status is 1 if anything failed, "
                   "and 3 after a script error.",
    .examples = "throng debug shop.lua -H http://127.0.0.1:8080\n"
                "throng debug shop.lua -H http://127.0.0.1:8080 --class buyer",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .options_size = sizeof(debug_options_t),
    .takes_load_options = true,
    .run = run,
};
