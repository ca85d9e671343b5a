#include "cli/import/jmeter/sampler/request.h"

#include "cli/import/jmeter/data.h"
#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/sampler/assertion.h"
#include "cli/import/jmeter/sampler/extractor.h"
#include "cli/import/jmeter/sampler/header.h"
#include "cli/import/jmeter/sampler/target.h"
#include "cli/import/jmeter/timer.h"

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *sampler;
    const char *method, *content_type;
    jmx_target_t target;
    GPtrArray *arguments, *options;
} sampler_request_t;

static const char *name_of(const element_t *argument)
{
    return element_text(argument, "Argument.name");
}

static bool is_raw(const element_t *sampler)
{
    return element_flag(sampler, "HTTPSampler.postBodyRaw", false);
}

/* The sampler's own, then those of the defaults whose names it lacks. */
static GPtrArray *merge_arguments(jmx_t *self, const element_t *sampler)
{
    GPtrArray *merged = writer_list(self->writer);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = self->scope->len + 1; i-- > 0;) {
        const element_t *owner = i == self->scope->len ? sampler : self->scope->pdata[i];
        const GPtrArray *items = element_list(owner, "Arguments.arguments");
        guint before = merged->len;
        for (guint j = 0; j < items->len; j++)
            if (!g_hash_table_contains(taken, name_of(items->pdata[j])))
                g_ptr_array_add(merged, items->pdata[j]);
        if (is_raw(sampler) && merged->len)
            break;
        for (guint j = before; j < merged->len; j++)
            g_hash_table_add(taken, (char *)name_of(merged->pdata[j]));
    }
    return merged;
}

static bool are_nameless(const GPtrArray *arguments)
{
    for (guint i = 0; i < arguments->len; i++)
        if (*name_of(arguments->pdata[i]))
            return false;
    return arguments->len > 0;
}

static jmx_value_t value_of(sampler_request_t *self, const element_t *argument,
                            const char *property)
{
    return jmx_value(self->jmx, argument, element_text(argument, property));
}

static void add_body(sampler_request_t *self)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(jmx_value_t));
    for (guint i = 0; i < self->arguments->len; i++)
        g_array_append_vals(
            values, (jmx_value_t[]){value_of(self, self->arguments->pdata[i], "Argument.value")},
            1);
    jmx_value_t body = jmx_join(self->jmx, (jmx_value_t *)values->data, values->len);
    writer_add(self->writer, self->options, "body = %s", jmx_as_string(self->jmx, body));
}

static bool is_encoded_here(const element_t *argument)
{
    return element_flag(argument, "HTTPArgument.always_encode", false);
}

/* An argument that JMeter does not encode is taken to be encoded already. */
static const char *decoded(sampler_request_t *self, const element_t *argument, const char *property)
{
    jmx_value_t value = value_of(self, argument, property);
    if (is_encoded_here(argument) || value.is_number ||
        (value.when < VALUE_AT_LOAD && value.usual && !strpbrk(value.usual, "%+")))
        return value.lua;
    if (value.when != VALUE_LITERAL)
        return writer_format(self->writer, "as_typed(%s)", value.lua);
    g_autofree char *spaced = g_strdelimit(g_strdup(value.usual), "+", ' ');
    g_autofree char *plain = g_uri_unescape_string(spaced, NULL);
    return writer_string(self->writer, plain ? plain : value.usual);
}

static const char *pairs_of(sampler_request_t *self)
{
    GPtrArray *pairs = writer_list(self->writer);
    for (guint i = 0; i < self->arguments->len; i++) {
        const element_t *argument = self->arguments->pdata[i];
        if (!*name_of(argument))
            continue;
        const char *name = decoded(self, argument, "Argument.name");
        writer_add(self->writer, pairs, "{ %s, %s }", name,
                   decoded(self, argument, "Argument.value"));
    }
    return writer_table(self->writer, pairs);
}

static jmx_value_t encoded(sampler_request_t *self, const element_t *argument, const char *property)
{
    jmx_value_t value = value_of(self, argument, property);
    if (value.when == VALUE_LITERAL) {
        const char *kept = is_encoded_here(argument) ? "" : "!$%&'()*+,/:;=?@[]";
        return jmx_literal(
            self->jmx, writer_keep(self->writer, g_uri_escape_string(value.usual, kept, FALSE)));
    }
    if (!is_encoded_here(argument) || value.is_number)
        return value;
    return (jmx_value_t){.lua = writer_format(self->writer, "throng.url_encode(%s)", value.lua),
                         .when = VALUE_AT_USE};
}

static void add_to_target(sampler_request_t *self, jmx_value_t part)
{
    g_array_append_val(self->target.parts, part);
}

static void add_query(sampler_request_t *self)
{
    for (guint i = 0; i < self->arguments->len; i++) {
        const element_t *argument = self->arguments->pdata[i];
        if (!*name_of(argument))
            continue;
        add_to_target(self, jmx_literal(self->jmx, self->target.has_query ? "&" : "?"));
        self->target.has_query = true;
        add_to_target(self, encoded(self, argument, "Argument.name"));
        if (*element_text(argument, "Argument.value") ||
            element_flag(argument, "HTTPArgument.use_equals", true))
            add_to_target(self, jmx_literal(self->jmx, "="));
        add_to_target(self, encoded(self, argument, "Argument.value"));
    }
}

static const char *upload(sampler_request_t *self, const element_t *file)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *keys = writer_list(writer);
    const char *usual = value_of(self, file, "File.path").usual;
    g_autofree char *path = g_strdelimit(g_strdup(usual ? usual : "file"), "\\", '/');
    g_autofree char *name = g_path_get_basename(path);
    writer_add(writer, keys, "name = %s", jmx_string(self->jmx, file, "File.paramname"));
    writer_add(writer, keys, "value = %s", jmx_file(self->jmx, file, "File.path"));
    writer_add(writer, keys, "filename = %s", writer_string(writer, name));
    if (*element_text(file, "File.mimetype"))
        writer_add(writer, keys, "content_type = %s", jmx_string(self->jmx, file, "File.mimetype"));
    return writer_table(writer, keys);
}

static void add_multipart(sampler_request_t *self, const GPtrArray *files)
{
    GPtrArray *parts = writer_list(self->writer);
    for (guint i = 0; i < self->arguments->len; i++) {
        const element_t *argument = self->arguments->pdata[i];
        if (!*name_of(argument))
            continue;
        const char *name = jmx_string(self->jmx, argument, "Argument.name");
        writer_add(self->writer, parts, "{ name = %s, value = %s }", name,
                   jmx_string(self->jmx, argument, "Argument.value"));
    }
    for (guint i = 0; i < files->len; i++)
        writer_push(parts, upload(self, files->pdata[i]));
    writer_add(self->writer, self->options, "multipart = %s", writer_table(self->writer, parts));
}

static void add_file_as_body(sampler_request_t *self, const element_t *file)
{
    writer_add(self->writer, self->options, "body = %s", jmx_file(self->jmx, file, "File.path"));
    if (*element_text(file, "File.mimetype"))
        self->content_type = jmx_string(self->jmx, file, "File.mimetype");
}

static void add_content(sampler_request_t *self)
{
    static const char *const querying[] = {"GET", "DELETE", "OPTIONS", "HEAD", NULL};
    const GPtrArray *files = element_list(self->sampler, "HTTPFileArgs.files");
    bool is_multipart = element_flag(self->sampler, "HTTPSampler.DO_MULTIPART_POST", false);
    bool has_body =
        self->arguments->len && (is_raw(self->sampler) || are_nameless(self->arguments));
    if (files->len == 1 && !*element_text(files->pdata[0], "File.paramname"))
        add_file_as_body(self, files->pdata[0]);
    else if (has_body && files->len == 0)
        add_body(self);
    else if (g_strv_contains(querying, self->method))
        add_query(self);
    else if (files->len || (is_multipart && self->arguments->len))
        add_multipart(self, files);
    else if (self->arguments->len)
        writer_add(self->writer, self->options, "form = %s", pairs_of(self));
}

static jmx_value_t inherited_number(sampler_request_t *self, const char *property)
{
    return jmx_number(self->jmx, jmx_source(self->jmx, self->sampler, property), property);
}

static void add_limits(sampler_request_t *self)
{
    if (!element_flag(self->sampler, "HTTPSampler.follow_redirects", false) &&
        !element_flag(self->sampler, "HTTPSampler.auto_redirects", false))
        writer_push(self->options, "redirects = 0");
    jmx_value_t timeout = inherited_number(self, "HTTPSampler.response_timeout");
    if (timeout.when != VALUE_LITERAL)
        writer_add(self->writer, self->options, "timeout = if_positive(%s)",
                   jmx_seconds(self->jmx, timeout));
    else if (strcmp(timeout.lua, "0") != 0)
        writer_add(self->writer, self->options, "timeout = %s", jmx_seconds(self->jmx, timeout));
}

static void report_unsupported(sampler_request_t *self)
{
    static const char *const settings[][2] = {
        {"HTTPSampler.image_parser", "the resources that a page embeds are not fetched"},
        {"HTTPSampler.proxyHost", "its proxy must be set as the class's http.proxy"},
        {"HTTPSampler.ipSource", "its source address must be set as http.source_addresses"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        const element_t *source = jmx_source(self->jmx, self->sampler, settings[i][0]);
        const char *text = element_text(source, settings[i][0]);
        if (*text && strcmp(text, "false") != 0)
            jmx_gap(self->jmx, source, "%s", settings[i][1]);
    }
    const element_t *source = jmx_source(self->jmx, self->sampler, "HTTPSampler.contentEncoding");
    const char *encoding = jmx_fixed(self->jmx, source, "HTTPSampler.contentEncoding");
    if (!*encoding || g_regex_match_simple("^utf-?8$", encoding, G_REGEX_CASELESS, 0))
        return;
    for (guint i = 0; i < self->arguments->len; i++)
        if (!g_str_is_ascii(element_text(self->arguments->pdata[i], "Argument.value")))
            jmx_gap(self->jmx, self->sampler, "its text is sent as UTF-8, not %s", encoding);
}

/* Extractors run before assertions, and each kind from the outermost in. */
static const char *use_reply(sampler_request_t *self)
{
    const GPtrArray *scope = self->jmx->scope;
    GPtrArray *statements = writer_list(self->writer);
    bool ignores_status = false;
    for (guint i = 0; i < scope->len; i++)
        if (jmx_is_extractor(scope->pdata[i]))
            writer_push(statements, jmx_extractor(self->jmx, scope->pdata[i]));
    for (guint i = 0; i < scope->len; i++) {
        if (jmx_is_assertion(scope->pdata[i]))
            writer_push(statements, jmx_assertion(self->jmx, scope->pdata[i]));
        ignores_status |= element_flag(scope->pdata[i], "Assertion.assume_success", false);
    }
    if (ignores_status)
        writer_push(self->options, "expect = any_status");
    return writer_join(self->writer, statements, "");
}

const char *jmx_request(jmx_t *self, const element_t *sampler)
{
    lua_writer_t *writer = self->writer;
    const char *wait = jmx_wait(self, NULL);
    const char *method = jmx_fixed(self, sampler, "HTTPSampler.method");
    sampler_request_t request = {.jmx = self,
                                 .writer = writer,
                                 .sampler = sampler,
                                 .method = *method ? writer_keep(writer, g_ascii_strup(method, -1))
                                                   : "GET",
                                 .target = jmx_target(self, sampler),
                                 .arguments = merge_arguments(self, sampler),
                                 .options = writer_list(writer)};
    g_autoptr(GArray) parts = request.target.parts;
    if (*sampler->label)
        writer_add(writer, request.options, "name = %s",
                   jmx_as_string(self, jmx_value(self, sampler, sampler->label)));
    add_content(&request);
    jmx_add_headers(self, sampler, request.target.url, request.content_type, request.options);
    add_limits(&request);
    report_unsupported(&request);
    const char *after = use_reply(&request);
    jmx_value_t target = jmx_join(self, (jmx_value_t *)parts->data, parts->len);
    return writer_format(writer, "%s%s%s\n%s", wait, writer_uses(after, "r") ? "r = " : "",
                         builder_request(self->builder, request.method, jmx_as_string(self, target),
                                         request.options),
                         after);
}
