#include "cli/import/jmeter/sampler/extractor.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"
#include "cli/import/jmeter/sampler/json_path.h"

typedef struct {
    const char *name;
    const char *values;   /* Lua: a list of everything found */
    jmx_value_t number;   /* which of them: 0 for any, below 0 for all */
    const char *fallback; /* Lua, or NULL to keep the old value */
} extraction_t;

bool jmx_is_extractor(const element_t *element)
{
    static const char *const types[] = {"RegexExtractor", "BoundaryExtractor", "JSONPostProcessor",
                                        NULL};
    return g_strv_contains(types, element->type);
}

const char *jmx_subject(jmx_t *self, const element_t *element, const char *field, const char *part)
{
    const char *scope =
        element_text(element, jmx_is_extractor(element) ? "Sample.scope" : "Assertion.scope");
    if (strcmp(scope, "variable") == 0)
        return jmx_as_operand(
            self, jmx_variable(self, element, jmx_fixed(self, element, "Scope.variable")));
    if (strcmp(scope, "children") == 0)
        jmx_gap(self, element, "there are no sub-samples to apply it to");
    else if (!part)
        jmx_gap(self, element, "it examines %s, which a scenario cannot see", field);
    else
        return part;
    return NULL;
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

static const char *store(jmx_t *self, const element_t *element, extraction_t found)
{
    lua_writer_t *writer = self->writer;
    const char *variable = jmx_assign(self, found.name, found.fallback);
    const char *fallback = found.fallback ? found.fallback : variable;
    const char *number = found.number.usual ? found.number.usual : "1";
    if (*number == '-')
        return writer_format(
            writer, "keep_all(u, %s, %s)\n%s", writer_string(writer, found.name), found.values,
            found.fallback ? writer_format(writer, "%s = %s\n", variable, fallback) : "");
    if (strcmp(number, "0") == 0)
        return writer_format(writer, "%s = any_of(%s) or %s\n", variable, found.values, fallback);
    if (!found.number.usual)
        builder_note(
            self->builder,
            writer_format(writer, "line %ld: the match number must be 1 or more", element->line));
    return writer_format(writer, "%s = %s[%s] or %s\n", variable, found.values, found.number.lua,
                         fallback);
}

static const char *property(jmx_t *self, const element_t *element, const char *name)
{
    return writer_format(self->writer, "%s.%s", element->type, name);
}

/* Regex and boundary extractors have the same properties, each under its own type. */
static extraction_t read_extraction(jmx_t *self, const element_t *element)
{
    const char *fallback = property(self, element, "default");
    bool has_fallback =
        *element_text(element, fallback) ||
        element_flag(element, property(self, element, "default_empty_value"), false);
    return (extraction_t){
        .name = jmx_fixed(self, element, property(self, element, "refname")),
        .number = jmx_number(self, element, property(self, element, "match_number")),
        .fallback = has_fallback ? jmx_string(self, element, fallback) : NULL,
    };
}

static const char *searched_text(jmx_t *self, const element_t *element)
{
    static const char *const parts[][2] = {{"", "r.body"},
                                           {"false", "r.body"},
                                           {"true", "header_lines(r)"},
                                           {"URL", "r.url"},
                                           {"code", "tostring(r.status)"}};
    const char *field = element_text(element, property(self, element, "useHeaders"));
    const char *part = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (g_ascii_strcasecmp(field, parts[i][0]) == 0)
            part = parts[i][1];
    return jmx_subject(self, element, field, part);
}

/* Sets those of name_g0 to name_g9 that the plan reads. */
static const char *store_groups(jmx_t *self, const element_t *element, extraction_t whole,
                                const char *search)
{
    GPtrArray *statements = writer_list(self->writer);
    for (int i = 0; i <= 9; i++) {
        extraction_t group = {writer_format(self->writer, "%s_g%d", whole.name, i),
                              writer_format(self->writer, "regex_all(%s, \"$%d$\")", search, i),
                              whole.number, NULL};
        if (!g_hash_table_contains(self->survey->read, group.name))
            continue;
        if (strchr("-0", *whole.number.lua))
            jmx_gap(self, element, "%s is set only for a match chosen by its number", group.name);
        else
            writer_push(statements, store(self, element, group));
    }
    return writer_join(self->writer, statements, "");
}

static const char *by_regex(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    const char *text = searched_text(self, element);
    const char *regex = jmx_regex(self, element, element_text(element, "RegexExtractor.regex"));
    if (!text || !regex)
        return "";
    extraction_t found = read_extraction(self, element);
    const char *search = writer_format(writer, "%s, %s", text, regex);
    const char *template = jmx_string(self, element, "RegexExtractor.template");
    found.values = strcmp(template, "\"$1$\"") == 0
                       ? writer_format(writer, "regex_all(%s)", search)
                       : writer_format(writer, "regex_all(%s, %s)", search, template);
    const char *groups = store_groups(self, element, found, search);
    return writer_format(writer, "%s%s", groups, store(self, element, found));
}

static const char *by_boundaries(jmx_t *self, const element_t *element)
{
    const char *text = searched_text(self, element);
    if (!text)
        return "";
    extraction_t found = read_extraction(self, element);
    found.values = writer_format(self->writer, "between_all(%s, %s, %s)", text,
                                 jmx_string(self, element, "BoundaryExtractor.lboundary"),
                                 jmx_string(self, element, "BoundaryExtractor.rboundary"));
    return store(self, element, found);
}

/* Takes the next entry off a list with semicolons. */
static const char *take_entry(jmx_t *self, const char **list)
{
    size_t length = strcspn(*list, ";");
    const char *entry = writer_keep(self->writer, g_strstrip(g_strndup(*list, length)));
    *list += length + ((*list)[length] == ';');
    return entry;
}

static const char *by_json_paths(jmx_t *self, const element_t *element)
{
    const char *text = jmx_subject(self, element, "the body", "r.body");
    const char *names = jmx_fixed(self, element, "JSONPostProcessor.referenceNames");
    const char *paths = element_text(element, "JSONPostProcessor.jsonPathExprs");
    const char *numbers = element_text(element, "JSONPostProcessor.match_numbers");
    const char *fallbacks = element_text(element, "JSONPostProcessor.defaultValues");
    GPtrArray *statements = writer_list(self->writer);
    while (text && *names) {
        const char *path = jmx_json_path(self, element, take_entry(self, &paths));
        extraction_t found = {
            .name = take_entry(self, &names),
            .values = writer_format(self->writer, "json_all(%s, %s)", text, path ? path : ""),
            .number = jmx_as_number(self, jmx_value(self, element, take_entry(self, &numbers))),
            .fallback = jmx_as_string(self, jmx_value(self, element, take_entry(self, &fallbacks))),
        };
        if (path)
            writer_push(statements, store(self, element, found));
        if (path && element_flag(element, "JSONPostProcessor.compute_concat", false))
            writer_add(self->writer, statements, "%s = table.concat(%s, \",\")\n",
                       jmx_assign(self, writer_format(self->writer, "%s_ALL", found.name), true),
                       found.values);
    }
    return writer_join(self->writer, statements, "");
}

const char *jmx_extractor(jmx_t *self, const element_t *element)
{
    if (element_is(element, "RegexExtractor"))
        return by_regex(self, element);
    return element_is(element, "BoundaryExtractor") ? by_boundaries(self, element)
                                                    : by_json_paths(self, element);
}
