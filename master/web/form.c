#include "master/web/form.h"

enum { PARSER_BUFFER_BYTES = 4096 };

static enum MHD_Result on_field_part(void *context, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *name, const char *file_name G_GNUC_UNUSED,
                                     const char *type G_GNUC_UNUSED,
                                     const char *encoding G_GNUC_UNUSED, const char *data,
                                     uint64_t offset, size_t size)
{
    GPtrArray *fields = context;
    if (!name || (size > 0 && memchr(data, '\0', size)))
        return MHD_NO;
    g_autofree char *start = offset > 0 && fields->len > 0
                                 ? g_ptr_array_steal_index(fields, fields->len - 1)
                                 : g_strconcat(name, "=", NULL);
    g_ptr_array_add(fields, g_strdup_printf("%s%.*s", start, (int)size, size ? data : ""));
    return MHD_YES;
}

GPtrArray *form_parse(const web_request_t *request)
{
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    view_t body = web_request_body(request);
    if (body.length == 0)
        return g_steal_pointer(&fields);
    struct MHD_PostProcessor *parser = MHD_create_post_processor(
        web_request_connection(request), PARSER_BUFFER_BYTES, on_field_part, fields);
    if (!parser)
        return NULL;
    bool parsed = MHD_post_process(parser, body.data, body.length) == MHD_YES;
    bool ended = MHD_destroy_post_processor(parser) == MHD_YES;
    return parsed && ended ? g_steal_pointer(&fields) : NULL;
}
