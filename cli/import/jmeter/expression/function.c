#include "cli/import/jmeter/expression/function.h"

#include "cli/import/jmeter/expression/file.h"
#include "cli/import/jmeter/expression/format.h"
#include "cli/import/jmeter/expression/script.h"
#include "cli/import/jmeter/expression/variable.h"

enum { MAX_ARGUMENTS = 32, MAX_PLAIN_DIGITS = 14, KEEPS_NOTHING = -1, LAST = -2 };

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *element;
    const void *site;
    const char *detail;                   /* from the table of functions */
    const GArray *first_parts;            /* NULL with no arguments */
    jmx_value_t arguments[MAX_ARGUMENTS]; /* those left out are "" */
    guint count;
} function_call_t;

static const jmx_value_t UNSUPPORTED;

static const char *text_of(const function_call_t *call, guint index)
{
    return jmx_as_string(call->jmx, call->arguments[index]);
}

/* An argument that decides what code is made; NULL if it is not known yet. */
static const char *fixed(const function_call_t *call, guint index)
{
    jmx_value_t value = call->arguments[index];
    return value.when <= VALUE_CONSTANT && value.usual
               ? writer_keep(call->writer, g_strstrip(g_strdup(value.usual)))
               : NULL;
}

static bool says(const function_call_t *call, guint index, const char *word)
{
    return fixed(call, index) && g_ascii_strcasecmp(fixed(call, index), word) == 0;
}

static jmx_value_t as_number(jmx_value_t value)
{
    value.is_number = true;
    return value;
}

static jmx_value_t derived(const function_call_t *call, const char *lua)
{
    jmx_value_t latest = {0};
    for (guint i = 0; i < call->count; i++)
        latest.when = MAX(latest.when, call->arguments[i].when);
    return jmx_derived(latest, lua);
}

static jmx_value_t look_up(const function_call_t *call, guint default_at, jmx_value_t fallback)
{
    jmx_value_t name = call->arguments[0];
    jmx_value_t given = jmx_given_property(call->jmx, call->element, name);
    if (call->count > default_at)
        fallback = call->arguments[default_at];
    else if (name.usual && given.when != VALUE_AT_USE)
        jmx_note(call->jmx, call->element, "give -e %s=...: without it, its value is %s",
                 name.usual, fallback.usual);
    return (jmx_value_t){
        .lua =
            writer_format(call->writer, "%s or %s", given.lua, jmx_as_string(call->jmx, fallback)),
        .usual = given.when == VALUE_AT_LOAD ? fallback.usual : NULL,
        .when = MAX(given.when, fallback.when),
        .shape = SHAPE_CHOICE,
    };
}

static jmx_value_t short_property(const function_call_t *call)
{
    return look_up(call, 1, jmx_literal(call->jmx, "1"));
}

static jmx_value_t property(const function_call_t *call)
{
    return look_up(call, 2, call->arguments[0]);
}

static jmx_value_t set_property(const function_call_t *call)
{
    const char *key = fixed(call, 0) ? jmx_assign_property(call->jmx, fixed(call, 0)) : NULL;
    if (!key || says(call, 2, "true"))
        return UNSUPPORTED;
    return jmx_fresh(call->jmx,
                     writer_format(call->writer, "set_property(%s, %s)", key, text_of(call, 1)));
}

static bool is_short_number(jmx_value_t value)
{
    return value.when <= VALUE_CONSTANT && value.usual && strlen(value.usual) <= MAX_PLAIN_DIGITS;
}

jmx_value_t jmx_random(jmx_t *self, jmx_value_t low, jmx_value_t high)
{
    if (is_short_number(low) && is_short_number(high))
        return as_number(jmx_fresh(self, writer_format(self->writer, "math.random(%s, %s)",
                                                       jmx_as_number(self, low).lua,
                                                       jmx_as_number(self, high).lua)));
    return jmx_fresh(self, writer_format(self->writer, "random_between(%s, %s)",
                                         jmx_as_string(self, low), jmx_as_string(self, high)));
}

static jmx_value_t random_number(const function_call_t *call)
{
    return jmx_random(call->jmx, call->arguments[0], call->arguments[1]);
}

static jmx_value_t random_string(const function_call_t *call)
{
    jmx_value_t alphabet = call->arguments[1];
    if (says(call, 1, "")) {
        jmx_gap(call->jmx, call->element,
                "__RandomString names no characters, so it draws letters and digits, where "
                "JMeter draws from all of Unicode");
        alphabet = jmx_literal(call->jmx, G_CSET_a_2_z G_CSET_DIGITS);
    } else if (alphabet.when == VALUE_LITERAL) {
        alphabet = jmx_literal(call->jmx, fixed(call, 1));
    }
    return jmx_fresh(call->jmx, writer_format(call->writer, "random_string(%s, %s)",
                                              jmx_as_number(call->jmx, call->arguments[0]).lua,
                                              jmx_as_string(call->jmx, alphabet)));
}

static jmx_value_t random_choice(const function_call_t *call)
{
    GPtrArray *choices = writer_list(call->writer);
    for (guint i = 0; i + 1 < call->count; i++)
        writer_push(choices, text_of(call, i));
    if (choices->len == 0)
        return UNSUPPORTED;
    return jmx_fresh(
        call->jmx, writer_format(call->writer, "any_of(%s)", writer_table(call->writer, choices)));
}

static jmx_value_t random_variable(const function_call_t *call)
{
    if (!fixed(call, 0))
        return UNSUPPORTED;
    g_auto(GStrv) names = g_strsplit(fixed(call, 0), "|", -1);
    GPtrArray *list = writer_list(call->writer);
    for (char **name = names; *name; name++) {
        jmx_read_by_name(call->jmx, *name);
        jmx_read_by_name(call->jmx, writer_format(call->writer, "%s_", *name));
        writer_push(list, writer_string(call->writer, *name));
    }
    return jmx_fresh(call->jmx, writer_format(call->writer, "any_variable(u, %s)",
                                              writer_table(call->writer, list)));
}

static jmx_value_t fresh_text(const function_call_t *call)
{
    return jmx_fresh(call->jmx, call->detail);
}

static jmx_value_t fresh_number(const function_call_t *call)
{
    return as_number(fresh_text(call));
}

static jmx_value_t group_name(const function_call_t *call)
{
    return jmx_literal(call->jmx, call->jmx->group->element->label);
}

static jmx_value_t counter(const function_call_t *call)
{
    if (!fixed(call, 0))
        return UNSUPPORTED;
    return as_number(jmx_fresh(
        call->jmx, jmx_count(call->jmx, call->element, call->site, says(call, 0, "true"))));
}

static jmx_value_t named_variable(const function_call_t *call)
{
    const GArray *parts = call->first_parts;
    if (!parts)
        return UNSUPPORTED;
    call->jmx->survey->reads_by_name = true;
    jmx_read_by_name(call->jmx, g_array_index(parts, jmx_value_t, 0).usual);
    return jmx_fresh(call->jmx, writer_format(call->writer, "variable_named(u, %s%s%s)",
                                              text_of(call, 0), call->count > 1 ? ", " : "",
                                              call->count > 1 ? text_of(call, 1) : ""));
}

static jmx_value_t is_defined(const function_call_t *call)
{
    if (!fixed(call, 0))
        return UNSUPPORTED;
    jmx_value_t stored = jmx_variable(call->jmx, call->element, fixed(call, 0));
    const char *test = writer_format(call->writer, "%s ~= %s", jmx_as_comparand(call->jmx, stored),
                                     jmx_unset_value(call->jmx, fixed(call, 0)).lua);
    jmx_value_t value = jmx_fresh(call->jmx, writer_format(call->writer, "tostring(%s)", test));
    value.test = test;
    return value;
}

static jmx_value_t split(const function_call_t *call)
{
    if (!fixed(call, 1))
        return UNSUPPORTED;
    jmx_assign(call->jmx, fixed(call, 1));
    const char *separator = jmx_is_empty(call->arguments[2]) ? "\",\"" : text_of(call, 2);
    return jmx_fresh(call->jmx, writer_format(call->writer, "keep_parts(u, %s, %s, %s)",
                                              writer_string(call->writer, fixed(call, 1)),
                                              text_of(call, 0), separator));
}

static bool names_variable(jmx_value_t value)
{
    return value.when == VALUE_LITERAL &&
           !g_regex_match_simple("^\\s*[-+]?\\d+\\s*$", value.usual, 0, 0);
}

static jmx_value_t sum(const function_call_t *call)
{
    GPtrArray *terms = writer_list(call->writer);
    for (guint i = 0; i < call->count; i++)
        if (i + 1 < call->count || !names_variable(call->arguments[i]))
            writer_push(terms, jmx_as_number(call->jmx, call->arguments[i]).lua);
    if (terms->len == 0)
        return UNSUPPORTED;
    return derived(
        call, writer_format(call->writer, "digits(%s)", writer_join(call->writer, terms, " + ")));
}

static jmx_value_t apply_with(const function_call_t *call, const char *function, guint count)
{
    GPtrArray *texts = writer_list(call->writer);
    for (guint i = 0; i < count; i++)
        writer_push(texts, text_of(call, i));
    return derived(call, writer_format(call->writer, "%s(%s)", function,
                                       writer_join(call->writer, texts, ", ")));
}

static jmx_value_t apply(const function_call_t *call)
{
    return apply_with(call, call->detail, 1);
}

static jmx_value_t apply_to_three(const function_call_t *call)
{
    return apply_with(call, call->detail, 3);
}

static jmx_value_t change_case(const function_call_t *call)
{
    if (says(call, 1, "") || says(call, 1, "upper"))
        return apply_with(call, "string.upper", 1);
    return says(call, 1, "lower") ? apply_with(call, "string.lower", 1) : UNSUPPORTED;
}

static jmx_value_t digest(const function_call_t *call)
{
    static const char *const names[][2] = {{"MD5", "md5"},
                                           {"SHA-1", "sha1"},
                                           {"SHA-256", "sha256"},
                                           {"SHA-384", "sha384"},
                                           {"SHA-512", "sha512"}};
    const char *salted = jmx_as_string(call->jmx, jmx_join(call->jmx, call->arguments + 1, 2));
    for (size_t i = 0; i < G_N_ELEMENTS(names) && fixed(call, 3); i++)
        if (says(call, 0, names[i][0]))
            return derived(call,
                           writer_format(call->writer, "throng.hash(\"%s\", %s)%s", names[i][1],
                                         salted, says(call, 3, "true") ? ":upper()" : ""));
    return UNSUPPORTED;
}

static jmx_value_t file_content(const function_call_t *call)
{
    if (!says(call, 1, "") && !says(call, 1, "UTF-8"))
        return UNSUPPORTED;
    return derived(call, jmx_file_content(call->jmx, call->element, call->arguments[0]));
}

/* The time `shift` milliseconds from now. */
static jmx_value_t time_in(const function_call_t *call, const char *pattern, gint64 shift)
{
    lua_writer_t *writer = call->writer;
    const char *amount = shift ? writer_number(writer, (double)shift) : "";
    if (!*pattern)
        return as_number(jmx_fresh(call->jmx, writer_format(writer, "milliseconds(%s)", amount)));
    const char *format = jmx_date_format(writer, pattern);
    if (!format)
        return UNSUPPORTED;
    return jmx_fresh(call->jmx,
                     writer_format(writer, "timestamp(%s%s%s)", format, shift ? ", " : "", amount));
}

static jmx_value_t time_now(const function_call_t *call)
{
    static const char *const aliases[][2] = {
        {"YMD", "yyyyMMdd"}, {"HMS", "HHmmss"}, {"YMDHMS", "yyyyMMdd-HHmmss"}};
    const char *pattern = fixed(call, 0);
    guint64 divisor;
    if (!pattern)
        return UNSUPPORTED;
    if (*pattern == '/' && g_ascii_string_to_unsigned(pattern + 1, 10, 1, G_MAXINT, &divisor, NULL))
        return as_number(
            jmx_fresh(call->jmx, writer_format(call->writer, "math.floor(milliseconds() / %d)",
                                               (int)divisor)));
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        pattern = strcmp(pattern, aliases[i][0]) == 0 ? aliases[i][1] : pattern;
    return time_in(call, pattern, 0);
}

/* Only from the present, by an ISO 8601 duration such as P1DT2H. */
static jmx_value_t time_shift(const function_call_t *call)
{
    static const gint64 units[] = {86400000, 3600000, 60000, 1000};
    g_autoptr(GRegex) regex = g_regex_new("^(?:(-?)P(?:(-?\\d{1,6})D)?(?:T(?:(-?\\d{1,6})H)?"
                                          "(?:(-?\\d{1,9})M)?(?:(-?\\d{1,9})S)?)?)?$",
                                          G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!fixed(call, 0) || !says(call, 1, "") || !fixed(call, 2) || !says(call, 3, "") ||
        !g_regex_match(regex, fixed(call, 2), 0, &match))
        return UNSUPPORTED;
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    gint64 shift = 0;
    for (guint i = 2; i < g_strv_length(groups); i++)
        shift += g_ascii_strtoll(groups[i], NULL, 10) * units[i - 2];
    return time_in(call, fixed(call, 0), *groups[0] == '-' ? -shift : shift);
}

static jmx_value_t script(const function_call_t *call)
{
    if (!call->first_parts || call->count > 2)
        return UNSUPPORTED;
    return jmx_script_value(call->jmx, call->element, call->first_parts, call->detail);
}

static const struct {
    const char *name;
    jmx_value_t (*convert)(const function_call_t *call);
    const char *detail;
    int variable; /* the argument that names one for the result */
    bool needs_user;
} functions[] = {
    {"__P", short_property, NULL, KEEPS_NOTHING, false},
    {"__property", property, NULL, 1, false},
    {"__setProperty", set_property, NULL, KEEPS_NOTHING, true},
    {"__V", named_variable, NULL, KEEPS_NOTHING, true},
    {"__isVarDefined", is_defined, NULL, KEEPS_NOTHING, true},
    {"__split", split, NULL, KEEPS_NOTHING, true},
    {"__Random", random_number, NULL, 2, false},
    {"__RandomString", random_string, NULL, 2, false},
    {"__RandomFromMultipleVars", random_variable, NULL, 1, true},
    {"__chooseRandom", random_choice, NULL, LAST, false},
    {"__UUID", fresh_text, "throng.uuid()", KEEPS_NOTHING, false},
    {"__time", time_now, NULL, 1, false},
    {"__timeShift", time_shift, NULL, 4, false},
    {"__threadNum", fresh_number, "thread_number(u)", KEEPS_NOTHING, true},
    {"__threadGroupName", group_name, NULL, KEEPS_NOTHING, true},
    {"__iterationNum", fresh_number, "u.iteration", KEEPS_NOTHING, true},
    {"__counter", counter, NULL, 1, true},
    {"__intSum", sum, NULL, LAST, false},
    {"__longSum", sum, NULL, LAST, false},
    {"__urlencode", apply, "form_encode", KEEPS_NOTHING, false},
    {"__urldecode", apply, "throng.url_decode", KEEPS_NOTHING, false},
    {"__base64Encode", apply, "throng.base64_encode", 1, false},
    {"__base64Decode", apply, "throng.base64_decode", 1, false},
    {"__MD5", apply, "throng.md5", 1, false},
    {"__digest", digest, NULL, 4, false},
    {"__uppercase", apply, "string.upper", 1, false},
    {"__lowercase", apply, "string.lower", 1, false},
    {"__changeCase", change_case, NULL, 2, false},
    {"__strLen", apply, "length_of", 1, false},
    {"__substring", apply_to_three, "substring", 3, false},
    {"__strReplace", apply_to_three, "replace", 3, false},
    {"__FileToString", file_content, NULL, 2, false},
    {"__jexl", script, "jexl", 1, false},
    {"__jexl2", script, "jexl", 1, false},
    {"__jexl3", script, "jexl", 1, false},
    {"__groovy", script, "groovy", 1, false},
    {"__javaScript", script, "javascript", 1, false},
    {"__BeanShell", script, "beanshell", 1, false},
};

static jmx_value_t kept_in(const function_call_t *call, jmx_value_t value, int index)
{
    jmx_value_t variable = call->arguments[index == LAST ? MAX(call->count, 1) - 1 : (guint)index];
    if (!value.lua || (index == LAST && !names_variable(variable)))
        return value;
    if (variable.when != VALUE_LITERAL)
        return UNSUPPORTED;
    g_autofree char *name = g_strstrip(g_strdup(variable.usual));
    if (!*name || (!call->jmx->group && !jmx_is_read(call->jmx, name)))
        return value;
    if (!call->jmx->group)
        return UNSUPPORTED;
    jmx_assign(call->jmx, name);
    return jmx_fresh(call->jmx, writer_format(call->writer, "keep(u, %s, %s)",
                                              writer_string(call->writer, name), value.lua));
}

jmx_value_t jmx_function(jmx_t *self, const element_t *element, const char *name,
                         const GPtrArray *arguments, const void *site)
{
    function_call_t call = {self, self->writer, element, site, .count = arguments->len};
    call.first_parts = call.count ? arguments->pdata[0] : NULL;
    for (guint i = 0; i < MAX_ARGUMENTS; i++) {
        const GArray *parts = i < call.count ? arguments->pdata[i] : NULL;
        call.arguments[i] = parts ? jmx_join(self, (jmx_value_t *)parts->data, parts->len)
                                  : (jmx_value_t){.lua = "\"\"", .usual = ""};
    }
    const char *reason = "is not supported";
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (strcmp(name, functions[i].name) != 0)
            continue;
        reason = functions[i].convert == script
                     ? "has a script that must be rewritten in Lua"
                     : "is not supported in this place or with these arguments";
        if ((functions[i].needs_user && !self->group) || call.count > MAX_ARGUMENTS)
            break;
        call.detail = functions[i].detail;
        jmx_value_t value = functions[i].convert(&call);
        if (functions[i].variable != KEEPS_NOTHING)
            value = kept_in(&call, value, functions[i].variable);
        if (value.lua)
            return value;
    }
    jmx_gap(self, element, "the function %s %s", name, reason);
    return jmx_unset_value(self, name);
}

bool jmx_is_unsupported(jmx_value_t value)
{
    return value.usual && strstr(value.usual, "${__");
}
