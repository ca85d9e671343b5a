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

static GArray *parse_parts(expression_parser_t *self, int *brackets);

static jmx_value_t parse_call(expression_parser_t *self, const char *name)
{
    const char *site = self->at;
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    self->broken |= ++self->depth > MAX_CALL_DEPTH;
    for (int brackets = 0; !self->broken && (*self->at == '(' || *self->at == ',');) {
        self->at++;
        g_ptr_array_add(arguments, parse_parts(self, &brackets));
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

/* The text between references, and their values. `brackets` is NULL except in an argument, which
 * ends at any comma, or at a closing bracket other than those of the arguments' own. */
static GArray *parse_parts(expression_parser_t *self, int *brackets)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(jmx_value_t));
    g_autoptr(GString) literal = g_string_new("");
    while (*self->at && !self->broken && !writer_overflowed(self->jmx->writer)) {
        const char *at = self->at;
        if (brackets && (*at == ',' || (*at == ')' && *brackets == 0)))
            break;
        if (at[0] == '$' && at[1] == '{') {
            add_literal(self, values, literal);
            self->at += 2;
            jmx_value_t value = parse_reference(self);
            g_array_append_val(values, value);
            continue;
        }
        if (brackets)
            *brackets += (*at == '(') - (*at == ')');
        at += at[0] == '\\' && at[1] && strchr("$,\\", at[1]);
        g_string_append_c(literal, *at);
        self->at = at + 1;
    }
    add_literal(self, values, literal);
    return values;
}

/* JMeter reads backslashes as escapes only in text that holds a reference. */
GArray *jmx_parts(jmx_t *self, const element_t *element, const char *text)
{
    expression_parser_t parser = {.jmx = self, .element = element, .at = text};
    if (strstr(text, "${")) {
        GArray *parts = parse_parts(&parser, NULL);
        if (!parser.broken)
            return parts;
        g_array_unref(parts);
        jmx_gap(self, element,
                "a ${...} is not closed, or is nested in a way that is not supported");
    }
    return g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(jmx_value_t)),
                               &(jmx_value_t){.usual = text}, 1);
}

jmx_value_t jmx_value(jmx_t *self, const element_t *element, const char *text)
{
    g_autoptr(GArray) parts = jmx_parts(self, element, text);
    return jmx_join(self, (jmx_value_t *)parts->data, parts->len);
}

jmx_value_t jmx_property(jmx_t *self, const element_t *element, const char *property)
{
    return jmx_value(self, element, element_text(element, property));
}

const char *jmx_string(jmx_t *self, const element_t *element, const char *property)
{
    return jmx_as_string(self, jmx_property(self, element, property));
}

jmx_value_t jmx_number(jmx_t *self, const element_t *element, const char *property)
{
    return jmx_as_number(self, jmx_property(self, element, property));
}

const char *jmx_fixed(jmx_t *self, const element_t *element, const char *property)
{
    jmx_value_t value = jmx_property(self, element, property);
    if (!value.usual)
        jmx_gap(self, element, "%s cannot change during the run", property);
    else if (value.when == VALUE_AT_LOAD)
        jmx_note(self, element, "%s is fixed at its default, %s", property, value.usual);
    return value.usual ? value.usual : "";
}

bool jmx_flag(jmx_t *self, const element_t *element, const char *property, bool absent)
{
    const char *text = jmx_fixed(self, element, property);
    return *text ? g_ascii_strcasecmp(text, "true") == 0 : absent;
}
