#include "cli/import/jmeter/jmx.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"
#include "cli/import/jmeter/flow/scope.h"
#include "cli/import/jmeter/group.h"
#include "common/base/embed.h"

EMBED(jmeter_values, "cli/import/jmeter/helpers/values.lua");
EMBED(jmeter_control, "cli/import/jmeter/helpers/control.lua");
EMBED(jmeter_schedule, "cli/import/jmeter/helpers/schedule.lua");
EMBED(jmeter_rows, "cli/import/jmeter/helpers/rows.lua");
EMBED(jmeter_json, "cli/import/jmeter/helpers/json.lua");
EMBED(jmeter_http, "cli/import/jmeter/helpers/http.lua");

/* The variables of one element cannot read one another, and the first of a name wins. */
static void define_together(jmx_t *self, const GPtrArray *items, GPtrArray *statements)
{
    lua_writer_t *writer = self->writer;
    g_autoptr(GHashTable) defined = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < items->len; i++) {
        char *name = (char *)element_text(items->pdata[i], "Argument.name");
        if (g_hash_table_contains(defined, name))
            continue;
        jmx_value_t value = jmx_property(self, items->pdata[i], "Argument.value");
        jmx_value_t reference = {.lua = writer_field(writer, "config", name),
                                 .usual = value.usual,
                                 .when = MAX(value.when, VALUE_CONSTANT)};
        const char *statement =
            writer_format(writer, "%s = %s\n", reference.lua, jmx_as_string(self, value));
        writer_push(statements, builder_mark(self->builder, statement));
        g_hash_table_insert(defined, name, g_memdup2(&reference, sizeof reference));
    }
    GHashTableIter each;
    void *name, *reference;
    for (g_hash_table_iter_init(&each, defined); g_hash_table_iter_next(&each, &name, &reference);)
        g_hash_table_insert(self->config, name, reference);
}

/* User Defined Variables are all set before the test starts, wherever they stand. */
static void define_variables(jmx_t *self, const element_t *element, GPtrArray *statements)
{
    if (element_is(element, "TestPlan") || element_is(element, "Arguments"))
        define_together(self, element_list(element, "Arguments.arguments"), statements);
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
        if (value->when != VALUE_DRAWN || !jmx_is_read(self, name->data))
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

static const char *host_statements(jmx_t *self)
{
    lua_writer_t *writer = self->writer;
    const char *given = self->builder->options->host;
    const char *host = given ? writer_string(writer, given) : self->survey->main_origin_lua;
    const char *statements =
        writer_format(writer, "%s%s", host ? writer_format(writer, "local host = %s\n", host) : "",
                      builder_need_hosts(self->builder, self->other_hosts));
    return *statements ? writer_format(writer, "%s\n", statements) : "";
}

static const char *convert_plan(jmx_t *self, const element_t *plan)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *variables = writer_list(writer);
    define_variables(self, plan, variables);
    const char *sharing = sharing_group(self, share_variables(self));
    for (guint i = 0; i < plan->children->len; i++) {
        if (jmx_is_group(plan->children->pdata[i]))
            self->group_count++;
        else
            jmx_check_known(self, plan->children->pdata[i]);
    }
    const char *marks = builder_mark(self->builder, "");
    jmx_enter(self, plan);
    GPtrArray *groups = jmx_groups(self, plan);
    if (groups->len == 0 && !self->failure)
        error_set(&self->failure,
                  "%ld: the plan has no enabled thread group with threads and loops", plan->line);

    const char *loads = writer_join(writer, self->loads, "");
    const char *body = writer_format(writer, "%s%s%s%s%s%s", sharing, host_statements(self),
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
                  .other_hosts = writer_list(builder->writer),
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

/* Which hosts are known before the run depends on which variables are written, so they are counted
 * in a second round. */
static void take_survey(const import_options_t *options, const element_t *plan,
                        jmx_survey_t *survey)
{
    g_autoptr(GHashTable) origins = new_set();
    for (int round = 0; round < 2; round++) {
        survey->origins = round == 1 ? origins : NULL;
        scenario_builder_t *trial = builder_new(options);
        convert_once(trial, plan, survey, NULL);
        builder_destroy(&trial);
    }
    survey->origins = NULL;
}

const char *jmx_convert(scenario_builder_t *builder, view_t xml, GError **error)
{
    element_t *plan = element_parse(xml, builder->options->path, error);
    if (!plan)
        return NULL;
    g_autoptr(GHashTable) written = new_set(), read = new_set();
    g_autoptr(GHashTable) stems = new_set(), properties = new_set(), readers = new_set();
    jmx_survey_t survey = {.written = written,
                           .read = read,
                           .stems = stems,
                           .properties = properties,
                           .readers = readers};
    take_survey(builder->options, plan, &survey);
    const char *const helpers[] = {jmeter_values, jmeter_control, jmeter_schedule,
                                   jmeter_rows,   jmeter_json,    jmeter_http};
    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
        writer_push(builder->helpers, helpers[i]);
    const char *body = convert_once(builder, plan, &survey, error);
    g_free(survey.main_origin);
    g_free(survey.main_origin_lua);
    element_destroy(&plan);
    return body;
}
