#include "cli/import/jmeter/sampler/assertion.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/sampler/extractor.h"
#include "cli/import/jmeter/sampler/json_path.h"

/* The bits of Assertion.test_type. */
enum { WHOLE_REGEX = 1, REGEX = 2, NEGATED = 4, EQUAL = 8, ANY = 32 };

bool jmx_is_assertion(const element_t *element)
{
    static const char *const types[] = {"ResponseAssertion", "DurationAssertion",
                                        "JSONPathAssertion", NULL};
    return g_strv_contains(types, element->type);
}

static const char *check(jmx_t *self, const element_t *element, const char *condition)
{
    const char *message = element_text(element, "Assertion.custom_message");
    const char *label = *message ? message : *element->label ? element->label : element->type;
    return writer_format(self->writer, "r:check(%s, %s)\n", condition,
                         jmx_as_string(self, jmx_value(self, element, label)));
}

static const char *tested_text(jmx_t *self, const element_t *element)
{
    static const char *const parts[][2] = {
        {"Assertion.response_data", "r.body"},
        {"Assertion.response_code", "tostring(r.status)"},
        {"Assertion.response_headers", "header_lines(r)"},
        {"Assertion.sample_label", "r.url"},
    };
    const char *field = element_text(element, "Assertion.test_field"), *part = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strcmp(field, parts[i][0]) == 0)
            part = parts[i][1];
    return jmx_subject(self, element, field, part);
}

static const char *text_test(jmx_t *self, const element_t *item, const char *text, gint64 type)
{
    lua_writer_t *writer = self->writer;
    const char *negation = type & NEGATED ? "not " : "";
    if (type & (WHOLE_REGEX | REGEX)) {
        const char *regex = jmx_regex(self, item, element_text(item, ""));
        const char *function = type & REGEX ? "matches" : "matches_whole";
        return regex ? writer_format(writer, "%s%s(%s, %s)", negation, function, text, regex)
                     : NULL;
    }
    jmx_value_t value = jmx_value(self, item, element_text(item, ""));
    if (!(type & EQUAL))
        return writer_format(writer, "%s%s:find(%s, 1, true)", negation, text,
                             jmx_as_string(self, value));
    const char *expected = jmx_as_comparand(self, value);
    if (strcmp(text, "tostring(r.status)") == 0 &&
        g_regex_match_simple("^\"[1-9]\\d\\d\"$", expected, 0, 0)) {
        text = "r.status";
        expected = value.usual;
    }
    return writer_format(writer, "%s %s %s", text, type & NEGATED ? "~=" : "==", expected);
}

static const char *check_text(jmx_t *self, const element_t *element)
{
    const char *text = tested_text(self, element);
    const GPtrArray *items = element_list(element, "Asserion.test_strings");
    gint64 type = g_ascii_strtoll(element_text(element, "Assertion.test_type"), NULL, 10);
    GPtrArray *tests = writer_list(self->writer);
    for (guint i = 0; text && i < items->len; i++) {
        const char *test = text_test(self, items->pdata[i], text, type ? type : REGEX);
        if (test)
            writer_push(tests, type & ANY ? test : check(self, element, test));
    }
    if (type & ANY && tests->len)
        return check(self, element, writer_join(self->writer, tests, " or "));
    return writer_join(self->writer, tests, "");
}

static const char *json_test(jmx_t *self, const element_t *element, const char *values)
{
    if (!element_flag(element, "JSONVALIDATION", false))
        return writer_format(self->writer, "%s[1]", values);
    if (element_flag(element, "EXPECT_NULL", false))
        return writer_format(self->writer, "has_value(%s, \"null\")", values);
    if (!element_flag(element, "ISREGEX", true))
        return writer_format(self->writer, "has_value(%s, %s)", values,
                             jmx_string(self, element, "EXPECTED_VALUE"));
    const char *regex = jmx_regex(self, element, element_text(element, "EXPECTED_VALUE"));
    return regex ? writer_format(self->writer, "has_match(%s, %s)", values, regex) : NULL;
}

static const char *check_json(jmx_t *self, const element_t *element)
{
    const char *path = jmx_json_path(self, element, element_text(element, "JSON_PATH"));
    const char *test =
        path ? json_test(self, element, writer_format(self->writer, "json_all(r.body, %s)", path))
             : NULL;
    if (!test)
        return "";
    return check(self, element,
                 writer_format(self->writer, "%s%s",
                               element_flag(element, "INVERT", false) ? "not " : "", test));
}

static const char *check_duration(jmx_t *self, const element_t *element)
{
    const char *most = jmx_number(self, element, "DurationAssertion.duration").lua;
    if (strcmp(most, "0") == 0)
        return "";
    return check(self, element, writer_format(self->writer, "r.time <= %s", most));
}

const char *jmx_assertion(jmx_t *self, const element_t *element)
{
    if (element_is(element, "ResponseAssertion"))
        return check_text(self, element);
    return element_is(element, "JSONPathAssertion") ? check_json(self, element)
                                                    : check_duration(self, element);
}
