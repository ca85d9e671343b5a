#include "cli/import/import.h"

#include "cli/import/har/har.h"
#include "cli/import/jmeter/jmx.h"

/* The first character that is not white space or part of a byte-order mark. */
static char first_character(view_t content)
{
    for (size_t i = 0; i < content.length; i++)
        if (!strchr(" \t\r\n\xef\xbb\xbf\xfe\xff", content.data[i]))
            return content.data[i];
    return '\0';
}

static const char *convert(scenario_builder_t *builder, view_t content, GError **error)
{
    const char *path = builder->options->path;
    char first = first_character(content);
    if (first == '<')
        return jmx_convert(builder, content, error);
    if (first == '{')
        return har_convert(builder, content, error);
    if (first)
        error_set(error, "%s: neither a JMeter plan (XML) nor a HAR recording (JSON)", path);
    else
        error_set(error, "%s: the file is empty", path);
    return NULL;
}

bool import_convert(view_t content, const import_options_t *options, import_result_t *result,
                    GError **error)
{
    scenario_builder_t *builder = builder_new(options);
    const char *body = convert(builder, content, error);
    bool done = body && builder_finish(builder, body, result, error);
    builder_destroy(&builder);
    return done;
}

void import_result_clear(import_result_t *self)
{
    g_clear_pointer(&self->scenario, g_free);
    g_clear_pointer(&self->gaps, g_ptr_array_unref);
    g_clear_pointer(&self->notes, g_ptr_array_unref);
}
