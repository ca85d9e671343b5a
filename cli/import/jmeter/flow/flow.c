#include "cli/import/jmeter/flow/flow.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/flow/condition.h"
#include "cli/import/jmeter/flow/data.h"
#include "cli/import/jmeter/flow/loop.h"
#include "cli/import/jmeter/flow/scope.h"
#include "cli/import/jmeter/sampler/sampler.h"

static const char *convert(jmx_t *self, const element_t *element);
static bool is_step(const element_t *element);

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

const char *jmx_iteration(jmx_t *self, const element_t *group)
{
    const char *index = jmx_set_index(self);
    const char *data = jmx_next_data(self, group->parent);
    return writer_format(self->writer, "%s%s%s", index, data, body_of(self, group));
}

static bool has_statement(const char *lua)
{
    static const char *const signs[] = {"u", "return", "break", "goto", "set_property", NULL};
    const char *const *sign = signs;
    while (*sign && !writer_uses(lua, *sign))
        sign++;
    return *sign != NULL;
}

static const char *titled(jmx_t *self, const element_t *element, const char *statements)
{
    return writer_format(self->writer, "%s%s", writer_comment(self->writer, element->label),
                         statements);
}

static const char *simple(jmx_t *self, const element_t *element)
{
    return titled(self, element, body_of(self, element));
}

static const char *module(jmx_t *self, const element_t *element)
{
    if (!element_holds(element, is_step))
        jmx_gap(self, element, "the controller that it names is not in the plan");
    return body_of(self, element);
}

static const char *loop(jmx_t *self, const element_t *element)
{
    /* JMeter drops a loop with nothing to run, however many passes it has. */
    if (!element_holds(element, is_step))
        return simple(self, element);
    return titled(self, element, jmx_loop(self, element, body_of));
}

static const char *unconditional(jmx_t *self, const element_t *element, const char *reason)
{
    jmx_gap(self, element, "%s; what it holds runs once, in order", reason);
    return simple(self, element);
}

static const char *guarded(jmx_t *self, const char *condition, const char *body,
                           const char *otherwise)
{
    lua_writer_t *writer = self->writer;
    const char *tail = *otherwise ? writer_block(writer, "else", otherwise, "end\n") : "end\n";
    if (!has_statement(body))
        return body;
    return writer_block(writer, writer_format(writer, "if %s then", condition), body, tail);
}

static const char *only_if(jmx_t *self, const element_t *element, const char *condition)
{
    return titled(self, element, guarded(self, condition, body_of(self, element), ""));
}

static bool holds_only_samplers(const element_t *element)
{
    for (guint i = 0; i < element->children->len; i++)
        if (is_step(element->children->pdata[i]) && !jmx_is_sampler(element->children->pdata[i]))
            return false;
    return true;
}

static const char *before_each_child(jmx_t *self, const element_t *element, const char *condition)
{
    const char *data = jmx_next_data(self, element);
    GPtrArray *children = convert_children(self, element);
    for (guint i = 0; i < children->len; i++) {
        const char *body = children->pdata[i];
        if (is_step(element->children->pdata[i])) {
            body = writer_format(self->writer, "%s%s", data, body);
            data = "";
        }
        children->pdata[i] = (char *)guarded(self, condition, body, "");
    }
    return titled(self, element, writer_sequence(self->writer, children));
}

static const char *if_block(jmx_t *self, const element_t *element)
{
    jmx_value_t condition = jmx_if_condition(self, element);
    if (!condition.test)
        return unconditional(self, element, "its condition must be rewritten in Lua");
    if (element_flag(element, "IfController.evaluateAll", false) &&
        condition.when == VALUE_AT_USE) {
        if (holds_only_samplers(element))
            return before_each_child(self, element, condition.test);
        jmx_gap(self, element, "its condition is tested once, not before each sampler");
    }
    /* When the condition fails, JMeter starts the controllers within it afresh. */
    GPtrArray *positions = self->group->positions, *resets = writer_list(self->writer);
    guint first = positions->len;
    const char *body = body_of(self, element);
    for (guint i = first; i < positions->len; i++)
        writer_add(self->writer, resets, "u[%s] = nil\n", (char *)positions->pdata[i]);
    return titled(self, element,
                  guarded(self, condition.test, body, writer_join(self->writer, resets, "")));
}

static const char *next_position(jmx_t *self, const element_t *element)
{
    writer_push(self->group->positions, jmx_slot(self, element, element));
    return jmx_count(self, element, element, true);
}

/* Only a thread group, loop or While Controller right above it lets it run again. */
static const char *once_only(jmx_t *self, const element_t *element)
{
    const jmx_loop_t *around = &self->group->loop;
    bool follows_loop =
        element->parent == around->element && !element_is(around->element, "ForeachController");
    return only_if(self, element,
                   writer_format(self->writer, "%s == 1",
                                 follows_loop ? around->pass : next_position(self, element)));
}

static const char *throughput(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    bool per_user = element_flag(element, "ThroughputController.perThread", true);
    if (element_is(element->parent, "SwitchController"))
        jmx_gap(self, element, "it counts only the passes in which it is chosen");
    if (strcmp(jmx_fixed(self, element, "ThroughputController.style"), "1") != 0) {
        const char *most = jmx_number(self, element, "ThroughputController.maxThroughput").lua;
        return only_if(
            self, element,
            writer_format(writer, "%s <= %s", jmx_count(self, element, element, per_user), most));
    }
    const char *text = element_text(element, "ThroughputController.percentThroughput");
    jmx_value_t percent = jmx_as_number(self, jmx_value(self, element, *text ? text : "100"));
    return only_if(self, element,
                   writer_format(writer, "in_share(u, %s, %s%s%s)",
                                 jmx_slot(self, element, element), percent.lua,
                                 per_user ? "" : ", ", per_user ? "" : jmx_sharers(self, element)));
}

/* A call as a statement. A function in it that returns true ends the iteration. */
static const char *call_statement(jmx_t *self, const char *call)
{
    if (!writer_uses(call, "return"))
        return writer_format(self->writer, "%s\n", call);
    return writer_block(self->writer, writer_format(self->writer, "if %s then", call),
                        self->group->closures ? "return true\n" : "return\n", "end\n");
}

static bool is_wait(const char *line)
{
    return (g_str_has_prefix(line, "u:sleep(") || g_str_has_prefix(line, "sleep_within(")) &&
           g_str_has_suffix(line, ")");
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
        if (strstr(body, "u:sleep(") || writer_uses(body, "sleep_within"))
            jmx_note(self, element, "the time of \"%s\" includes the waits between its requests",
                     label);
    }
    const char *call =
        writer_format(writer, "u:transaction(%s, %s)", name, writer_function(writer, "", body));
    return writer_format(writer, "%s%s%s", before, call_statement(self, call), after);
}

static const char *one_child(jmx_t *self, const element_t *element);

static bool takes_turns(const element_t *element)
{
    return element_is(element, "InterleaveControl") || element_is(element, "RandomController");
}

static bool may_run_nothing(const element_t *element)
{
    static const char *const types[] = {"IfController", "OnceOnlyController",
                                        "ThroughputController", NULL};
    return element_is_among(element, types);
}

static bool always_sends(const element_t *element)
{
    bool sends = jmx_is_sampler(element);
    for (guint i = 0; i < element->children->len && !sends; i++)
        sends = always_sends(element->children->pdata[i]);
    return sends && !may_run_nothing(element);
}

/* How a child of an Interleave or Random Controller runs. With "ignore sub-controller blocks", it
 * gives one request each time it is chosen. */
static jmx_body_fn *converter_of_turn(jmx_t *self, const element_t *element, jmx_body_fn *usual)
{
    if (!always_sends(element) && element_holds(element, jmx_is_sampler))
        jmx_gap(self, element, "when it sends nothing, its parent does not choose another child");
    if (jmx_is_sampler(element) ||
        strcmp(element_text(element->parent, "InterleaveControl.style"), "1") == 0)
        return usual;
    if ((usual == simple || usual == one_child) && holds_only_samplers(element))
        return one_child;
    jmx_gap(self, element, "it runs whole, though its parent ignores sub-controller blocks");
    return usual;
}

static const char *choose(jmx_t *self, const element_t *element, const char *choices)
{
    lua_writer_t *writer = self->writer;
    if (element_is(element, "RandomController"))
        return writer_format(writer, "at_random %s", choices);
    if (element_is(element, "SwitchController"))
        return writer_format(writer, "switch(%s, %s)",
                             jmx_string(self, element, "SwitchController.value"), choices);
    bool staggered = element_flag(element, "InterleaveControl.accrossThreads", false);
    return writer_format(writer, "in_turn(%s%s, %s)", next_position(self, element),
                         staggered ? " + thread_number(u) - 1" : "", choices);
}

static const char *one_child(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *choices = writer_list(writer), *statements = writer_list(writer);
    writer_push(statements, jmx_next_data(self, element));
    self->group->closures++;
    GPtrArray *children = convert_children(self, element);
    self->group->closures--;
    for (guint i = 0; i < children->len; i++) {
        const element_t *child = element->children->pdata[i];
        if (!is_step(child)) {
            writer_push(statements, children->pdata[i]);
            continue;
        }
        const char *function = writer_function(writer, "", children->pdata[i]);
        if (element_is(element, "SwitchController"))
            function =
                writer_format(writer, "{ %s, %s }", writer_string(writer, child->label), function);
        writer_push(choices, function);
    }
    if (choices->len)
        writer_push(statements, call_statement(self, choose(self, element,
                                                            writer_tall_table(writer, choices))));
    return titled(self, element, writer_join(writer, statements, ""));
}

static const char *unknown_controller(jmx_t *self, const element_t *element)
{
    return unconditional(self, element, "this kind of controller is not supported");
}

static jmx_body_fn *converter_of(const element_t *element)
{
    static const struct {
        const char *type;
        jmx_body_fn *convert;
    } converters[] = {
        {"GenericController", simple},
        {"IfController", if_block},
        {"InterleaveControl", one_child},
        {"ModuleController", module},
        {"OnceOnlyController", once_only},
        {"RandomController", one_child},
        {"RecordingController", simple},
        {"SwitchController", one_child},
        {"TestAction", jmx_action},
        {"ThroughputController", throughput},
        {"TransactionController", transaction},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(converters); i++)
        if (element_is(element, converters[i].type))
            return converters[i].convert;
    if (jmx_is_sampler(element))
        return jmx_sampler;
    if (jmx_is_loop(element))
        return loop;
    if (element_is(element, "TestFragmentController"))
        return element_is(element->parent, "ModuleController") ? simple : NULL;
    return element_holds(element, jmx_is_sampler) && !element_is(element, "ProxyControl")
               ? unknown_controller
               : NULL;
}

static bool is_step(const element_t *element)
{
    return converter_of(element) != NULL;
}

static const char *convert(jmx_t *self, const element_t *element)
{
    jmx_body_fn *converter = converter_of(element);
    guint outer = self->scope->len;
    jmx_enter(self, element);
    for (guint i = 0; jmx_is_sampler(element) && i < element->children->len; i++)
        jmx_check_known(self, element->children->pdata[i]);
    if (takes_turns(element->parent))
        converter = converter_of_turn(self, element, converter);
    const char *comment = writer_comment(self->writer, element_text(element, "TestPlan.comments"));
    const char *statements = converter(self, element);
    g_ptr_array_set_size(self->scope, (int)outer);
    return builder_mark(self->builder, writer_format(self->writer, "%s%s", comment, statements));
}
