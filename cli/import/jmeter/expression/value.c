#include "cli/import/jmeter/expression/value.h"

#include <math.h>

enum { MAX_USUAL_LENGTH = 8192 };

jmx_value_t jmx_literal(jmx_t *self, const char *text)
{
    GPtrArray *lines = writer_list(self->writer);
    writer_add_text(self->writer, lines, text);
    return (jmx_value_t){.lua = writer_concat(self->writer, lines), .usual = text};
}

jmx_value_t jmx_fresh(const jmx_t *self, const char *lua)
{
    return (jmx_value_t){.lua = lua, .when = self->group ? VALUE_AT_USE : VALUE_DRAWN};
}

jmx_value_t jmx_derived(jmx_value_t source, const char *lua)
{
    return (jmx_value_t){.lua = lua, .when = MAX(source.when, VALUE_AT_LOAD)};
}

bool jmx_is_empty(jmx_value_t value)
{
    return value.when == VALUE_LITERAL && !*value.usual;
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

const char *jmx_seconds(jmx_t *self, jmx_value_t milliseconds)
{
    if (milliseconds.when != VALUE_LITERAL)
        return writer_format(self->writer, "%s / 1000", milliseconds.lua);
    return writer_number(self->writer, fabs(g_ascii_strtod(milliseconds.usual, NULL)) / 1000);
}
