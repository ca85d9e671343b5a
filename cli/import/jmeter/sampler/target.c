#include "cli/import/jmeter/sampler/target.h"

#include "cli/import/jmeter/expression/expression.h"

const element_t *jmx_source(jmx_t *self, const element_t *sampler, const char *property)
{
    for (guint i = self->scope->len; !*element_text(sampler, property) && i-- > 0;) {
        const element_t *defaults = self->scope->pdata[i];
        if (element_is(defaults, "ConfigTestElement") && *element_text(defaults, property))
            return defaults;
    }
    return sampler;
}

static const char *field(jmx_t *self, const element_t *sampler, const char *property)
{
    const char *text = element_text(jmx_source(self, sampler, property), property);
    return writer_keep(self->writer, g_strstrip(g_strdup(text)));
}

static bool is_url(const char *text)
{
    return text && (g_ascii_strncasecmp(text, "http://", 7) == 0 ||
                    g_ascii_strncasecmp(text, "https://", 8) == 0);
}

/* The length of the URL's scheme and authority, references in them included. */
static size_t origin_length(const char *url)
{
    const char *at = strstr(url, "://") + 3;
    for (int depth = 0; *at && (depth > 0 || !strchr("/?#", *at)); at++)
        depth += (*at == '{') - (*at == '}');
    return (size_t)(at - url);
}

static const char *origin_text(jmx_t *self, const element_t *sampler)
{
    const char *protocol = field(self, sampler, "HTTPSampler.protocol");
    const char *domain = field(self, sampler, "HTTPSampler.domain");
    const char *port = field(self, sampler, "HTTPSampler.port");
    if (!*domain)
        return NULL;
    if (!strstr(protocol, "${"))
        protocol = writer_keep(self->writer, g_ascii_strdown(protocol, -1));
    if (*protocol && !strstr(protocol, "${") && !g_str_has_prefix(protocol, "http"))
        jmx_gap(self, sampler, "the protocol %s is not supported", protocol);
    const char *usual_port = jmx_value(self, sampler, port).usual;
    bool has_port = !usual_port || (*usual_port && strcmp(usual_port, "0") != 0);
    return writer_format(self->writer, "%s://%s%s%s", *protocol ? protocol : "http", domain,
                         has_port ? ":" : "", has_port ? port : "");
}

static const char *normal_origin(jmx_t *self, const char *origin)
{
    char *normal = (char *)writer_keep(self->writer, g_ascii_strdown(origin, -1));
    const char *port = g_str_has_prefix(normal, "https:") ? ":443" : ":80";
    if (g_str_has_suffix(normal, port))
        normal[strlen(normal) - strlen(port)] = '\0';
    return normal;
}

/* The main origin is the one with the most requests. */
static void count_origin(jmx_t *self, const char *origin, const char *lua)
{
    jmx_survey_t *survey = self->survey;
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(survey->origins, origin)) + 1;
    g_hash_table_insert(survey->origins, g_strdup(origin), GUINT_TO_POINTER(count));
    if (survey->main_origin &&
        count <= GPOINTER_TO_UINT(g_hash_table_lookup(survey->origins, survey->main_origin)))
        return;
    g_free(survey->main_origin);
    g_free(survey->main_origin_lua);
    survey->main_origin = g_strdup(origin);
    survey->main_origin_lua = g_strdup(lua);
}

static bool is_main(jmx_t *self, const element_t *sampler, jmx_value_t origin)
{
    const char *normal = origin.usual ? normal_origin(self, origin.usual) : NULL;
    if (normal && self->survey->origins)
        count_origin(self, normal, origin.lua);
    if (normal && g_strcmp0(normal, self->survey->main_origin) == 0)
        return true;
    builder_note(
        self->builder,
        normal ? writer_format(self->writer, "-H does not redirect the requests to %s", normal)
               : writer_format(self->writer,
                               "line %ld: -H does not redirect this request, whose "
                               "host is known only during the run",
                               sampler->line));
    return false;
}

/* Takes the origin off a path that is a whole URL, even one that starts with ${base_url}. */
static const char *take_origin(jmx_t *self, const element_t *sampler, const char **path)
{
    const char *text = *path;
    if (is_url(text)) {
        *path += origin_length(text);
        return writer_keep(self->writer, g_strndup(text, (size_t)(*path - text)));
    }
    const char *end = g_str_has_prefix(text, "${") ? strchr(text, '}') : NULL;
    if (!end)
        return NULL;
    const char *first = writer_keep(self->writer, g_strndup(text, (size_t)(end + 1 - text)));
    const char *usual = strstr(first + 2, "${") ? NULL : jmx_value(self, sampler, first).usual;
    if (!is_url(usual))
        return NULL;
    size_t length = origin_length(usual);
    *path = writer_format(self->writer, "%s%s", usual + length, end + 1);
    return usual[length] ? writer_keep(self->writer, g_strndup(usual, length)) : first;
}

static const char *with_escaped_spaces(jmx_t *self, const char *path)
{
    GString *out = g_string_new("");
    for (int depth = 0; *path; path++) {
        depth += (*path == '{') - (*path == '}');
        if (*path == ' ' && depth <= 0)
            g_string_append(out, "%20");
        else
            g_string_append_c(out, *path);
    }
    return writer_keep(self->writer, g_string_free(out, FALSE));
}

jmx_target_t jmx_target(jmx_t *self, const element_t *sampler)
{
    lua_writer_t *writer = self->writer;
    const char *path = field(self, sampler, "HTTPSampler.path");
    const char *origin = take_origin(self, sampler, &path);
    origin = origin ? origin : origin_text(self, sampler);
    bool is_variable = g_str_has_prefix(path, "${");
    jmx_target_t target = {g_array_new(FALSE, FALSE, sizeof(jmx_value_t)), "", strchr(path, '?')};
    if (origin) {
        jmx_value_t value = jmx_value(self, sampler, origin);
        if (!is_main(self, sampler, value))
            g_array_append_val(target.parts, value);
        target.url = value.usual ? normal_origin(self, value.usual) : "";
    } else if (!is_variable && !self->builder->options->host) {
        jmx_gap(self, sampler, "it names no server; import with -H");
    }
    path = writer_format(writer, "%s%s", *path == '/' || is_variable ? "" : "/", path);
    jmx_value_t value = jmx_value(self, sampler, with_escaped_spaces(self, path));
    if (value.usual && *value.usual != '/')
        g_array_append_vals(target.parts, (jmx_value_t[]){jmx_literal(self, "/")}, 1);
    g_array_append_val(target.parts, value);
    target.url = writer_format(writer, "%s%s", target.url, value.usual ? value.usual : path);
    return target;
}
