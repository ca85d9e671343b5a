#include "cli/import/jmeter/sampler/request.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/sampler/content.h"
#include "cli/import/jmeter/sampler/header.h"
#include "cli/import/jmeter/sampler/session.h"
#include "cli/import/jmeter/sampler/target.h"

bool jmx_is_request(const element_t *element)
{
    return g_str_has_prefix(element->type, "HTTPSampler");
}

static void add_limits(jmx_t *self, const element_t *sampler, GPtrArray *options)
{
    if (!jmx_inherited_flag(self, sampler, "HTTPSampler.follow_redirects") &&
        !jmx_inherited_flag(self, sampler, "HTTPSampler.auto_redirects"))
        writer_push(options, "redirects = 0");
    jmx_value_t timeout =
        jmx_as_number(self, jmx_inherited(self, sampler, "HTTPSampler.response_timeout"));
    if (timeout.when != VALUE_LITERAL)
        writer_add(self->writer, options, "timeout = if_positive(%s)", jmx_seconds(self, timeout));
    else if (strcmp(timeout.lua, "0") != 0)
        writer_add(self->writer, options, "timeout = %s", jmx_seconds(self, timeout));
}

/* Whether the pattern for the URLs of resources takes the usual ones of the page's own site. */
static bool takes_own_site(jmx_t *self, const element_t *sampler, const char *url)
{
    static const char *const samples[] = {"/a/b.css", "/a/b.js", "/a/b.png", "/c"};
    const char *pattern = jmx_inherited(self, sampler, "HTTPSampler.embedded_url_re").usual;
    if (!pattern || !*pattern)
        return pattern != NULL;
    g_autoptr(GRegex) regex =
        g_regex_new(writer_format(self->writer, "\\A(?:%s)\\z", pattern), 0, 0, NULL);
    bool takes = regex != NULL;
    for (size_t i = 0; takes && i < G_N_ELEMENTS(samples); i++)
        takes = g_regex_match(
            regex,
            writer_format(self->writer, "%.*s%s", (int)jmx_origin_length(url), url, samples[i]), 0,
            NULL);
    return takes;
}

static bool add_resources(jmx_t *self, const element_t *sampler, const char *url,
                          GPtrArray *options)
{
    if (!jmx_inherited_flag(self, sampler, "HTTPSampler.image_parser"))
        return false;
    const element_t *source = jmx_source(self, sampler, "HTTPSampler.image_parser");
    if (!takes_own_site(self, sampler, url) ||
        !jmx_is_empty(jmx_inherited(self, sampler, "HTTPSampler.embedded_url_exclude_re")))
        jmx_gap(self, source,
                "all resources of a page's own site are fetched, whatever their URLs");
    jmx_note(self, source, "only the resources of a page's own origin are fetched");
    GPtrArray *keys = writer_list(self->writer);
    jmx_value_t pool = jmx_inherited(self, sampler, "HTTPSampler.concurrentPool");
    if (!jmx_inherited_flag(self, sampler, "HTTPSampler.concurrentDwn"))
        writer_push(keys, "parallel = 1");
    else if (!jmx_is_empty(pool))
        writer_add(self->writer, keys, "parallel = %s", jmx_as_number(self, pool).lua);
    if (!jmx_caches_resources(self))
        writer_push(keys, "cache = false");
    writer_add(self->writer, options, "resources = %s",
               keys->len ? writer_table(self->writer, keys) : "true");
    return true;
}

static const char *method_of(jmx_t *self, const element_t *sampler)
{
    const char *method =
        jmx_fixed(self, jmx_source(self, sampler, "HTTPSampler.method"), "HTTPSampler.method");
    return *method ? writer_keep(self->writer, g_ascii_strup(method, -1)) : "GET";
}

jmx_call_t jmx_request(jmx_t *self, const element_t *sampler, bool ignores_status)
{
    lua_writer_t *writer = self->writer;
    const char *method = method_of(self, sampler);
    jmx_target_t target = jmx_target(self, sampler);
    GPtrArray *options = writer_list(writer);
    if (*sampler->label)
        writer_add(writer, options, "name = %s",
                   jmx_as_string(self, jmx_value(self, sampler, sampler->label)));
    jmx_content_t content = jmx_add_content(self, sampler, method, &target, options);
    jmx_add_headers(self, sampler, content,
                    !jmx_inherited_flag(self, sampler, "HTTPSampler.use_keepalive"), options);
    jmx_add_session(self, sampler, &target, options);
    add_limits(self, sampler, options);
    bool has_resources = add_resources(self, sampler, target.url, options);
    if (jmx_inherited_flag(self, sampler, "HTTPSampler.md5"))
        jmx_gap(self, sampler, "its reply is kept as it is, not as an MD5 hash");
    if (*element_text(sampler, "HTTPSampler.FILE_NAME"))
        jmx_gap(self, sampler, "its upload is in an old form; save the plan with a newer JMeter");
    if (ignores_status)
        writer_push(options, "expect = any_status");
    const char *address = jmx_target_finish(self, &target);
    const char *getter = strcmp(method, "GET") == 0 ? jmx_cached_get(self) : NULL;
    return (jmx_call_t){
        .before = "",
        .lua = getter ? writer_format(writer, "%s(u, %s, %s)", getter, address,
                                      writer_table(writer, options))
                      : builder_request(self->builder, method, address, options),
        .reply = has_resources ? REPLY_PAGE : REPLY_HTTP,
        .may_be_nil = g_strcmp0(getter, "get_unless_fresh") == 0,
    };
}
