#include "cli/import/jmeter/sampler/content.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/file.h"

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *sampler;
    GPtrArray *arguments, *options;
    const GPtrArray *files;
} sender_t;

static const char *name_of(const element_t *argument)
{
    return element_text(argument, "Argument.name");
}

static bool is_encoded_here(const element_t *argument)
{
    return element_flag(argument, "HTTPArgument.always_encode", false);
}

/* The sampler's own, then those of all the defaults, even with the same names. */
static GPtrArray *merge_arguments(jmx_t *self, const element_t *sampler)
{
    GPtrArray *merged = writer_list(self->writer);
    const GPtrArray *owners = jmx_innermost_first(self, sampler, "ConfigTestElement");
    for (guint i = 0; i < owners->len; i++)
        g_ptr_array_extend(
            merged, (GPtrArray *)element_list(owners->pdata[i], "Arguments.arguments"), NULL, NULL);
    return merged;
}

static bool is_raw(const sender_t *self)
{
    return jmx_inherited_flag(self->jmx, self->sampler, "HTTPSampler.postBodyRaw");
}

static bool are_nameless(const GPtrArray *arguments)
{
    for (guint i = 0; i < arguments->len; i++)
        if (*name_of(arguments->pdata[i]))
            return false;
    return arguments->len > 0;
}

static jmx_value_t encoded(const sender_t *self, const element_t *argument, const char *property)
{
    jmx_value_t value = jmx_property(self->jmx, argument, property);
    if (value.when == VALUE_LITERAL) {
        const char *kept = is_encoded_here(argument) ? "" : "!$%&'()*+,/:;=?@[]";
        return jmx_literal(
            self->jmx, writer_keep(self->writer, g_uri_escape_string(value.usual, kept, FALSE)));
    }
    if (!is_encoded_here(argument) || value.is_number)
        return value;
    return jmx_derived(value, writer_format(self->writer, "throng.url_encode(%s)", value.lua));
}

static void add_query(const sender_t *self, jmx_target_t *target)
{
    for (guint i = 0; i < self->arguments->len; i++) {
        const element_t *argument = self->arguments->pdata[i];
        if (!*name_of(argument))
            continue;
        if (target->is_whole_url) {
            jmx_note(self->jmx, self->sampler,
                     "JMeter adds no parameters to a path that is a whole URL, so none are added");
            return;
        }
        jmx_target_add(target, jmx_literal(self->jmx, target->has_query ? "&" : "?"));
        target->has_query = true;
        jmx_target_add(target, encoded(self, argument, "Argument.name"));
        if (*element_text(argument, "Argument.value") ||
            element_flag(argument, "HTTPArgument.use_equals", true))
            jmx_target_add(target, jmx_literal(self->jmx, "="));
        jmx_target_add(target, encoded(self, argument, "Argument.value"));
    }
}

static const char *type_of_file(const sender_t *self, const element_t *file)
{
    return *element_text(file, "File.mimetype") ? jmx_string(self->jmx, file, "File.mimetype")
                                                : NULL;
}

static const char *add_body(const sender_t *self)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(jmx_value_t));
    for (guint i = 0; i < self->arguments->len; i++) {
        const element_t *argument = self->arguments->pdata[i];
        jmx_value_t value = !is_raw(self) && is_encoded_here(argument)
                                ? encoded(self, argument, "Argument.value")
                                : jmx_property(self->jmx, argument, "Argument.value");
        g_array_append_val(values, value);
    }
    jmx_value_t body = jmx_join(self->jmx, (jmx_value_t *)values->data, values->len);
    writer_add(self->writer, self->options, "body = %s", jmx_as_string(self->jmx, body));
    const char *type = self->files->len ? type_of_file(self, self->files->pdata[0]) : NULL;
    return type ? type : "\"text/plain; charset=UTF-8\"";
}

/* An argument that JMeter does not encode is taken to be encoded already. */
static const char *decoded(const sender_t *self, const element_t *argument, const char *property)
{
    jmx_value_t value = jmx_property(self->jmx, argument, property);
    if (is_encoded_here(argument) || value.is_number ||
        (value.when < VALUE_AT_LOAD && value.usual && !strpbrk(value.usual, "%+")))
        return value.lua;
    if (value.when != VALUE_LITERAL)
        return writer_format(self->writer, "as_typed(%s)", value.lua);
    g_autofree char *spaced = g_strdelimit(g_strdup(value.usual), "+", ' ');
    g_autofree char *plain = g_uri_unescape_string(spaced, NULL);
    return writer_string(self->writer, plain ? plain : value.usual);
}

static void add_form(const sender_t *self)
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
    writer_add(self->writer, self->options, "form = %s", writer_table(self->writer, pairs));
}

static const char *upload(const sender_t *self, const element_t *file)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *keys = writer_list(writer);
    jmx_value_t path = jmx_property(self->jmx, file, "File.path");
    g_autofree char *usual = g_strdelimit(g_strdup(path.usual ? path.usual : "file"), "\\", '/');
    g_autofree char *name = g_path_get_basename(usual);
    writer_add(writer, keys, "name = %s", jmx_string(self->jmx, file, "File.paramname"));
    writer_add(writer, keys, "value = %s", jmx_file_content(self->jmx, file, path));
    writer_add(writer, keys, "filename = %s",
               path.when == VALUE_AT_LOAD ? writer_format(writer, "base_name(%s)", path.lua)
                                          : writer_string(writer, name));
    const char *type = type_of_file(self, file);
    if (type)
        writer_add(writer, keys, "content_type = %s", type);
    return writer_table(writer, keys);
}

/* Plain text is what a part is without a type, and like a browser JMeter can send none. */
static const char *field_part(const sender_t *self, const element_t *argument)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *keys = writer_list(writer);
    const char *type = element_text(argument, "HTTPArgument.content_type");
    writer_add(writer, keys, "name = %s", jmx_string(self->jmx, argument, "Argument.name"));
    writer_add(writer, keys, "value = %s", jmx_string(self->jmx, argument, "Argument.value"));
    if (*type && strcmp(type, "text/plain") != 0 &&
        !jmx_inherited_flag(self->jmx, self->sampler, "HTTPSampler.BROWSER_COMPATIBLE_MULTIPART"))
        writer_add(writer, keys, "content_type = %s",
                   jmx_string(self->jmx, argument, "HTTPArgument.content_type"));
    return writer_table(writer, keys);
}

static void add_multipart(const sender_t *self)
{
    GPtrArray *parts = writer_list(self->writer);
    for (guint i = 0; i < self->arguments->len; i++)
        if (*name_of(self->arguments->pdata[i]))
            writer_push(parts, field_part(self, self->arguments->pdata[i]));
    for (guint i = 0; i < self->files->len; i++)
        writer_push(parts, upload(self, self->files->pdata[i]));
    writer_add(self->writer, self->options, "multipart = %s", writer_table(self->writer, parts));
}

static bool has_every_path(const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++)
        if (!*element_text(files->pdata[i], "File.path"))
            return false;
    return files->len > 0;
}

static void check_encoding(const sender_t *self)
{
    const char *encoding =
        jmx_inherited(self->jmx, self->sampler, "HTTPSampler.contentEncoding").usual;
    if (encoding && g_regex_match_simple("^(utf-?8)?$", encoding, G_REGEX_CASELESS, 0))
        return;
    for (guint i = 0; i < self->arguments->len; i++) {
        const char *text = element_text(self->arguments->pdata[i], "Argument.value");
        if (!g_str_is_ascii(text))
            jmx_gap(self->jmx, self->sampler, "its text is sent as UTF-8, not in its own encoding");
        else if (strstr(text, "${"))
            jmx_note(self->jmx, self->sampler, "the values of variables are sent as UTF-8");
    }
}

bool jmx_may_be_multipart(const element_t *element)
{
    return element_flag(element, "HTTPSampler.DO_MULTIPART_POST", false) ||
           element_list(element, "HTTPFileArgs.files")->len > 0;
}

jmx_content_t jmx_add_content(jmx_t *self, const element_t *sampler, const char *method,
                              jmx_target_t *target, GPtrArray *options)
{
    static const char *const querying[] = {"GET", "DELETE", "OPTIONS", NULL};
    static const char *const bodiless[] = {"HEAD", "OPTIONS", "TRACE", NULL};
    const GPtrArray *files = element_list(sampler, "HTTPFileArgs.files");
    sender_t sender = {self, self->writer, sampler, merge_arguments(self, sampler), options, files};
    bool has_files = has_every_path(files);
    bool is_one_file =
        has_files && files->len == 1 && !*element_text(files->pdata[0], "File.paramname");
    bool sends_file = is_one_file && sender.arguments->len == 0;
    bool sends_values = is_raw(&sender) || are_nameless(sender.arguments);
    check_encoding(&sender);
    if (g_strv_contains(querying, method))
        add_query(&sender, target);
    if (g_strv_contains(bodiless, method) ||
        (strcmp(method, "GET") == 0 && !sends_file && !sends_values))
        return (jmx_content_t){0};
    if (jmx_inherited_flag(self, sampler, "HTTPSampler.DO_MULTIPART_POST") ||
        (has_files && !is_one_file)) {
        add_multipart(&sender);
        return (jmx_content_t){.is_multipart = true};
    }
    if (sends_file) {
        const element_t *file = files->pdata[0];
        writer_add(self->writer, options, "body = %s",
                   jmx_file_content(self, file, jmx_property(self, file, "File.path")));
        return (jmx_content_t){.type = type_of_file(&sender, file)};
    }
    if (sends_values)
        return (jmx_content_t){.type = add_body(&sender)};
    add_form(&sender);
    return (jmx_content_t){0};
}
