#include "cli/import/jmeter/group.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/flow/flow.h"
#include "cli/import/jmeter/flow/scope.h"
#include "cli/import/jmeter/sampler/header.h"
#include "cli/import/jmeter/sampler/session.h"
#include "cli/import/jmeter/schedule.h"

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

static const char *convert_flow(jmx_t *self, jmx_group_t *group, GPtrArray *class_keys)
{
    lua_writer_t *writer = self->writer;
    g_autoptr(GHashTable) seeded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) usual_headers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) shared = g_hash_table_new(g_str_hash, g_str_equal);
    group->seeded = seeded;
    group->usual_headers = usual_headers;
    group->shared = shared;
    self->group = group;
    guint outer = self->scope->len;
    jmx_enter(self, group->element);
    jmx_set_usual_headers(self);
    const char *marks = builder_mark(self->builder, "");
    const char *body = jmx_iteration(self, group->element);
    jmx_add_connection_options(self, class_keys);
    g_ptr_array_set_size(self->scope, (int)outer);
    self->group = NULL;
    return writer_format(writer, "%s%s%s%s", writer_uses(body, "r") ? "local r\n" : "", marks,
                         writer_join(writer, group->on_iteration, ""), body);
}

/* The flow reads the schedule from `group`, if it has to know where in it the run is. */
static const char *declarations(jmx_t *self, jmx_group_t *group, const char *name,
                                const GPtrArray *keys)
{
    lua_writer_t *writer = self->writer;
    const char *marks = builder_mark(self->builder, "");
    GPtrArray *class_keys = writer_list(writer);
    writer_add(writer, class_keys, "name = %s", name);
    if (self->builder->options->host || self->survey->main_origin)
        writer_push(class_keys, "host = host");
    const char *flow = convert_flow(self, group, class_keys);
    bool keeps_time = writer_uses(flow, "group");
    if (group->has_variables)
        g_ptr_array_insert(group->on_start, 0, "u.vars = variables()\n");
    if (keeps_time)
        writer_push(group->on_start, "note_start(u, group)\n");
    if (writer_uses(flow, "users_now") || writer_uses(flow, "all_users_now"))
        jmx_note(self, group->element,
                 "a throughput is divided among the users of %s; for more, edit the group, not -u",
                 name);
    const char *class =
        builder_class(self->builder, class_keys, writer_sequence(writer, group->on_start), flow);
    class = writer_format(writer, "%s%s", writer_join(writer, group->locals, ""), class);
    const char *table = writer_tall_table(writer, keys);
    bool is_counted =
        self->survey->counts_all_users && strcmp(jmx_phase(group->element), "main") == 0;
    if (!keeps_time && !is_counted)
        return writer_format(writer, "%s\n%sthrong.group %s\n", class, marks, table);
    return writer_format(writer, "%slocal group = %s\n%s\n%s\nthrong.group(group)\n", marks, table,
                         is_counted ? "table.insert(main_groups, group)\n" : "", class);
}

/* `latest` holds the name of the last group of each phase. */
static const char *convert_group(jmx_t *self, const element_t *element, GHashTable *latest)
{
    lua_writer_t *writer = self->writer;
    const char *label = jmx_value(self, element, element->label).usual;
    const char *name = builder_name(self->builder, label && *label ? label : "Thread Group");
    const char *phase = jmx_phase(element), *before = g_hash_table_lookup(latest, phase);
    bool is_serial = element_flag(element->parent, "TestPlan.serialize_threadgroups", false);
    GPtrArray *keys = writer_list(writer);
    writer_add(writer, keys, "name = %s", name);
    writer_add(writer, keys, "classes = { %s }", name);
    if (strcmp(phase, "main") != 0)
        writer_add(writer, keys, "phase = \"%s\"", phase);
    if (before && is_serial)
        writer_add(writer, keys, "depends_on = { %s }", before);
    else if (self->sharing_group && strcmp(phase, "setup") == 0)
        writer_add(writer, keys, "depends_on = { %s }", self->sharing_group);
    jmx_group_t group = {.element = element,
                         .locals = writer_list(writer),
                         .on_start = writer_list(writer),
                         .on_iteration = writer_list(writer),
                         .positions = writer_list(writer),
                         .loop = {element, "u.iteration", 0}};
    jmx_schedule_t schedule = {.keys = keys};
    if (!jmx_schedule(self, &group, &schedule))
        return NULL;
    if (!schedule.only_if)
        g_hash_table_insert(latest, (char *)phase, (char *)name);
    else if (is_serial && self->group_count > 1)
        jmx_gap(self, element, "later groups do not wait for it, since it may not run");
    add_error_action(self, element, keys);
    if (!jmx_is_same_user(element))
        writer_push(keys, "same_user = false");
    const char *comment = writer_comment(writer, element_text(element, "TestPlan.comments"));
    const char *text =
        writer_format(writer, "%s%s", comment, declarations(self, &group, name, keys));
    if (schedule.only_if && self->group_count == 1)
        return writer_format(writer,
                             "assert(%s,\n  \"give the plan's threads and loops with -e\")\n\n%s",
                             schedule.only_if, text);
    if (schedule.only_if)
        return writer_block(writer, writer_format(writer, "if %s then", schedule.only_if), text,
                            "end\n");
    /* Each group has its own `flow`, and Lua allows a file only so many locals. */
    if (self->group_count > 1)
        return writer_block(writer, writer_format(writer, "do -- %s", name), text, "end\n");
    return text;
}

GPtrArray *jmx_groups(jmx_t *self, const element_t *plan)
{
    GPtrArray *groups = writer_list(self->writer);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < plan->children->len && !writer_overflowed(self->writer); i++) {
        const element_t *child = plan->children->pdata[i];
        const char *group = jmx_is_group(child) ? convert_group(self, child, latest) : NULL;
        if (group)
            writer_push(groups, group);
    }
    return groups;
}
