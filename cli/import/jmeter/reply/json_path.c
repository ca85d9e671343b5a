#include "cli/import/jmeter/reply/json_path.h"

#include "cli/import/jmeter/expression/expression.h"

/* After any dots: a wildcard, an index, a quoted key, a variable index, a bare key, or a filter on
 * one key. */
static const char step_pattern[] =
    "\\G(\\.{0,2})(?:(\\*|\\[\\*\\])|\\[(-?\\d{1,9})\\]|"
    "\\[(?|'([^'\\\\*.]?|[^'\\\\]*[^'\\\\*.])'|\"([^\"\\\\]*[^\"\\\\*.])\")\\]|\\[(\\$\\{\\w+\\})"
    "\\]|"
    "((?:\\$\\{\\w+\\}|[^.\\[\\]()*\\s])+)|"
    "\\[\\?\\(\\s*@\\.(\\w+)\\s*(?:(==|!=|<=|>=|<|>)\\s*"
    "('[^'\\\\]*'|\"[^\"\\\\]*\"|-?[\\d.]+|true|false|null|\\$\\{\\w+\\})\\s*)?\\)\\])";

enum { DOTS = 1, WILDCARD, INDEX, QUOTED_KEY, VARIABLE_INDEX, KEY, FILTER_KEY, SIGN, OPERAND };

static const char *group(jmx_t *self, const GMatchInfo *match, int number)
{
    const char *text = writer_keep(self->writer, g_match_info_fetch(match, number));
    return text ? text : "";
}

static const char *convert_filter(jmx_t *self, const element_t *element, const GMatchInfo *match)
{
    lua_writer_t *writer = self->writer;
    const char *key = writer_string(writer, group(self, match, FILTER_KEY));
    const char *operand = group(self, match, OPERAND);
    if (!*operand)
        return writer_format(writer, "having(%s)", key);
    if (*operand == '\'' || *operand == '"')
        operand = writer_keep(writer, g_strndup(operand + 1, strlen(operand) - 2));
    return writer_format(writer, "having(%s, \"%s\", %s)", key, group(self, match, SIGN),
                         jmx_as_string(self, jmx_value(self, element, operand)));
}

static const char *convert_step(jmx_t *self, const element_t *element, const GMatchInfo *match)
{
    if (*group(self, match, FILTER_KEY))
        return convert_filter(self, element, match);
    if (*group(self, match, WILDCARD))
        return "\"*\"";
    if (*group(self, match, INDEX)) {
        double index = g_ascii_strtod(group(self, match, INDEX), NULL);
        return writer_number(self->writer, index < 0 ? index : index + 1);
    }
    if (*group(self, match, VARIABLE_INDEX)) {
        jmx_value_t index = jmx_value(self, element, group(self, match, VARIABLE_INDEX));
        return writer_format(self->writer, "%s + 1", jmx_as_number(self, index).lua);
    }
    const char *key = group(self, match, *group(self, match, KEY) ? KEY : QUOTED_KEY);
    return jmx_as_string(self, jmx_value(self, element, key));
}

const char *jmx_json_path(jmx_t *self, const element_t *element, const char *path)
{
    g_autofree char *text = g_strstrip(g_strdup(path));
    g_autoptr(GRegex) regex = g_regex_new(step_pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *steps = writer_list(self->writer);
    int end = text[0] == '$' && text[1] != '{';
    g_regex_match_full(regex, text, -1, end, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        /* A path without its $ that starts with one dot is read as $..key. */
        if (strlen(group(self, match, DOTS)) + (end == 0) >= 2)
            writer_push(steps, "\"..\"");
        writer_push(steps, convert_step(self, element, match));
        g_match_info_fetch_pos(match, 0, NULL, &end);
    }
    if (*text && !text[end])
        return writer_table(self->writer, steps);
    jmx_gap(self, element, "the path \"%s\" is more than keys, indexes, *, .. and simple filters",
            text);
    return NULL;
}
