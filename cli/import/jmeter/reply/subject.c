#include "cli/import/jmeter/reply/subject.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"

static const struct {
    const char *of_reply;
    const char *reader; /* the function that gives it for a reply or a redirect */
} parts[] = {
    [PART_BODY] = {"r.text", "body_text"},    [PART_HEADERS] = {"header_lines(r)", "header_lines"},
    [PART_URL] = {"r.url", "url_text"},       [PART_CODE] = {"tostring(r.status)", "status_text"},
    [PART_MESSAGE] = {"reason(r)", "reason"},
};

jmx_subject_t jmx_subject(jmx_t *self, const element_t *element, jmx_reply_t reply,
                          const char *scope, jmx_part_t part, const char *field)
{
    bool only_children = strcmp(scope, "children") == 0;
    bool has_children = only_children || strcmp(scope, "all") == 0;
    if (strcmp(scope, "variable") == 0) {
        const char *name = jmx_fixed(self, element, "Scope.variable");
        return (jmx_subject_t){jmx_as_operand(self, jmx_variable(self, element, name)), false};
    }
    if (reply == REPLY_NONE || (reply == REPLY_HANDSHAKE && part == PART_BODY))
        return (jmx_subject_t){"(\"\")", false};
    /* JMeter gives every message that it has read this code. */
    if (reply == REPLY_MESSAGE && part == PART_CODE)
        return (jmx_subject_t){"(r.ok and \"200\" or \"\")", false};
    if (part == PART_OTHER || (reply == REPLY_MESSAGE && part != PART_BODY))
        jmx_gap(self, element, "it examines %s, which a scenario cannot see", field);
    else if (has_children && reply == REPLY_PAGE)
        jmx_gap(self, element, "it examines embedded resources, which a scenario cannot see");
    else if (reply == REPLY_MESSAGE)
        return (jmx_subject_t){"r.data", false};
    else if (!has_children || reply == REPLY_HANDSHAKE)
        return (jmx_subject_t){parts[part].of_reply, false};
    else
        return (jmx_subject_t){writer_format(self->writer, "%s(r, %s)",
                                             only_children ? "of_sub_samples" : "of_all_samples",
                                             parts[part].reader),
                               true};
    return (jmx_subject_t){0};
}

const char *jmx_regex(jmx_t *self, const element_t *element, const char *text)
{
    jmx_value_t value = jmx_value(self, element, text);
    g_autoptr(GRegex) regex = value.usual ? g_regex_new(value.usual, 0, 0, NULL) : NULL;
    if (regex || !value.usual)
        return jmx_as_string(self, value);
    jmx_gap(self, element, "PCRE2 does not accept the regular expression %s", value.usual);
    return NULL;
}
