#include "cli/import/jmeter/flow/condition.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/function.h"
#include "cli/import/jmeter/expression/script.h"

static const char *trimmed(jmx_t *self, const char *text)
{
    return writer_keep(self->writer, g_strstrip(g_strdup(text)));
}

/* JMeter compares the text with a word, and does not evaluate it. */
static jmx_value_t compared(jmx_t *self, const element_t *element, jmx_value_t value,
                            const char *comparison)
{
    if (value.test || !value.lua || jmx_is_unsupported(value))
        return value;
    if (value.shape == SHAPE_CHAIN)
        jmx_note(self, element, "JMeter reads the condition of \"%s\" as text, not as a script",
                 element->label);
    value.test =
        writer_format(self->writer, "%s:lower() %s", jmx_as_operand(self, value), comparison);
    return value;
}

jmx_value_t jmx_if_condition(jmx_t *self, const element_t *element)
{
    const char *text = trimmed(self, element_text(element, "IfController.condition"));
    g_autoptr(GArray) parts = jmx_parts(self, element, text);
    jmx_value_t value = jmx_join(self, (jmx_value_t *)parts->data, parts->len);
    if (!value.test && !element_flag(element, "IfController.useExpression", false))
        value = jmx_script_value(self, element, parts, "javascript");
    return compared(self, element, value, "== \"true\"");
}

jmx_value_t jmx_while_condition(jmx_t *self, const element_t *element, const char *text)
{
    jmx_value_t value = jmx_value(self, element, trimmed(self, text));
    if (value.when == VALUE_LITERAL && g_ascii_strcasecmp(value.usual, "true") == 0)
        value.test = "true";
    return compared(self, element, value, "~= \"false\"");
}
