#include "cli/import/jmeter/reply/assertion.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/reply/json_path.h"

/* The bits of Assertion.test_type. */
enum { WHOLE_REGEX = 1, REGEX = 2, NEGATED = 4, EQUAL = 8, SUBSTRING = 16, ANY = 32 };

bool jmx_is_assertion(const element_t *element)
{
    static const char *const types[] = {"ResponseAssertion", "DurationAssertion",
                                        "JSONPathAssertion", "SizeAssertion", NULL};
    return element_is_among(element, types);
}

bool jmx_ignores_status(const element_t *element)
{
    return element_flag(element, "Assertion.assume_success", false);
}

static const char *check(jmx_t *self, const element_t *element, const char *condition)
{
    const char *message = element_text(element, "Assertion.custom_message");
    const char *label = *message ? message : *element->label ? element->label : element->type;
    return writer_format(self->writer, "r:check(%s, %s)\n", condition,
                         jmx_as_string(self, jmx_value(self, element, label)));
}

/* Both kinds of assertion that choose a part give it the same name after their own prefix. */
static jmx_subject_t tested_text(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    static const char *const fields[] = {[PART_BODY] = ".response_data",
                                         [PART_HEADERS] = ".response_headers",
                                         [PART_URL] = ".sample_label",
                                         [PART_CODE] = ".response_code",
                                         [PART_MESSAGE] = ".response_message"};
    const char *field = element_text(element, "Assertion.test_field");
    jmx_part_t part = *field ? PART_OTHER : PART_URL;
    for (jmx_part_t i = PART_BODY; i <= PART_MESSAGE; i++)
        if (g_str_has_suffix(field, fields[i]))
            part = i;
    return jmx_subject(self, element, reply, element_text(element, "Assertion.scope"), part, field);
}

static const char *text_test(jmx_t *self, const element_t *item, const char *text, gint64 type)
{
    lua_writer_t *writer = self->writer;
    const char *negation = type & NEGATED ? "not " : "";
    if (type & REGEX || !(type & (EQUAL | SUBSTRING))) {
        const char *regex = jmx_regex(self, item, element_text(item, ""));
        const char *function = type & REGEX ? "matches" : "matches_whole";
        return regex ? writer_format(writer, "%s%s(%s, %s)", negation, function, text, regex)
                     : NULL;
    }
    jmx_value_t value = jmx_property(self, item, "");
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

static const char *check_text(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    lua_writer_t *writer = self->writer;
    const GPtrArray *items = element_list(element, "Asserion.test_strings");
    jmx_subject_t subject = items->len ? tested_text(self, element, reply) : (jmx_subject_t){0};
    const char *written = element_text(element, "Assertion.test_type");
    gint64 type = *written ? g_ascii_strtoll(written, NULL, 10) : REGEX;
    GPtrArray *tests = writer_list(writer);
    for (guint i = 0; subject.lua && i < items->len; i++) {
        const char *test =
            text_test(self, items->pdata[i], subject.is_list ? "text" : subject.lua, type);
        if (test)
            writer_push(tests, type & ANY ? test : check(self, element, test));
    }
    if (tests->len == 0)
        return "";
    const char *checks = type & ANY ? check(self, element, writer_join(writer, tests, " or "))
                                    : writer_join(writer, tests, "");
    if (!subject.is_list)
        return checks;
    return writer_block(writer, writer_format(writer, "for _, text in ipairs(%s) do", subject.lua),
                        checks, "end\n");
}

static const char *json_test(jmx_t *self, const element_t *element, const char *place)
{
    lua_writer_t *writer = self->writer;
    if (!element_flag(element, "JSONVALIDATION", false))
        return writer_format(writer, "json_has(%s)", place);
    if (element_flag(element, "EXPECT_NULL", false))
        return writer_format(writer, "json_equals(%s, \"null\")", place);
    if (!element_flag(element, "ISREGEX", true))
        return writer_format(writer, "json_equals(%s, %s)", place,
                             jmx_string(self, element, "EXPECTED_VALUE"));
    const char *regex = jmx_regex(self, element, element_text(element, "EXPECTED_VALUE"));
    return regex ? writer_format(writer, "json_matches(%s, %s)", place, regex) : NULL;
}

static const char *check_json(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    const char *body = jmx_subject(self, element, reply, "", PART_BODY, "the body").lua;
    const char *path = jmx_json_path(self, element, element_text(element, "JSON_PATH"));
    const char *test =
        path ? json_test(self, element, writer_format(self->writer, "%s, %s", body, path)) : NULL;
    if (test && element_flag(element, "INVERT", false))
        test = writer_format(self->writer, "%s ~= \"\" and not %s", body, test);
    return test ? check(self, element, test) : "";
}

static const char *check_duration(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    jmx_value_t most = jmx_number(self, element, "DurationAssertion.duration");
    if (strcmp(most.lua, "0") == 0)
        return "";
    if (strcmp(element_text(element, "Assertion.scope"), "children") == 0) {
        jmx_gap(self, element, "it can time only a whole sample");
        return "";
    }
    /* A message has a latency only as the answer to a call. */
    const char *time = reply == REPLY_MESSAGE ? "(r.latency or 0)" : "r.time";
    return check(self, element,
                 writer_format(self->writer,
                               most.when == VALUE_LITERAL ? "%s <= %s" : "is_within(%s, %s)", time,
                               most.lua));
}

static const char *size_of(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    const char *scope = element_text(element, "Assertion.scope");
    const char *field = element_text(element, "Assertion.test_field");
    bool is_whole = !*field || g_str_has_suffix(field, ".response_network_size");
    if (strcmp(scope, "variable") == 0)
        return writer_format(self->writer, "numeric(%s)", tested_text(self, element, reply).lua);
    if (*scope || reply != REPLY_HTTP) {
        jmx_gap(self, element, "it can measure only an HTTP reply without its sub-samples");
        return NULL;
    }
    if (is_whole)
        return "head_size(r) + r.size";
    if (g_str_has_suffix(field, ".response_headers"))
        return "head_size(r)";
    if (g_str_has_suffix(field, ".response_data"))
        return "r.size";
    const char *text = tested_text(self, element, reply).lua;
    return text ? writer_format(self->writer, "#%s", text) : NULL;
}

static const char *check_size(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    static const char *const operators[] = {"==", "~=", ">", "<", ">=", "<="};
    guint64 choice = g_ascii_strtoull(element_text(element, "SizeAssertion.operator"), NULL, 10);
    const char *size = size_of(self, element, reply);
    if (choice < 1 || choice > G_N_ELEMENTS(operators))
        jmx_gap(self, element, "it names no comparison");
    else if (size)
        return check(self, element,
                     writer_format(self->writer, "%s %s %s", size, operators[choice - 1],
                                   jmx_number(self, element, "SizeAssertion.size").lua));
    return "";
}

const char *jmx_assertion(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    if (element_is(element, "ResponseAssertion"))
        return check_text(self, element, reply);
    if (element_is(element, "SizeAssertion"))
        return check_size(self, element, reply);
    return element_is(element, "JSONPathAssertion") ? check_json(self, element, reply)
                                                    : check_duration(self, element, reply);
}
