#include "cli/import/jmeter/expression/expression.h"

#include "cli/import/jmeter/expression/function.h"
#include "cli/import/jmeter/expression/variable.h"

enum { MAX_CALL_DEPTH = 16 };

typedef struct {
    jmx_t *jmx;
    const element_t *element;
    const char *at;
    int depth;
    bool broken;
} expression_parser_t;

static jmx_value_t parse_text(expression_parser_t *self, bool in_argument);

static jmx_value_t parse_call(expression_parser_t *self, const char *name)
{
    const char *site = self->at;
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    self->broken |= ++self->depth > MAX_CALL_DEPTH;
    while (!self->broken && (*self->at == '(' || *self->at == ',')) {
        self->at++;
        jmx_value_t argument = parse_text(self, true);
        g_ptr_array_add(arguments, g_memdup2(&argument, sizeof argument));
    }
    self->depth--;
    self->at += *self->at == ')';
    self->at += strspn(self->at, " ");
    self->broken |= *self->at != '}';
    if (self->broken)
        return jmx_literal(self->jmx, "");
    self->at++;
    return jmx_function(self->jmx, self->element, name, arguments, site);
}

/* Starts after the "${". */
static jmx_value_t parse_reference(expression_parser_t *self)
{
    bool is_call = g_str_has_prefix(self->at, "__") && !g_str_has_prefix(self->at, "__jm__");
    size_t length = strcspn(self->at, is_call ? "(}" : "}");
    const char *name = writer_keep(self->jmx->writer, g_strstrip(g_strndup(self->at, length)));
    self->at += length;
    if (is_call)
        return parse_call(self, name);
    self->broken |= *self->at != '}' || strstr(name, "${");
    if (self->broken)
        return jmx_literal(self->jmx, "");
    self->at++;
    return jmx_variable(self->jmx, self->element, name);
}

static void add_literal(expression_parser_t *self, GArray *values, GString *literal)
{
    jmx_value_t value = {.usual = writer_format(self->jmx->writer, "%s", literal->str)};
    g_array_append_val(values, value);
    g_string_truncate(literal, 0);
}

/* An argument ends at a comma or closing bracket outside brackets of its own. */
static jmx_value_t parse_text(expression_parser_t *self, bool in_argument)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(jmx_value_t));
    g_autoptr(GString) literal = g_string_new("");
    for (int brackets = 0; *self->at && !self->broken && !writer_overflowed(self->jmx->writer);) {
        const char *at = self->at;
        if (in_argument && brackets == 0 && strchr(",)", *at))
            break;
        if (at[0] == '$' && at[1] == '{') {
            add_literal(self, values, literal);
            self->at += 2;
            jmx_value_t value = parse_reference(self);
            g_array_append_val(values, value);
            continue;
        }
        brackets += (*at == '(') - (*at == ')');
        at += at[0] == '\\' && at[1] && strchr("$,\\", at[1]);
        g_string_append_c(literal, *at);
        self->at = at + 1;
    }
    add_literal(self, values, literal);
    return jmx_join(self->jmx, (jmx_value_t *)values->data, values->len);
}

/* JMeter reads backslashes as escapes only in text that holds a reference. */
jmx_value_t jmx_value(jmx_t *self, const element_t *element, const char *text)
{
    if (!strstr(text, "${"))
        return jmx_literal(self, text);
    expression_parser_t parser = {.jmx = self, .element = element, .at = text};
    jmx_value_t value = parse_text(&parser, false);
    if (!parser.broken)
        return value;
    jmx_gap(self, element, "a ${...} is not closed, or is nested in a way that is not supported");
    return jmx_literal(self, text);
}

const char *jmx_string(jmx_t *self, const element_t *element, const char *property)
{
    return jmx_as_string(self, jmx_value(self, element, element_text(element, property)));
}

jmx_value_t jmx_number(jmx_t *self, const element_t *element, const char *property)
{
    return jmx_as_number(self, jmx_value(self, element, element_text(element, property)));
}

const char *jmx_fixed(jmx_t *self, const element_t *element, const char *property)
{
    jmx_value_t value = jmx_value(self, element, element_text(element, property));
    if (!value.usual)
        jmx_gap(self, element, "%s cannot change during the run", property);
    else if (value.when == VALUE_AT_LOAD)
        builder_note(self->builder,
                     writer_format(self->writer, "line %ld: %s is fixed at its default, %s",
                                   element->line, property, value.usual));
    return value.usual ? value.usual : "";
}
