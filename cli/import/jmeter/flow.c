#include "cli/import/jmeter/flow.h"

#include "cli/import/jmeter/condition.h"
#include "cli/import/jmeter/data.h"
#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"
#include "cli/import/jmeter/sampler/request.h"
#include "cli/import/jmeter/scope.h"
#include "cli/import/jmeter/timer.h"

typedef const char *convert_fn(jmx_t *self, const element_t *element);

static const char *convert(jmx_t *self, const element_t *element);
static bool is_step(const element_t *element);

static bool is_http(const element_t *element)
{
    return g_str_has_prefix(element->type, "HTTPSampler");
}

void jmx_check_known(jmx_t *self, const element_t *element)
{
    static const char *const elsewhere[] = {"Arguments", "CSVDataSet", "CounterConfig", NULL};
    static const char *const inert[] = {
        "BackendListener",        "DebugPostProcessor", "ProxyControl",
        "HttpMirrorControl",      "ResultSaver",        "Summariser",
        "TestFragmentController", "WorkBench",          NULL};
    const char *type = element->type;
    if (jmx_applies_to_samplers(element) || g_strv_contains(elsewhere, type) ||
        g_strv_contains(inert, type) || g_str_has_suffix(type, "ResultCollector"))
        return;
    if (g_str_has_prefix(type, "JSR223") || g_str_has_prefix(type, "BeanShell"))
        jmx_gap(self, element, "its script (%s) must be rewritten in Lua",
                *element_text(element, "scriptLanguage") ? element_text(element, "scriptLanguage")
                                                         : "Java");
    else if (element_is(element, "CacheManager"))
        jmx_gap(self, element, "users have no cache, so every request is sent in full");
    else if (is_step(element))
        jmx_gap(self, element, "it cannot run in this place");
    else
        jmx_gap(self, element, "this kind of element is not supported");
}

/* The statements of each child that runs, and the marks of those that cannot. */
static GPtrArray *convert_children(jmx_t *self, const element_t *parent)
{
    GPtrArray *statements = writer_list(self->writer);
    for (guint i = 0; i < parent->children->len && !writer_overflowed(self->writer); i++) {
        const element_t *child = parent->children->pdata[i];
        if (!is_step(child))
            jmx_check_known(self, child);
        writer_push(statements,
                    is_step(child) ? convert(self, child) : builder_mark(self->builder, ""));
    }
    return statements;
}

static const char *body_of(jmx_t *self, const element_t *parent)
{
    const char *data = jmx_next_data(self, parent);
    return writer_format(self->writer, "%s%s", data,
                         writer_sequence(self->writer, convert_children(self, parent)));
}

static const char *optional_body_of(jmx_t *self, const element_t *parent)
{
    self->group->conditions++;
    const char *body = body_of(self, parent);
    self->group->conditions--;
    return body;
}

/* Sets the variable that JMeter has for a loop's index, if the plan reads it. */
static const char *set_index(jmx_t *self, const element_t *loop)
{
    const char *name = writer_format(self->writer, "__jm__%s__idx", loop->label);
    const char *variable = jmx_assign(self, name, true);
    if (!g_hash_table_contains(self->survey->read, name))
        return "";
    return writer_format(self->writer, "%s = tostring(%s - 1)\n", variable, self->group->pass);
}

const char *jmx_iteration(jmx_t *self, const element_t *group)
{
    const char *index = set_index(self, group);
    const char *data = jmx_next_data(self, group->parent);
    return writer_format(self->writer, "%s%s%s", index, data, body_of(self, group));
}

static bool has_statement(const char *lua)
{
    return writer_uses(lua, "u") || writer_uses(lua, "return") || writer_uses(lua, "break");
}

static const char *titled(jmx_t *self, const element_t *element, const char *statements)
{
    return writer_format(self->writer, "%s%s", writer_comment(self->writer, element->label),
                         statements);
}

static const char *block(jmx_t *self, const element_t *element, const char *head, const char *body)
{
    return titled(self, element,
                  has_statement(body) ? writer_block(self->writer, head, body, "end\n") : body);
}

static const char *simple(jmx_t *self, const element_t *element)
{
    return titled(self, element, body_of(self, element));
}

/* `range` follows the counter in the loop's head, and `first` begins each pass. */
static const char *loop(jmx_t *self, const element_t *element, const char *range, const char *first)
{
    jmx_group_t *group = self->group, outer = *group;
    const char *pass = writer_unique(self->writer, "local", "pass", "");
    group->pass = pass;
    group->loop_closures = group->closures;
    const char *index = set_index(self, element);
    const char *body =
        writer_format(self->writer, "%s%s%s", first, index, optional_body_of(self, element));
    group->pass = outer.pass;
    group->loop_closures = outer.loop_closures;
    const char *head =
        writer_format(self->writer, "for %s%s do", writer_uses(body, pass) ? pass : "_", range);
    return block(self, element, head, body);
}

static const char *counted_loop(jmx_t *self, const element_t *element)
{
    jmx_value_t count = jmx_number(self, element, "LoopController.loops");
    if (count.when != VALUE_LITERAL)
        return loop(self, element, writer_format(self->writer, " = 1, times(%s)", count.lua), "");
    if (strcmp(count.lua, "0") == 0)
        return "";
    return loop(
        self, element,
        writer_format(self->writer, " = 1, %s", *count.lua == '-' ? "math.huge" : count.lua), "");
}

static const char *each_loop(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    const char *input = jmx_fixed(self, element, "ForeachController.inputVal");
    bool separated = element_flag(element, "ForeachController.useSeparator", true);
    const char *prefix = writer_format(writer, "%s%s", input, separated ? "_" : "");
    const char *name;
    for (int i = 1;
         g_hash_table_contains(self->config, name = writer_format(writer, "%s%d", prefix, i));
         i++) {
        jmx_assign(self, name, false);
        jmx_variable(self, element, name);
    }
    const char *bounds = "";
    bool has_end = *element_text(element, "ForeachController.endIndex");
    if (has_end || *element_text(element, "ForeachController.startIndex"))
        bounds = writer_format(
            writer, ", %s + 1, %s", jmx_number(self, element, "ForeachController.startIndex").lua,
            has_end ? jmx_number(self, element, "ForeachController.endIndex").lua : "nil");
    const char *value = writer_unique(writer, "local", "value", "");
    const char *output =
        jmx_assign(self, jmx_fixed(self, element, "ForeachController.returnVal"), false);
    return loop(self, element,
                writer_format(writer, ", %s in ipairs(numbered(u, %s%s))", value,
                              writer_string(writer, prefix), bounds),
                writer_format(writer, "%s = %s\n", output, value));
}

static const char *unconditional(jmx_t *self, const element_t *element, const char *reason)
{
    jmx_gap(self, element, "%s; what it holds runs once, in order", reason);
    return simple(self, element);
}

static const char *while_loop(jmx_t *self, const element_t *element)
{
    const char *text = element_text(element, "WhileController.condition");
    const char *condition = jmx_condition(self, element, text, false);
    if (!condition)
        return unconditional(self, element, "its condition must be rewritten in Lua");
    const char *name = writer_unique(self->writer, "local", "again", "");
    const char *test =
        writer_format(self->writer, "local %s = %s\nif not %s then", name, condition, name);
    return loop(self, element, " = 1, math.huge",
                writer_block(self->writer, test, "break\n", "end\n"));
}

static const char *only_if(jmx_t *self, const element_t *element, const char *condition)
{
    const char *head = writer_format(self->writer, "if %s then", condition);
    return block(self, element, head, optional_body_of(self, element));
}

static const char *if_block(jmx_t *self, const element_t *element)
{
    const char *condition =
        jmx_condition(self, element, element_text(element, "IfController.condition"),
                      !element_flag(element, "IfController.useExpression", false));
    if (!condition)
        return unconditional(self, element, "its condition must be rewritten in Lua");
    if (element_flag(element, "IfController.evaluateAll", false) && element->children->len > 1)
        jmx_gap(self, element, "its condition is tested once, not before each child");
    return only_if(self, element, condition);
}

static const char *once_only(jmx_t *self, const element_t *element)
{
    return only_if(self, element, writer_format(self->writer, "%s == 1", self->group->pass));
}

static const char *throughput(jmx_t *self, const element_t *element)
{
    bool by_share = strcmp(jmx_fixed(self, element, "ThroughputController.style"), "1") == 0;
    const char *count = jmx_count(self, element, element,
                                  element_flag(element, "ThroughputController.perThread", true));
    jmx_value_t most = jmx_number(self, element,
                                  by_share ? "ThroughputController.percentThroughput"
                                           : "ThroughputController.maxThroughput");
    return only_if(
        self, element,
        writer_format(self->writer, by_share ? "in_share(%s, %s)" : "%s <= %s", count, most.lua));
}

static bool is_wait(const char *line)
{
    return g_str_has_prefix(line, "u:sleep(") && g_str_has_suffix(line, ")");
}

/* Takes the waits off both ends of `body`. */
static void split_outer_waits(lua_writer_t *writer, const char **before, const char **body,
                              const char **after)
{
    g_auto(GStrv) lines = g_strsplit(*body, "\n", -1);
    GPtrArray *head = writer_list(writer), *middle = writer_list(writer),
              *tail = writer_list(writer);
    guint end = g_strv_length(lines), first = 0;
    end -= end > 0;
    guint last = end;
    while (first < last && is_wait(lines[first]))
        first++;
    while (last > first && is_wait(lines[last - 1]))
        last--;
    for (guint i = 0; i < end; i++)
        writer_add(writer, i < first ? head : i < last ? middle : tail, "%s\n", lines[i]);
    *before = writer_join(writer, head, "");
    *body = writer_join(writer, middle, "");
    *after = writer_join(writer, tail, "");
}

static const char *transaction(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    const char *label = *element->label ? element->label : "Transaction";
    const char *name = jmx_as_string(self, jmx_value(self, element, label));
    self->group->closures++;
    const char *body = body_of(self, element);
    self->group->closures--;
    const char *before = "", *after = "";
    if (!element_flag(element, "TransactionController.includeTimers", true)) {
        split_outer_waits(writer, &before, &body, &after);
        if (strstr(body, "u:sleep("))
            builder_note(self->builder,
                         writer_format(writer,
                                       "line %ld: the time of this transaction includes "
                                       "the waits between its requests",
                                       element->line));
    }
    return writer_format(writer, "%su:transaction(%s, %s)\n%s", before, name,
                         writer_function(writer, "", body), after);
}

static const char *one_child(jmx_t *self, const element_t *element);

static bool chooses(const element_t *element)
{
    return element_is(element, "InterleaveControl") || element_is(element, "RandomController");
}

static bool holds_only_samplers(const element_t *element)
{
    for (guint i = 0; i < element->children->len; i++)
        if (is_step(element->children->pdata[i]) && !is_http(element->children->pdata[i]))
            return false;
    return true;
}

/* With "ignore sub-controller blocks", a controller gives one request each time it is chosen. */
static bool gives_one_request(const element_t *element)
{
    return chooses(element->parent) &&
           strcmp(element_text(element->parent, "InterleaveControl.style"), "1") != 0;
}

static convert_fn *converter_of_choice(jmx_t *self, const element_t *element, convert_fn *usual)
{
    if (usual == simple && holds_only_samplers(element))
        return one_child;
    if (g_str_has_suffix(element->type, "Controller") || chooses(element))
        if (!chooses(element) || !holds_only_samplers(element))
            jmx_gap(self, element,
                    "it runs whole, though its parent ignores sub-controller blocks");
    return usual;
}

static const char *one_child(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    const char *data = jmx_next_data(self, element);
    self->group->conditions++;
    self->group->closures++;
    GPtrArray *children = convert_children(self, element);
    self->group->closures--;
    self->group->conditions--;
    GPtrArray *choices = writer_list(writer), *before = writer_list(writer);
    writer_push(before, data);
    for (guint i = 0; i < children->len; i++) {
        if (is_step(element->children->pdata[i]))
            writer_push(choices, writer_function(writer, "", children->pdata[i]));
        else
            writer_push(before, children->pdata[i]);
    }
    bool staggered = element_flag(element, "InterleaveControl.accrossThreads", false);
    if (choices->len && element_is(element, "RandomController"))
        writer_add(writer, before, "at_random %s\n", writer_tall_table(writer, choices));
    else if (choices->len)
        writer_add(writer, before, "in_turn(%s%s, %s)\n", jmx_count(self, element, element, true),
                   staggered ? " + thread_number(u) - 1" : "", writer_tall_table(writer, choices));
    return titled(self, element, writer_join(writer, before, ""));
}

static const char *jump(jmx_t *self, const element_t *element, const char *action)
{
    const jmx_group_t *group = self->group;
    bool in_loop = group->loop_closures >= 0;
    bool ends_iteration = *action == '3' || (*action == '4' && !in_loop);
    if (strchr("02", *action) &&
        strcmp(jmx_fixed(self, element, "ActionProcessor.target"), "2") != 0)
        return "u:stop()\n";
    if (ends_iteration && group->closures == 0)
        return "do return end\n";
    if (*action == '5' && group->loop_closures == group->closures)
        return "do break end\n";
    jmx_gap(self, element, "%s",
            strchr("02", *action) ? "only on_error can stop the whole test"
                                  : "this jump cannot be made from here");
    return "";
}

static const char *flow_action(jmx_t *self, const element_t *element)
{
    const char *action = jmx_fixed(self, element, "ActionProcessor.action");
    if (strcmp(action, "1") == 0)
        return jmx_wait(self,
                        jmx_seconds(self, jmx_number(self, element, "ActionProcessor.duration")));
    const char *wait = jmx_wait(self, NULL);
    return writer_format(self->writer, "%s%s", wait, jump(self, element, *action ? action : "0"));
}

static const char *wait_only(jmx_t *self, const element_t *element G_GNUC_UNUSED)
{
    return jmx_wait(self, NULL);
}

static const char *unknown_controller(jmx_t *self, const element_t *element)
{
    return unconditional(self, element, "this kind of controller is not supported");
}

static convert_fn *converter_of(const element_t *element)
{
    static const struct {
        const char *type;
        convert_fn *convert;
    } converters[] = {
        {"DebugSampler", wait_only},          {"ForeachController", each_loop},
        {"GenericController", simple},        {"IfController", if_block},
        {"InterleaveControl", one_child},     {"LoopController", counted_loop},
        {"OnceOnlyController", once_only},    {"RandomController", one_child},
        {"RecordingController", simple},      {"TestAction", flow_action},
        {"ThroughputController", throughput}, {"TransactionController", transaction},
        {"WhileController", while_loop},      {"TestFragmentController", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(converters); i++)
        if (element_is(element, converters[i].type))
            return converters[i].convert;
    if (is_http(element))
        return jmx_request;
    for (guint i = 0; i < element->children->len; i++)
        if (is_step(element->children->pdata[i]))
            return unknown_controller;
    return NULL;
}

static bool is_step(const element_t *element)
{
    return converter_of(element) != NULL;
}

static const char *convert(jmx_t *self, const element_t *element)
{
    convert_fn *converter = converter_of(element);
    bool is_sampler =
        converter == jmx_request || converter == flow_action || converter == wait_only;
    guint outer = self->scope->len;
    jmx_enter(self, element);
    for (guint i = 0; is_sampler && i < element->children->len; i++)
        jmx_check_known(self, element->children->pdata[i]);
    if (gives_one_request(element))
        converter = converter_of_choice(self, element, converter);
    const char *comment = writer_comment(self->writer, element_text(element, "TestPlan.comments"));
    const char *data = is_sampler ? jmx_next_data(self, element) : "";
    const char *statements = converter(self, element);
    g_ptr_array_set_size(self->scope, (int)outer);
    return builder_mark(self->builder,
                        writer_format(self->writer, "%s%s%s", comment, data, statements));
}
