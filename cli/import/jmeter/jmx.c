#include "cli/import/jmeter/jmx.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/flow.h"
#include "cli/import/jmeter/sampler/header.h"
#include "cli/import/jmeter/scope.h"

static void define_variable(jmx_t *self, const element_t *item, GPtrArray *statements)
{
    const char *name = element_text(item, "Argument.name");
    jmx_value_t value = jmx_value(self, item, element_text(item, "Argument.value"));
    jmx_value_t reference = {.lua = writer_field(self->writer, "config", name),
                             .usual = value.usual,
                             .when = MAX(value.when, VALUE_CONSTANT)};
    writer_push(statements,
                builder_mark(self->builder, writer_format(self->writer, "%s = %s\n", reference.lua,
                                                          jmx_as_string(self, value))));
    g_hash_table_insert(self->config, (char *)name, g_memdup2(&reference, sizeof reference));
}

/* User Defined Variables are all set before the test starts, wherever they stand. */
static void define_variables(jmx_t *self, const element_t *element, GPtrArray *statements)
{
    const GPtrArray *items = element_list(element, "Arguments.arguments");
    if (element_is(element, "TestPlan") || element_is(element, "Arguments"))
        for (guint i = 0; i < items->len; i++)
            define_variable(self, items->pdata[i], statements);
    for (guint i = 0; i < element->children->len; i++)
        define_variables(self, element->children->pdata[i], statements);
}

/* Returns a statement for each variable in use whose value is drawn or read from the clock. Every
 * worker would get another, so from here on it is read from throng.shared. */
static GPtrArray *share_variables(jmx_t *self)
{
    GPtrArray *statements = writer_list(self->writer);
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(self->config), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        jmx_value_t *value = g_hash_table_lookup(self->config, name->data);
        if (value->usual || !g_hash_table_contains(self->survey->read, name->data))
            continue;
        const char *shared = writer_field(self->writer, "throng.shared", name->data);
        writer_add(self->writer, statements, "%s = %s\n", shared, value->lua);
        *value = (jmx_value_t){.lua = shared, .when = VALUE_AT_USE};
    }
    return statements;
}

/* The setup group that runs those statements, before any other group. */
static const char *sharing_group(jmx_t *self, const GPtrArray *statements)
{
    if (statements->len == 0)
        return "";
    lua_writer_t *writer = self->writer;
    const char *name = self->sharing_group = builder_name(self->builder, "Variables");
    return writer_format(
        writer,
        "-- These have one value for the whole test, so one worker gives its own to the rest.\n"
        "%s\nthrong.user { name = %s, tasks = { share_variables } }\n"
        "throng.group { name = %s, classes = { %s }, phase = \"setup\" }\n\n",
        writer_block(writer, "local function share_variables()",
                     writer_sequence(writer, statements), "end\n"),
        name, name, name);
}

static bool is_group(const element_t *element)
{
    return g_str_has_suffix(element->type, "ThreadGroup");
}

static const char *phase_of(const element_t *group)
{
    if (element_is(group, "SetupThreadGroup"))
        return "setup";
    return element_is(group, "PostThreadGroup") ? "teardown" : "main";
}

static double usual_number(jmx_value_t number)
{
    return g_ascii_strtod(number.usual, NULL);
}

/* Every process must declare the same schedule, so it cannot rest on chance or the clock. */
static jmx_value_t schedule_number(jmx_t *self, const element_t *group, const char *property)
{
    jmx_value_t number = jmx_number(self, group, property);
    if (number.usual)
        return number;
    jmx_gap(self, group, "%s is known only during the run, and is taken as 1", property);
    return jmx_as_number(self, jmx_literal(self, "1"));
}

/* A 0 given with -e is passed on, to be refused rather than taken for no limit. */
static void add_limit(jmx_t *self, GPtrArray *keys, const char *key, jmx_value_t count)
{
    if (count.when != VALUE_LITERAL)
        writer_add(self->writer, keys, "%s = limit(%s)", key, count.lua);
    else if (usual_number(count) > 0)
        writer_add(self->writer, keys, "%s = %s", key, count.lua);
}

static void add_scheduler(jmx_t *self, const element_t *group, GPtrArray *keys)
{
    if (g_ascii_strcasecmp(jmx_fixed(self, group, "ThreadGroup.scheduler"), "true") != 0)
        return;
    jmx_value_t delay = schedule_number(self, group, "ThreadGroup.delay");
    jmx_value_t duration = schedule_number(self, group, "ThreadGroup.duration");
    if (usual_number(delay) < 0 && !element_flag(group, "ThreadGroup.delayedStart", false))
        jmx_gap(self, group, "its delay is negative, so JMeter would not start it");
    if (usual_number(duration) <= 0)
        jmx_gap(self, group, "its scheduler has no duration, so JMeter would not start it");
    add_limit(self, keys, "delay", delay);
    add_limit(self, keys, "duration", duration);
}

static void add_error_action(jmx_t *self, const element_t *group, GPtrArray *keys)
{
    static const char *const actions[][2] = {{"startnextloop", "next_iteration"},
                                             {"stopthread", "stop_user"},
                                             {"stoptest", "stop_test"},
                                             {"stoptestnow", "stop_test_now"}};
    const char *action = jmx_fixed(self, group, "ThreadGroup.on_sample_error");
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (g_ascii_strcasecmp(action, actions[i][0]) == 0)
            writer_add(self->writer, keys, "on_error = \"%s\"", actions[i][1]);
}

/* Returns Lua for the number of users, or NULL for a group that runs nothing. */
static const char *add_schedule(jmx_t *self, const element_t *group, GPtrArray *keys)
{
    if (!element_is(group, "ThreadGroup") && strcmp(phase_of(group), "main") == 0) {
        jmx_gap(self, group, "its schedule comes from a plugin; write it as `stages` or `rate`");
        writer_push(keys, "users = 1");
        writer_push(keys, "loops = 1");
        return "1";
    }
    jmx_value_t users = schedule_number(self, group, "ThreadGroup.num_threads");
    jmx_value_t loops = schedule_number(self, group, "LoopController.loops");
    jmx_value_t ramp = schedule_number(self, group, "ThreadGroup.ramp_time");
    if (usual_number(users) < 1 || usual_number(loops) == 0) {
        if (MAX(users.when, loops.when) >= VALUE_AT_LOAD)
            jmx_gap(self, group, "it has no threads or loops unless a property is set");
        else
            builder_note(self->builder, writer_format(self->writer,
                                                      "line %ld: \"%s\" has no threads or "
                                                      "loops, and is left out",
                                                      group->line, group->label));
        return NULL;
    }
    writer_add(self->writer, keys, "users = %s", users.lua);
    writer_add(self->writer, keys, "ramp_up = %s", usual_number(ramp) < 0 ? "0" : ramp.lua);
    add_limit(self, keys, "loops", loops);
    add_scheduler(self, group, keys);
    return users.lua;
}

/* Throng drops cookies along with connections; JMeter asks the Cookie Manager. */
static const char *renew_user(jmx_t *self, const element_t *group, GPtrArray *keys)
{
    bool same_user = element_flag(group, "ThreadGroup.same_user_on_next_iteration", true);
    const char *statement = "";
    if (!same_user)
        writer_push(keys, "same_user = false");
    for (guint i = 0; i < self->scope->len; i++) {
        const element_t *manager = self->scope->pdata[i];
        if (!element_is(manager, "CookieManager") ||
            element_flag(manager, "CookieManager.controlledByThreadGroup", false))
            continue;
        bool clears = element_flag(manager, "CookieManager.clearEachIteration", false);
        if (clears && same_user)
            statement = "u:clear_cookies()\n";
        else if (!clears && !same_user)
            jmx_gap(self, manager, "cookies cannot outlast an iteration when each is a new user");
    }
    return statement;
}

static const char *convert_class(jmx_t *self, jmx_group_t *state, const char *name, GPtrArray *keys)
{
    lua_writer_t *writer = self->writer;
    g_autoptr(GHashTable) set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) usual_headers = g_hash_table_new(NULL, NULL);
    state->set = set;
    state->usual_headers = usual_headers;
    self->group = state;
    guint outer = self->scope->len;
    jmx_enter(self, state->element);
    jmx_set_usual_headers(self);
    const char *renewal = builder_mark(self->builder, renew_user(self, state->element, keys));
    const char *body = jmx_iteration(self, state->element);
    g_ptr_array_set_size(self->scope, (int)outer);
    self->group = NULL;

    GPtrArray *class_keys = writer_list(writer);
    writer_add(writer, class_keys, "name = %s", name);
    if (self->builder->options->host || self->survey->main_origin)
        writer_push(class_keys, "host = host");
    body =
        writer_format(writer, "%s%s%s", writer_uses(body, "r") ? "local r\n" : "", renewal, body);
    return builder_class(self->builder, class_keys, writer_sequence(writer, state->on_start), body);
}

/* `latest` holds the name of the last group of each phase. */
static const char *convert_group(jmx_t *self, const element_t *group, GHashTable *latest)
{
    lua_writer_t *writer = self->writer;
    const char *label = *group->label ? group->label : "Thread Group";
    const char *name = builder_name(self->builder, label);
    const char *phase = phase_of(group), *before = g_hash_table_lookup(latest, phase);
    GPtrArray *keys = writer_list(writer);
    writer_add(writer, keys, "name = %s", name);
    writer_add(writer, keys, "classes = { %s }", name);
    if (strcmp(phase, "main") != 0)
        writer_add(writer, keys, "phase = \"%s\"", phase);
    if (before && element_flag(group->parent, "TestPlan.serialize_threadgroups", false))
        writer_add(writer, keys, "depends_on = { %s }", before);
    else if (self->sharing_group && strcmp(phase, "setup") == 0)
        writer_add(writer, keys, "depends_on = { %s }", self->sharing_group);
    jmx_group_t state = {.element = group,
                         .users = add_schedule(self, group, keys),
                         .on_start = writer_list(writer),
                         .loop_closures = -1,
                         .pass = "u.iteration"};
    if (!state.users)
        return NULL;
    g_hash_table_insert(latest, (char *)phase, (char *)name);
    add_error_action(self, group, keys);
    const char *marks = builder_mark(self->builder, "");
    const char *class = convert_class(self, &state, name, keys);
    const char *text =
        writer_format(writer, "%s%s\n%sthrong.group %s\n",
                      writer_comment(writer, element_text(group, "TestPlan.comments")), class,
                      marks, writer_tall_table(writer, keys));
    /* Each group has its own `flow`, and Lua allows a file only so many locals. */
    if (self->group_count > 1)
        return writer_block(writer, writer_format(writer, "do -- %s", name), text, "end\n");
    return text;
}

static GPtrArray *convert_groups(jmx_t *self, const element_t *plan)
{
    GPtrArray *groups = writer_list(self->writer);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < plan->children->len && !writer_overflowed(self->writer); i++) {
        const element_t *child = plan->children->pdata[i];
        const char *group = is_group(child) ? convert_group(self, child, latest) : NULL;
        if (group)
            writer_push(groups, group);
    }
    return groups;
}

static const char *host_statement(jmx_t *self)
{
    const char *given = self->builder->options->host;
    const char *host = given ? writer_string(self->writer, given) : self->survey->main_origin_lua;
    return host ? writer_format(self->writer, "local host = %s\n\n", host) : "";
}

static const char *convert_plan(jmx_t *self, const element_t *plan)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *variables = writer_list(writer);
    define_variables(self, plan, variables);
    const char *sharing = sharing_group(self, share_variables(self));
    for (guint i = 0; i < plan->children->len; i++) {
        if (is_group(plan->children->pdata[i]))
            self->group_count++;
        else
            jmx_check_known(self, plan->children->pdata[i]);
    }
    const char *marks = builder_mark(self->builder, "");
    jmx_enter(self, plan);
    GPtrArray *groups = convert_groups(self, plan);
    if (groups->len == 0 && !self->failure)
        error_set(&self->failure,
                  "%ld: the plan has no enabled thread group with threads and loops", plan->line);

    const char *loads = writer_join(writer, self->loads, "");
    const char *body = writer_format(writer, "%s%s%s%s%s%s", sharing, host_statement(self),
                                     *loads ? "local files = {}\n" : "", loads, *loads ? "\n" : "",
                                     writer_join(writer, groups, "\n"));
    if (variables->len)
        body = writer_format(writer, "local config = {}%s\n%s\n%s",
                             writer_uses(body, "config") ? "" : " -- luacheck: ignore",
                             writer_sequence(writer, variables), body);
    return writer_format(writer, "%s%s%s", marks, *marks ? "\n" : "", body);
}

static const char *convert_once(scenario_builder_t *builder, const element_t *plan,
                                jmx_survey_t *survey, GError **error)
{
    g_autoptr(GHashTable) config = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    jmx_t self = {.builder = builder,
                  .writer = builder->writer,
                  .survey = survey,
                  .config = config,
                  .slots = slots,
                  .files = files,
                  .loads = writer_list(builder->writer),
                  .scope = writer_list(builder->writer)};
    const char *body = convert_plan(&self, plan);
    if (!self.failure)
        return body;
    g_propagate_prefixed_error(error, self.failure, "%s:", builder->options->path);
    return NULL;
}

static GHashTable *new_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

const char *jmx_convert(scenario_builder_t *builder, view_t xml, GError **error)
{
    element_t *plan = element_parse(xml, builder->options->path, error);
    if (!plan)
        return NULL;
    g_autoptr(GHashTable) written = new_set(), read = new_set(), origins = new_set();
    jmx_survey_t survey = {.written = written, .read = read, .origins = origins};
    scenario_builder_t *trial = builder_new(builder->options);
    convert_once(trial, plan, &survey, NULL);
    builder_destroy(&trial);
    survey.origins = NULL;
    const char *body = convert_once(builder, plan, &survey, error);
    g_free(survey.main_origin);
    g_free(survey.main_origin_lua);
    element_destroy(&plan);
    return body;
}
