#include "cli/import/jmeter/flow/loop.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"
#include "cli/import/jmeter/flow/condition.h"
#include "cli/import/jmeter/sampler/sampler.h"

/* A loop of up to this many passes may finish after its group's end, as any iteration may. */
enum { SHORT_LOOP = 10 };

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *element;
    jmx_body_fn *body_of;
    const char *pass, *index; /* its counter, and the statement that publishes that */
} loop_t;

static const char *index_name(jmx_t *self)
{
    return writer_format(self->writer, "__jm__%s__idx", self->group->loop.element->label);
}

const char *jmx_set_index(jmx_t *self)
{
    const char *variable = jmx_assign(self, index_name(self));
    if (!jmx_is_read(self, index_name(self)))
        return "";
    return writer_format(self->writer, "%s = tostring(%s - 1)\n", variable, self->group->loop.pass);
}

static const char *label_of(jmx_t *self)
{
    return writer_format(self->writer, "next_%s", self->group->loop.pass);
}

static const char *passes(const loop_t *self, bool may_be_long)
{
    const char *watch =
        self->jmx->group->has_waves ? "stop_at_last_end(u, group)\n" : "stop_at_end(u)\n";
    const char *body = self->body_of(self->jmx, self->element), *label = label_of(self->jmx);
    return writer_format(self->writer, "%s%s%s", may_be_long ? watch : "", body,
                         writer_uses(body, label) ? writer_format(self->writer, "::%s::\n", label)
                                                  : "");
}

/* `range` follows the counter in the loop's head. */
static const char *for_loop(const loop_t *self, const char *range, const char *first,
                            const char *rest)
{
    const char *body = writer_format(self->writer, "%s%s%s", self->index, first, rest);
    const char *head = writer_format(self->writer, "for %s%s do",
                                     writer_uses(body, self->pass) ? self->pass : "_", range);
    return writer_block(self->writer, head, body, "end\n");
}

static const char *counted_loop(const loop_t *self)
{
    jmx_value_t count = jmx_number(self->jmx, self->element, "LoopController.loops");
    double known = count.when == VALUE_LITERAL ? g_ascii_strtod(count.usual, NULL) : -1;
    if (known == 0)
        return "";
    const char *last = count.when != VALUE_LITERAL
                           ? writer_format(self->writer, "times(%s)", count.lua)
                       : known < 0 ? "math.huge"
                                   : count.lua;
    return for_loop(self, writer_format(self->writer, " = 1, %s", last), "",
                    passes(self, known < 0 || known > SHORT_LOOP));
}

static const char *each_loop(const loop_t *self)
{
    jmx_t *jmx = self->jmx;
    lua_writer_t *writer = self->writer;
    const element_t *element = self->element;
    const char *input = jmx_fixed(jmx, element, "ForeachController.inputVal");
    bool separated = element_flag(element, "ForeachController.useSeparator", true);
    const char *prefix = writer_format(writer, "%s%s", input, separated ? "_" : "");
    jmx_read_by_name(jmx, prefix);
    const char *bounds = "";
    bool has_end = *element_text(element, "ForeachController.endIndex");
    if (has_end || *element_text(element, "ForeachController.startIndex"))
        bounds = writer_format(
            writer, ", %s + 1, %s", jmx_number(jmx, element, "ForeachController.startIndex").lua,
            has_end ? jmx_number(jmx, element, "ForeachController.endIndex").lua : "nil");
    const char *value = writer_unique(writer, "local", "value", "");
    const char *output = jmx_assign(jmx, jmx_fixed(jmx, element, "ForeachController.returnVal"));
    return for_loop(self,
                    writer_format(writer, ", %s in numbered(u, %s%s)", value,
                                  writer_string(writer, prefix), bounds),
                    writer_format(writer, "%s = %s\n", output, value), passes(self, false));
}

/* A blank condition, or LAST, holds while the last sample passed; a blank one also at first. */
static const char *while_test(const loop_t *self)
{
    g_autofree char *text =
        g_strstrip(g_strdup(element_text(self->element, "WhileController.condition")));
    bool follows_samples = !*text || g_ascii_strcasecmp(text, "LAST") == 0;
    const char *test = jmx_while_condition(self->jmx, self->element,
                                           follows_samples ? "${" JMX_LAST_SAMPLE_OK "}" : text)
                           .test;
    if (!test)
        return NULL;
    if (writer_uses(test, "count") || writer_uses(test, "shared_count") ||
        writer_uses(test, "keep"))
        jmx_gap(self->jmx, self->element,
                "its condition counts or sets a variable once a pass; JMeter tests it twice");
    return *text ? test : writer_format(self->writer, "%s == 1 or %s", self->pass, test);
}

static const char *while_loop(const loop_t *self)
{
    lua_writer_t *writer = self->writer;
    const char *test = while_test(self);
    if (!test) {
        jmx_gap(self->jmx, self->element,
                "its condition must be rewritten in Lua; what it holds runs once, in order");
        const char *marks = builder_mark(self->jmx->builder, "");
        return writer_format(writer, "%s%s", marks,
                             for_loop(self, " = 1, 1", "", passes(self, false)));
    }
    const char *body = passes(self, true);
    if (!*self->index && !writer_uses(test, self->pass) && !writer_uses(body, self->pass))
        return writer_block(writer, writer_format(writer, "while %s do", test), body, "end\n");
    const char *name = writer_unique(writer, "local", "again", "");
    const char *head = writer_format(writer, "local %s = %s\nif not %s then", name, test, name);
    return for_loop(self, " = 1, math.huge", writer_block(writer, head, "break\n", "end\n"), body);
}

bool jmx_is_loop(const element_t *element)
{
    static const char *const types[] = {"LoopController", "ForeachController", "WhileController",
                                        NULL};
    return element_is_among(element, types);
}

const char *jmx_loop(jmx_t *self, const element_t *element, jmx_body_fn *body_of)
{
    jmx_group_t *group = self->group;
    jmx_loop_t outer = group->loop;
    const char *pass = writer_unique(self->writer, "local", "pass", "");
    group->loop = (jmx_loop_t){element, pass, group->closures};
    loop_t loop = {self, self->writer, element, body_of, pass, jmx_set_index(self)};
    const char *statements = element_is(element, "LoopController")    ? counted_loop(&loop)
                             : element_is(element, "WhileController") ? while_loop(&loop)
                                                                      : each_loop(&loop);
    group->loop = outer;
    return statements;
}

/* The values of ActionProcessor.action. */
enum { STOP, PAUSE, STOP_NOW, NEXT_ITERATION, NEXT_PASS, BREAK };

static const char *jump(jmx_t *self, const element_t *element, gint64 action)
{
    const jmx_group_t *group = self->group;
    bool in_loop = group->loop.element != group->element;
    bool stops = action == STOP || action == STOP_NOW;
    if (stops ? strcmp(jmx_fixed(self, element, "ActionProcessor.target"), "2") != 0
              : action == BREAK && !in_loop)
        return "u:stop()\n";
    if (action == NEXT_ITERATION || (action == NEXT_PASS && !in_loop))
        return group->closures ? "do return true end\n" : "do return end\n";
    if (action == NEXT_PASS && group->loop.closures == group->closures)
        return writer_format(self->writer, "goto %s\n", label_of(self));
    if (action == BREAK && group->loop.closures == group->closures)
        return "do break end\n";
    jmx_gap(self, element, "%s",
            stops ? "only on_error can stop the whole test" : "this jump cannot be made from here");
    return "";
}

const char *jmx_action(jmx_t *self, const element_t *element)
{
    gint64 action = g_ascii_strtoll(jmx_fixed(self, element, "ActionProcessor.action"), NULL, 10);
    if (action == PAUSE)
        return jmx_before_sample(
            self, jmx_seconds(self, jmx_number(self, element, "ActionProcessor.duration")));
    const char *before = jmx_before_sample(self, NULL);
    return writer_format(self->writer, "%s%s", before, jump(self, element, action));
}
