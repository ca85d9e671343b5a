#include "cli/import/jmeter/expression/function.h"

#include "cli/import/jmeter/expression/variable.h"

enum { MAX_ARGUMENTS = 3, KEEPS_NOTHING = -1 };

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *element;
    const void *site;
    jmx_value_t arguments[MAX_ARGUMENTS]; /* those left out are "" */
    guint count;
} function_call_t;

static bool is_empty(jmx_value_t value)
{
    return value.when == VALUE_LITERAL && !*value.usual;
}

static jmx_value_t fresh(const function_call_t *call, bool is_number, const char *lua)
{
    return (jmx_value_t){.lua = lua,
                         .when = call->jmx->group ? VALUE_AT_USE : VALUE_AT_LOAD,
                         .is_number = is_number};
}

static jmx_value_t look_up(const function_call_t *call, jmx_value_t fallback)
{
    jmx_value_t name = call->arguments[0];
    const char *entry = name.when == VALUE_LITERAL
                            ? writer_field(call->writer, "throng.env", name.usual)
                            : writer_format(call->writer, "throng.env[%s]", name.lua);
    return (jmx_value_t){
        .lua = writer_format(call->writer, "%s or %s", entry, jmx_as_string(call->jmx, fallback)),
        .usual = fallback.usual,
        .when = MAX(MAX(name.when, fallback.when), VALUE_AT_LOAD),
        .shape = SHAPE_CHOICE,
    };
}

static jmx_value_t short_property(const function_call_t *call)
{
    return look_up(call, call->count > 1 ? call->arguments[1] : jmx_literal(call->jmx, "1"));
}

static jmx_value_t property(const function_call_t *call)
{
    return look_up(call, call->arguments[call->count > 2 ? 2 : 0]);
}

static jmx_value_t random_number(const function_call_t *call)
{
    return fresh(call, true,
                 writer_format(call->writer, "math.random(%s, %s)",
                               jmx_as_number(call->jmx, call->arguments[0]).lua,
                               jmx_as_number(call->jmx, call->arguments[1]).lua));
}

static jmx_value_t random_string(const function_call_t *call)
{
    jmx_value_t alphabet = call->arguments[1];
    if (is_empty(alphabet))
        alphabet = jmx_literal(call->jmx, "abcdefghijklmnopqrstuvwxyz0123456789");
    return fresh(call, false,
                 writer_format(call->writer, "random_string(%s, %s)",
                               jmx_as_number(call->jmx, call->arguments[0]).lua,
                               jmx_as_string(call->jmx, alphabet)));
}

static jmx_value_t uuid(const function_call_t *call)
{
    return fresh(call, false, "throng.uuid()");
}

static jmx_value_t thread_number(const function_call_t *call)
{
    return fresh(call, true, "thread_number(u)");
}

static jmx_value_t counter(const function_call_t *call)
{
    const char *mode = call->arguments[0].usual;
    bool per_user = mode && g_ascii_strcasecmp(mode, "true") == 0;
    return fresh(call, true, jmx_count(call->jmx, call->element, call->site, per_user));
}

static jmx_value_t apply(const function_call_t *call, const char *function)
{
    jmx_value_t text = call->arguments[0];
    const char *lua =
        writer_format(call->writer, "%s(%s)", function, jmx_as_string(call->jmx, text));
    return (jmx_value_t){.lua = lua, .when = MAX(text.when, VALUE_AT_LOAD)};
}

static jmx_value_t url_encode(const function_call_t *call)
{
    return apply(call, "throng.url_encode");
}

static jmx_value_t url_decode(const function_call_t *call)
{
    return apply(call, "throng.url_decode");
}

static const char *translated(const char *const table[][2], view_t word)
{
    for (; (*table)[0]; table++)
        if (view_equal(word, view_of((*table)[0])))
            return (*table)[1];
    return NULL;
}

/* A pattern of Java's SimpleDateFormat as one for strftime, or NULL. */
static char *date_format(const char *pattern)
{
    static const char *const fields[][2] = {
        {"yyyy", "%Y"}, {"YYYY", "%G"}, {"yy", "%y"},  {"MMMM", "%B"}, {"MMM", "%b"}, {"MM", "%m"},
        {"dd", "%d"},   {"EEEE", "%A"}, {"EEE", "%a"}, {"HH", "%H"},   {"hh", "%I"},  {"mm", "%M"},
        {"ss", "%S"},   {"SSS", "%L"},  {"a", "%p"},   {"Z", "%z"},    {"z", "%Z"},   {NULL, NULL}};
    g_autoptr(GString) format = g_string_new("");
    bool quoted = false;
    for (const char *at = pattern; *at; at++) {
        if (*at == '\'' && *++at != '\'') {
            quoted = !quoted;
            at--;
        } else if (quoted || !g_ascii_isalpha(*at)) {
            g_string_append_len(format, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
        } else {
            size_t length = strspn(at, (char[]){*at, '\0'});
            const char *field = translated(fields, (view_t){at, length});
            if (!field)
                return NULL;
            g_string_append(format, field);
            at += length - 1;
        }
    }
    return g_strdup(format->str);
}

static jmx_value_t time_now(const function_call_t *call)
{
    static const char *const aliases[][2] = {
        {"YMD", "yyyyMMdd"}, {"HMS", "HHmmss"}, {"YMDHMS", "yyyyMMdd-HHmmss"}, {NULL, NULL}};
    const char *pattern = call->arguments[0].usual;
    guint64 divisor;
    if (!pattern)
        return (jmx_value_t){0};
    if (!*pattern)
        return fresh(call, true, "milliseconds()");
    if (*pattern == '/' && g_ascii_string_to_unsigned(pattern + 1, 10, 1, G_MAXINT, &divisor, NULL))
        return fresh(call, true,
                     writer_format(call->writer, "math.floor(milliseconds() / %d)", (int)divisor));
    const char *alias = translated(aliases, view_of(pattern));
    g_autofree char *format = date_format(alias ? alias : pattern);
    if (!format)
        return (jmx_value_t){0};
    return fresh(call, false,
                 writer_format(call->writer, "timestamp(%s)", writer_string(call->writer, format)));
}

static const struct {
    const char *name;
    jmx_value_t (*convert)(const function_call_t *call); /* with no `lua` if it cannot */
    int variable; /* the argument that names one for the result */
    bool needs_user;
} functions[] = {
    {"__P", short_property, KEEPS_NOTHING, false},
    {"__property", property, 1, false},
    {"__Random", random_number, 2, false},
    {"__RandomString", random_string, 2, false},
    {"__UUID", uuid, KEEPS_NOTHING, false},
    {"__time", time_now, 1, false},
    {"__threadNum", thread_number, KEEPS_NOTHING, true},
    {"__counter", counter, 1, true},
    {"__urlencode", url_encode, KEEPS_NOTHING, false},
    {"__urldecode", url_decode, KEEPS_NOTHING, false},
};

static jmx_value_t kept_in(const function_call_t *call, jmx_value_t value, jmx_value_t variable)
{
    if (!value.lua || is_empty(variable))
        return value;
    if (!call->jmx->group || variable.when != VALUE_LITERAL)
        return (jmx_value_t){0};
    g_autofree char *name = g_strstrip(g_strdup(variable.usual));
    jmx_assign(call->jmx, name, false);
    return fresh(call, false,
                 writer_format(call->writer, "keep(u, %s, %s)", writer_string(call->writer, name),
                               value.lua));
}

jmx_value_t jmx_function(jmx_t *self, const element_t *element, const char *name,
                         const GPtrArray *arguments, const void *site)
{
    function_call_t call = {self, self->writer, element, site, .count = arguments->len};
    for (guint i = 0; i < MAX_ARGUMENTS; i++)
        call.arguments[i] =
            i < call.count ? *(jmx_value_t *)arguments->pdata[i] : jmx_literal(self, "");
    const char *reason = "is not supported";
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (strcmp(name, functions[i].name) != 0)
            continue;
        reason = "is not supported in this place or with these arguments";
        if (functions[i].needs_user && !self->group)
            break;
        jmx_value_t value = functions[i].convert(&call);
        if (functions[i].variable != KEEPS_NOTHING)
            value = kept_in(&call, value, call.arguments[functions[i].variable]);
        if (value.lua)
            return value;
    }
    jmx_gap(self, element, "the function %s %s", name, reason);
    return jmx_literal(self, writer_format(self->writer, "${%s}", name));
}
