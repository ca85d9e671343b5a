#include <math.h>

#include "cli/import/jmeter/jmx.h"

enum { MAX_CALL_DEPTH = 16, MAX_USUAL_LENGTH = 8192 };

typedef struct {
    jmx_t *jmx;
    const element_t *element;
    const char *at;
    int depth;
    bool broken;
} expression_parser_t;

jmx_value_t jmx_literal(jmx_t *self, const char *text)
{
    GPtrArray *lines = writer_list(self->writer);
    writer_add_text(self->writer, lines, text);
    return (jmx_value_t){.lua = writer_concat(self->writer, lines), .usual = text};
}

const char *jmx_as_string(jmx_t *self, jmx_value_t value)
{
    return value.is_number ? writer_format(self->writer, "tostring(%s)", value.lua) : value.lua;
}

const char *jmx_as_operand(jmx_t *self, jmx_value_t value)
{
    bool bracketed = value.shape != SHAPE_TERM || (value.when == VALUE_LITERAL && !value.is_number);
    return bracketed ? writer_format(self->writer, "(%s)", value.lua) : jmx_as_string(self, value);
}

const char *jmx_as_comparand(jmx_t *self, jmx_value_t value)
{
    return value.shape == SHAPE_CHOICE ? jmx_as_operand(self, value) : jmx_as_string(self, value);
}

static void end_literal(jmx_t *self, GString *literal, GPtrArray *parts)
{
    writer_add_text(self->writer, parts, literal->str);
    g_string_truncate(literal, 0);
}

static const char *join_usual(jmx_t *self, const jmx_value_t *values, size_t count, bool whole)
{
    g_autoptr(GString) usual = g_string_new("");
    for (size_t i = 0; i < count; i++) {
        if (!values[i].usual || (!whole && usual->len > MAX_USUAL_LENGTH))
            return NULL;
        g_string_append(usual, values[i].usual);
    }
    return writer_format(self->writer, "%s", usual->str);
}

jmx_value_t jmx_join(jmx_t *self, const jmx_value_t *values, size_t count)
{
    jmx_value_t joined = {0}, only = {0};
    GPtrArray *parts = writer_list(self->writer);
    g_autoptr(GString) literal = g_string_new("");
    for (size_t i = 0; i < count; i++) {
        joined.when = MAX(joined.when, values[i].when);
        if (values[i].when == VALUE_LITERAL) {
            g_string_append(literal, values[i].usual);
            continue;
        }
        only = values[i];
        end_literal(self, literal, parts);
        writer_add(self->writer, parts, only.shape == SHAPE_CHOICE ? "(%s)" : "%s", only.lua);
    }
    end_literal(self, literal, parts);
    if (parts->len == 1 && only.lua)
        return only;
    joined.lua = writer_concat(self->writer, parts);
    joined.usual = join_usual(self, values, count, joined.when == VALUE_LITERAL);
    joined.shape = parts->len > 1 ? SHAPE_CHAIN : SHAPE_TERM;
    return joined;
}

/* An extractor that sets "id" also sets "id_1", "id_g1" and "id_matchNr". */
static bool may_be_written(const jmx_t *self, const char *name)
{
    g_autofree char *stem = g_strdup(name);
    for (int cuts = 0; cuts < 3; cuts++) {
        char *last = strrchr(stem, '_');
        if (g_hash_table_contains(self->survey->written, stem))
            return true;
        if (last)
            *last = '\0';
    }
    return false;
}

const char *jmx_assign(jmx_t *self, const char *name, bool surely)
{
    g_hash_table_add(self->survey->written, g_strdup(name));
    if (surely && self->group->conditions == 0)
        g_hash_table_add(self->group->set, g_strdup(name));
    return writer_field(self->writer, "u.vars", name);
}

jmx_value_t jmx_variable(jmx_t *self, const element_t *element, const char *name)
{
    lua_writer_t *writer = self->writer;
    const jmx_value_t *config = g_hash_table_lookup(self->config, name);
    g_hash_table_add(self->survey->read, g_strdup(name));
    if (config && !(self->group && g_hash_table_contains(self->survey->written, name)))
        return *config;
    /* JMeter leaves a reference as it is until the variable is set. */
    jmx_value_t first = config ? *config : jmx_literal(self, writer_format(writer, "${%s}", name));
    if (!self->group || !(config || may_be_written(self, name))) {
        builder_note(self->builder,
                     writer_format(writer, "line %ld: nothing sets ${%s}, so it stays as text",
                                   element->line, name));
        return first;
    }
    const char *lua = writer_field(writer, "u.vars", name);
    if (g_hash_table_add(self->group->set, g_strdup(name)))
        writer_add(writer, self->group->on_start, "%s = %s\n", lua, first.lua);
    return (jmx_value_t){.lua = lua, .when = VALUE_AT_USE};
}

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

/* What is not a number counts as 0, as in JMeter. */
jmx_value_t jmx_as_number(jmx_t *self, jmx_value_t value)
{
    if (value.is_number)
        return value;
    if (value.usual) {
        char *end;
        double number = g_ascii_strtod(value.usual, &end);
        bool valid = isfinite(number) && !end[strspn(end, " \t\r\n")];
        value.usual = writer_number(self->writer, valid ? number : 0);
    }
    value.lua = value.when == VALUE_LITERAL ? value.usual
                                            : writer_format(self->writer, "number(%s)", value.lua);
    value.is_number = true;
    value.shape = SHAPE_TERM;
    return value;
}

const char *jmx_string(jmx_t *self, const element_t *element, const char *property)
{
    return jmx_as_string(self, jmx_value(self, element, element_text(element, property)));
}

jmx_value_t jmx_number(jmx_t *self, const element_t *element, const char *property)
{
    return jmx_as_number(self, jmx_value(self, element, element_text(element, property)));
}

const char *jmx_seconds(jmx_t *self, jmx_value_t milliseconds)
{
    if (milliseconds.when != VALUE_LITERAL)
        return writer_format(self->writer, "%s / 1000", milliseconds.lua);
    return writer_number(self->writer, fabs(g_ascii_strtod(milliseconds.usual, NULL)) / 1000);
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
