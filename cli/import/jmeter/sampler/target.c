#include "cli/import/jmeter/sampler/target.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/function.h"

const GPtrArray *jmx_innermost_first(jmx_t *self, const element_t *sampler, const char *type)
{
    GPtrArray *found = writer_list(self->writer);
    g_ptr_array_add(found, (void *)sampler);
    const element_t *const *scope = (const element_t *const *)self->scope->pdata;
    for (guint end = self->scope->len, start = end; end > 0; end = start) {
        while (start > 0 && scope[start - 1]->parent == scope[end - 1]->parent)
            start--;
        for (guint i = start; i < end; i++)
            if (element_is(scope[i], type))
                g_ptr_array_add(found, (void *)scope[i]);
    }
    return found;
}

const element_t *jmx_source(jmx_t *self, const element_t *sampler, const char *property)
{
    const element_t *found = *element_text(sampler, property) ? sampler : NULL;
    for (guint i = self->scope->len; found != sampler && i-- > 0;) {
        const element_t *defaults = self->scope->pdata[i];
        /* Among those that stand side by side, the first one wins. */
        if (element_is(defaults, "ConfigTestElement") && *element_text(defaults, property) &&
            (!found || found->parent == defaults->parent))
            found = defaults;
    }
    return found ? found : sampler;
}

static const char *field(jmx_t *self, const element_t *sampler, const char *property)
{
    const char *text = element_text(jmx_source(self, sampler, property), property);
    return writer_keep(self->writer, g_strstrip(g_strdup(text)));
}

jmx_value_t jmx_inherited(jmx_t *self, const element_t *sampler, const char *property)
{
    return jmx_value(self, jmx_source(self, sampler, property), field(self, sampler, property));
}

bool jmx_inherited_flag(jmx_t *self, const element_t *sampler, const char *property)
{
    return jmx_flag(self, jmx_source(self, sampler, property), property, false);
}

static bool is_url(const char *text)
{
    return g_ascii_strncasecmp(text, "http://", 7) == 0 ||
           g_ascii_strncasecmp(text, "https://", 8) == 0;
}

size_t jmx_origin_length(const char *url)
{
    if (!is_url(url))
        return 0;
    const char *host = strstr(url, "://") + 3;
    return (size_t)(host - url) + strcspn(host, "/?#");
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

/* Two origins with the same default differ if -e can set one of them alone. */
static bool is_main(jmx_t *self, jmx_value_t origin, jmx_value_t domain)
{
    if (!origin.usual)
        return false;
    const char *key = writer_format(self->writer, "%s %s", normal_origin(self, origin.usual),
                                    domain.when == VALUE_AT_LOAD ? domain.lua : "");
    if (self->survey->origins)
        count_origin(self, key, origin.lua);
    return g_strcmp0(key, self->survey->main_origin) == 0;
}

bool jmx_covers_main_host(const jmx_t *self, const char *domain)
{
    const char *main = self->survey->main_origin, *host = main ? strstr(main, "://") : NULL;
    if (!host)
        return true;
    g_autofree char *name = g_strdup_printf(".%.*s", (int)strcspn(host + 3, ": "), host + 3);
    g_autofree char *lower = g_ascii_strdown(domain + (*domain == '.'), -1);
    g_autofree char *suffix = g_strconcat(".", lower, NULL);
    return g_str_has_suffix(name, suffix);
}

const char *jmx_other_host(jmx_t *self, jmx_value_t origin)
{
    if (strcmp(writer_unique(self->writer, "host", origin.lua, " "), origin.lua) != 0)
        return origin.lua;
    writer_push(self->other_hosts, origin.lua);
    builder_note(self->builder,
                 writer_format(self->writer, "it also loads %s, which -H does not move%s",
                               origin.usual ? origin.usual : origin.lua,
                               self->builder->options->third_party
                                   ? ""
                                   : "; accept that with -e ALLOW_HOSTS=... or --third-party"));
    return origin.lua;
}

static void set_origin(jmx_t *self, jmx_target_t *target, jmx_value_t origin, jmx_value_t domain)
{
    target->url = origin.usual ? normal_origin(self, origin.usual) : "";
    if (is_main(self, origin, domain))
        return;
    target->origin = origin;
    if (origin.when >= VALUE_DRAWN)
        target->needs_consent = true;
    else
        jmx_other_host(self, origin);
}

static jmx_value_t slice(jmx_t *self, jmx_value_t value, const char *function, const char *text,
                         size_t length)
{
    const char *usual = writer_keep(self->writer, g_strndup(text, length));
    if (value.when < VALUE_AT_LOAD)
        return jmx_literal(self, usual);
    value = jmx_derived(value, writer_format(self->writer, "%s(%s)", function, value.lua));
    value.usual = usual;
    return value;
}

/* Takes the origin off a path that is a whole URL, even one that starts with ${base_url}. */
static void take_origin(jmx_t *self, jmx_target_t *target, const char *known, guint known_count)
{
    GArray *parts = target->parts;
    size_t length = jmx_origin_length(known), offset = 0;
    guint count = 0;
    g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(jmx_value_t));
    jmx_value_t domain = {0};
    for (; offset < length; count++) {
        jmx_value_t *part = &g_array_index(parts, jmx_value_t, count), head = *part;
        size_t size = strlen(part->usual), wanted = length - offset;
        if (size > wanted) {
            head = slice(self, *part, "before_path", part->usual, wanted);
            *part = slice(self, *part, "from_path", part->usual + wanted, size - wanted);
            count--;
        }
        domain = head.when == VALUE_AT_LOAD && !domain.lua ? head : domain;
        g_array_append_val(taken, head);
        offset += size;
    }
    jmx_value_t origin = jmx_join(self, (jmx_value_t *)taken->data, taken->len);
    /* A variable may go on with the host's name, so only the run can tell where this goes. */
    if (!known[length] && known_count < parts->len) {
        if (g_ascii_isalnum(known[length - 1]))
            is_main(self, origin, domain);
        target->needs_consent = true;
        return;
    }
    g_array_remove_range(parts, 0, count);
    set_origin(self, target, origin, domain);
}

/* JMeter takes a port that is no number as the usual one. */
static jmx_value_t port_part(jmx_t *self, jmx_value_t port)
{
    bool is_number = port.usual && g_regex_match_simple("^[1-9]\\d*$", port.usual, 0, 0);
    if (is_number)
        return jmx_join(self, (jmx_value_t[]){jmx_literal(self, ":"), port}, 2);
    if (port.when < VALUE_AT_LOAD)
        return jmx_literal(self, "");
    jmx_value_t part =
        jmx_derived(port, writer_format(self->writer, "port_part(%s)", jmx_as_string(self, port)));
    part.usual = port.usual ? "" : NULL;
    return part;
}

static void join_origin(jmx_t *self, const element_t *sampler, jmx_target_t *target,
                        jmx_value_t protocol, jmx_value_t domain, jmx_value_t port)
{
    if (protocol.when < VALUE_AT_LOAD && protocol.usual && !*protocol.usual)
        protocol = jmx_literal(self, "http");
    else if (protocol.when == VALUE_LITERAL)
        protocol =
            jmx_literal(self, writer_keep(self->writer, g_ascii_strdown(protocol.usual, -1)));
    jmx_value_t parts[] = {protocol, jmx_literal(self, "://"), domain, port_part(self, port)};
    jmx_value_t origin = jmx_join(self, parts, G_N_ELEMENTS(parts));
    if (origin.when < VALUE_AT_LOAD && origin.usual && !jmx_is_unsupported(origin) &&
        (jmx_origin_length(origin.usual) != strlen(origin.usual) || strpbrk(origin.usual, " $")))
        jmx_gap(self, sampler, "%s is not the address of an HTTP server", origin.usual);
    set_origin(self, target, origin, domain);
}

/* Escapes the spaces in the parts, and returns their text up to the first that only a run knows. */
static const char *known_start(jmx_t *self, jmx_target_t *target, guint *count)
{
    GString *known = g_string_new("");
    *count = 0;
    for (guint i = 0; i < target->parts->len; i++) {
        jmx_value_t *part = &g_array_index(target->parts, jmx_value_t, i);
        if (part->when == VALUE_LITERAL) {
            GString *text = g_string_new(part->usual);
            g_string_replace(text, " ", "%20", 0);
            part->usual = writer_keep(self->writer, g_string_free(text, FALSE));
        }
        target->has_query |= part->usual && strchr(part->usual, '?');
        if (*count == i && part->usual) {
            g_string_append(known, part->usual);
            ++*count;
        }
    }
    return writer_keep(self->writer, g_string_free(known, FALSE));
}

jmx_target_t jmx_target_of(jmx_t *self, const element_t *sampler, jmx_value_t protocol,
                           jmx_value_t domain, jmx_value_t port, const char *path)
{
    jmx_target_t target = {.parts = jmx_parts(self, sampler, path), .url = ""};
    guint known_count;
    const char *known = known_start(self, &target, &known_count);
    jmx_value_t whole = jmx_join(self, (jmx_value_t *)target.parts->data, target.parts->len);
    target.is_whole_url = is_url(known);
    target.may_be_url = g_str_has_prefix(path, "${") && !target.is_whole_url && *known != '/' &&
                        whole.when >= VALUE_AT_LOAD;
    target.needs_consent = target.may_be_url && whole.when >= VALUE_DRAWN;
    if (target.is_whole_url)
        take_origin(self, &target, known, known_count);
    else if (!jmx_is_empty(domain))
        join_origin(self, sampler, &target, protocol, domain, port);
    else if (!target.may_be_url && !self->builder->options->host)
        jmx_gap(self, sampler, "it names no server; import with -H");
    const char *rest = known + jmx_origin_length(known);
    bool is_unsplit = target.is_whole_url && target.needs_consent;
    if (*rest != '/' && !target.may_be_url && !is_unsplit)
        g_array_prepend_vals(target.parts, (jmx_value_t[]){jmx_literal(self, "/")}, 1);
    if (*target.url)
        target.url =
            writer_format(self->writer, "%s%s%s", target.url, *rest == '/' ? "" : "/", rest);
    if (target.needs_consent && !self->builder->options->third_party)
        jmx_note(self, sampler,
                 "a URL is known only during the run; any host but the main one needs -e "
                 "ALLOW_HOSTS=...");
    return target;
}

jmx_target_t jmx_target(jmx_t *self, const element_t *sampler)
{
    jmx_value_t protocol = jmx_inherited(self, sampler, "HTTPSampler.protocol");
    jmx_value_t domain = jmx_inherited(self, sampler, "HTTPSampler.domain");
    jmx_value_t port = jmx_inherited(self, sampler, "HTTPSampler.port");
    return jmx_target_of(self, sampler, protocol, domain, port,
                         field(self, sampler, "HTTPSampler.path"));
}

const char *jmx_target_finish(jmx_t *self, jmx_target_t *target)
{
    lua_writer_t *writer = self->writer;
    g_autoptr(GArray) parts = g_steal_pointer(&target->parts);
    const char *origin = target->origin.lua;
    if (origin && !target->may_be_url)
        g_array_prepend_val(parts, target->origin);
    const char *lua = jmx_as_string(self, jmx_join(self, (jmx_value_t *)parts->data, parts->len));
    if (target->may_be_url)
        lua = writer_format(writer, "url_or_path(%s%s%s)", lua, origin ? ", " : "",
                            origin ? origin : "");
    if (!target->needs_consent)
        return lua;
    const char *main = self->survey->main_origin_lua;
    bool is_moved = self->builder->options->host;
    if (main || is_moved)
        lua = writer_format(writer, "on_main_host(%s, host%s%s)", lua, main && is_moved ? ", " : "",
                            main && is_moved ? main : "");
    return self->builder->options->third_party ? lua
                                               : writer_format(writer, "accepted_url(%s)", lua);
}
