#include "cli/import/jmeter/condition.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"

/* A quoted text, or a number or variable without quotes. */
#define OPERAND "(\"[^\"\\\\]*\"|'[^'\\\\]*'|-?\\d+(?:\\.\\d+)?|\\$\\{[\\w.-]+\\})"

static char *first_group(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool is_quoted(const char *operand)
{
    return *operand == '"' || *operand == '\'';
}

static const char *convert_operand(jmx_t *self, const element_t *element, const char *operand)
{
    if (!is_quoted(operand))
        return jmx_as_number(self, jmx_value(self, element, operand)).lua;
    const char *text = writer_keep(self->writer, g_strndup(operand + 1, strlen(operand) - 2));
    return jmx_as_comparand(self, jmx_value(self, element, text));
}

static const char *comparison(jmx_t *self, const element_t *element, const char *script)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^\\s*" OPERAND "\\s*(==|!=|<=|>=|<|>)\\s*" OPERAND "\\s*$", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, script, 0, &match))
        return NULL;
    g_auto(GStrv) words = g_match_info_fetch_all(match);
    if (is_quoted(words[1]) != is_quoted(words[3]))
        return NULL;
    const char *left = convert_operand(self, element, words[1]);
    const char *right = convert_operand(self, element, words[3]);
    return writer_format(self->writer, "%s %s %s", left, *words[2] == '!' ? "~=" : words[2], right);
}

const char *jmx_condition(jmx_t *self, const element_t *element, const char *text, bool is_script)
{
    g_autofree char *variable = first_group("^\\s*\\$\\{((?!__)[\\w.-]+)\\}\\s*$", text);
    g_autofree char *script =
        first_group("^\\s*\\$\\{__(?:jexl[23]|groovy|javaScript)\\((.*?),?\\)\\}\\s*$", text);
    if (script || (is_script && !variable))
        return comparison(self, element, script ? script : text);
    if (!variable || g_str_has_prefix(variable, "JMeterThread."))
        return NULL;
    const char *value = jmx_as_operand(self, jmx_variable(self, element, variable));
    return writer_format(self->writer, "%s:lower() %s", value,
                         element_is(element, "WhileController") ? "~= \"false\"" : "== \"true\"");
}
