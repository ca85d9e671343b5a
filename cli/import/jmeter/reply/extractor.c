#include "cli/import/jmeter/reply/extractor.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/variable.h"
#include "cli/import/jmeter/reply/json_path.h"
#include "cli/import/jmeter/reply/selector.h"

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *element;
    jmx_reply_t reply;
    const char *prefix; /* of its properties */
    const char *name;
    jmx_value_t number;   /* which of the values: 0 for any, below 0 for all */
    const char *fallback; /* Lua, or NULL to keep the old value */
} extractor_t;

static const char *property(const extractor_t *self, const char *name)
{
    return writer_format(self->writer, "%s.%s", self->prefix, name);
}

static const char *setting(const extractor_t *self, const char *name)
{
    return jmx_string(self->jmx, self->element, property(self, name));
}

static jmx_subject_t subject_of(const extractor_t *self, jmx_part_t part, const char *field)
{
    return jmx_subject(self->jmx, self->element, self->reply,
                       element_text(self->element, "Sample.scope"), part, field);
}

/* Whether one assignment does all that the plan needs. */
static bool picks_one(const extractor_t *self)
{
    return self->number.when <= VALUE_CONSTANT && self->number.usual && *self->number.usual != '-';
}

/* `values` is Lua for a list of everything found. */
static const char *assign_one(const extractor_t *self, const char *values)
{
    const char *variable = jmx_assign(self->jmx, self->name);
    const char *value = strcmp(self->number.usual, "0") == 0
                            ? writer_format(self->writer, "any_of(%s)", values)
                            : writer_format(self->writer, "%s[%s]", values, self->number.usual);
    return writer_format(self->writer, "%s = %s or %s\n", variable, value,
                         self->fallback ? self->fallback : variable);
}

/* A call of a helper that sets all the variables that JMeter does. */
static const char *keep_with(const extractor_t *self, const char *helper, const char *values,
                             const char *more)
{
    jmx_assign(self->jmx, self->name);
    bool has_fallback = self->fallback || *more;
    return writer_format(self->writer, "%s(u, %s, %s, %s%s%s%s)\n", helper,
                         writer_string(self->writer, self->name), values, self->number.lua,
                         has_fallback ? ", " : "",
                         self->fallback ? self->fallback
                         : has_fallback ? "nil"
                                        : "",
                         more);
}

static const char *store(const extractor_t *self, const char *values)
{
    return picks_one(self) ? assign_one(self, values) : keep_with(self, "keep_found", values, "");
}

/* Regex, boundary and CSS extractors have the same properties, each under its own type. */
static void read_usual_settings(extractor_t *self)
{
    jmx_t *jmx = self->jmx;
    const element_t *element = self->element;
    self->name = jmx_fixed(jmx, element, property(self, "refname"));
    self->number = jmx_number(jmx, element, property(self, "match_number"));
    if (*element_text(element, property(self, "default")) ||
        element_flag(element, property(self, "default_empty_value"), false))
        self->fallback = setting(self, "default");
}

static jmx_subject_t searched_text(const extractor_t *self)
{
    static const char *const fields[] = {[PART_BODY] = "false",
                                         [PART_HEADERS] = "true",
                                         [PART_URL] = "URL",
                                         [PART_CODE] = "code",
                                         [PART_MESSAGE] = "message"};
    const char *field = element_text(self->element, property(self, "useHeaders"));
    jmx_part_t part = *field ? PART_OTHER : PART_BODY;
    for (jmx_part_t i = PART_BODY; i <= PART_MESSAGE; i++)
        if (g_ascii_strcasecmp(field, fields[i]) == 0)
            part = i;
    return subject_of(self, part, field);
}

/* Lua for what `finder` finds in the subject. */
static const char *search(const extractor_t *self, const char *finder, jmx_subject_t subject,
                          const char *arguments)
{
    return writer_format(self->writer, subject.is_list ? "in_each(%s, %s, %s)" : "%s(%s, %s)",
                         finder, subject.lua, arguments);
}

static const char *by_regex(extractor_t *self)
{
    lua_writer_t *writer = self->writer;
    jmx_subject_t subject = searched_text(self);
    const char *regex =
        jmx_regex(self->jmx, self->element, element_text(self->element, "RegexExtractor.regex"));
    if (!subject.lua || !regex)
        return "";
    read_usual_settings(self);
    const char *template = setting(self, "template");
    template = strcmp(template, "\"$1$\"") == 0 ? "" : writer_format(writer, ", %s", template);
    if (jmx_is_stem_read(self->jmx, writer_format(writer, "%s_g", self->name)))
        return keep_with(self, "keep_matches", search(self, "matches_in", subject, regex),
                         template);
    return store(
        self, search(self, "regex_all", subject, writer_format(writer, "%s%s", regex, template)));
}

static const char *by_boundaries(extractor_t *self)
{
    jmx_subject_t subject = searched_text(self);
    if (!subject.lua)
        return "";
    read_usual_settings(self);
    const char *left = setting(self, "lboundary"), *right = setting(self, "rboundary");
    return store(self, search(self, "between_all", subject,
                              writer_format(self->writer, "%s, %s", left, right)));
}

/* Selectors work on a reply, and not on any text. */
static bool has_document(const extractor_t *self)
{
    const char *scope = element_text(self->element, "Sample.scope");
    if (strcmp(scope, "variable") != 0 && strcmp(scope, "children") != 0 &&
        self->reply != REPLY_MESSAGE && self->reply != REPLY_HANDSHAKE)
        return true;
    jmx_gap(self->jmx, self->element, "it can examine only the body of an HTTP reply");
    return false;
}

static const char *by_css(extractor_t *self)
{
    const char *selector = jmx_css_selector(self->jmx, self->element,
                                            element_text(self->element, "HtmlExtractor.expr"));
    if (!has_document(self) || !selector)
        return "";
    read_usual_settings(self);
    bool has_attribute = *element_text(self->element, "HtmlExtractor.attribute");
    const char *values =
        writer_format(self->writer, "css_all(r, %s%s%s)", selector, has_attribute ? ", " : "",
                      has_attribute ? setting(self, "attribute") : "");
    return store(self, self->reply == REPLY_NONE ? "({})" : values);
}

static const char *by_xpath(extractor_t *self)
{
    jmx_t *jmx = self->jmx;
    const element_t *element = self->element;
    const char *query =
        jmx_xpath_query(jmx, element, element_text(element, property(self, "xpathQuery")));
    if (!has_document(self) || !query)
        return "";
    if (element_flag(element, property(self, "fragment"), false))
        jmx_gap(jmx, element, "it gives the text of what it finds, and not the XML");
    if (*element_text(element, property(self, "namespaces")))
        jmx_gap(jmx, element, "its aliases for namespaces are not known to r:xpath");
    const char *number = element_text(element, property(self, "matchNumber"));
    const char *absent = element_is(element, "XPathExtractor") ? "-1" : "0";
    self->name = jmx_fixed(jmx, element, property(self, "refname"));
    self->number = jmx_as_number(jmx, jmx_value(jmx, element, *number ? number : absent));
    self->fallback = setting(self, "default");
    const char *values =
        self->reply == REPLY_NONE ? "({})" : writer_format(self->writer, "xpath_all(r, %s)", query);
    if (self->number.when > VALUE_CONSTANT || jmx_is_stem_read(jmx, self->name))
        return keep_with(self, "keep_nodes", values, "");
    if (!picks_one(self))
        self->number.usual = "1";
    return assign_one(self, values);
}

static const char *by_json_path(extractor_t *self, jmx_subject_t subject, const char *text)
{
    const char *path = jmx_json_path(self->jmx, self->element, text);
    if (!path)
        return "";
    const char *values = search(self, "json_all", subject, path);
    /* A null is found as false, and takes the default. */
    if (picks_one(self) && !jmx_is_stem_read(self->jmx, self->name)) {
        if (!subject.is_list && !strpbrk(text, "*?") && !strstr(path, "\"..\""))
            self->number.usual = "1"; /* there is at most one */
        return assign_one(self, values);
    }
    bool joins = element_flag(self->element, "JSONPostProcessor.compute_concat", false);
    return keep_with(self, "keep_json", values, joins ? ", true" : "");
}

static GStrv entries_of(const char *list)
{
    return *list ? g_strsplit(list, ";", -1) : g_strdupv((char *[]){"", NULL});
}

/* Java drops the empty entries at the end of these lists. */
static guint count_entries(GStrv entries)
{
    guint count = g_strv_length(entries);
    while (count > 0 && !*entries[count - 1])
        count--;
    return count;
}

static const char *by_json_paths(extractor_t *self)
{
    jmx_t *jmx = self->jmx;
    const element_t *element = self->element;
    jmx_subject_t subject = subject_of(self, PART_BODY, "the body");
    g_auto(GStrv) names = entries_of(jmx_fixed(jmx, element, property(self, "referenceNames")));
    g_auto(GStrv) paths = entries_of(element_text(element, property(self, "jsonPathExprs")));
    g_auto(GStrv) numbers = entries_of(element_text(element, property(self, "match_numbers")));
    g_auto(GStrv) fallbacks = entries_of(element_text(element, property(self, "defaultValues")));
    guint count = count_entries(names);
    if (count != count_entries(paths) || count != g_strv_length(fallbacks)) {
        jmx_gap(jmx, element,
                "its names, paths and defaults differ in number, so JMeter sets none");
        return "";
    }
    GPtrArray *statements = writer_list(self->writer);
    for (guint i = 0, numbered = g_strv_length(numbers); subject.lua && i < count; i++) {
        const char *number = writer_format(self->writer, "%s", i < numbered ? numbers[i] : "");
        const char *fallback = writer_format(self->writer, "%s", fallbacks[i]);
        self->name = g_strstrip(names[i]);
        self->number = jmx_as_number(jmx, jmx_value(jmx, element, number));
        self->fallback = jmx_as_string(jmx, jmx_value(jmx, element, fallback));
        writer_push(statements, by_json_path(self, subject, paths[i]));
    }
    return writer_join(self->writer, statements, "");
}

static const struct extractor_kind {
    const char *type, *prefix;
    const char *(*convert)(extractor_t *self);
} kinds[] = {
    {"RegexExtractor", "RegexExtractor", by_regex},
    {"BoundaryExtractor", "BoundaryExtractor", by_boundaries},
    {"JSONPostProcessor", "JSONPostProcessor", by_json_paths},
    {"HtmlExtractor", "HtmlExtractor", by_css},
    {"XPathExtractor", "XPathExtractor", by_xpath},
    {"XPath2Extractor", "XPathExtractor2", by_xpath},
};

static const struct extractor_kind *kind_of(const element_t *element)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (element_is(element, kinds[i].type))
            return &kinds[i];
    return NULL;
}

bool jmx_is_extractor(const element_t *element)
{
    return kind_of(element) != NULL;
}

const char *jmx_extractor(jmx_t *self, const element_t *element, jmx_reply_t reply)
{
    const struct extractor_kind *kind = kind_of(element);
    return kind->convert(
        &(extractor_t){self, self->writer, element, reply, .prefix = kind->prefix});
}
