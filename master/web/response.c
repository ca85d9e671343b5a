#include "master/web/response.h"

#include <glib.h>
#include <string.h>

#include "master/summary/dump.h"

static struct MHD_Response *response_new(const char *content_type, const char *policy, char *text)
{
    struct MHD_Response *self =
        MHD_create_response_from_buffer_with_free_callback(strlen(text), text, g_free);
    MHD_add_response_header(self, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    MHD_add_response_header(self, "Content-Security-Policy", policy);
    MHD_add_response_header(self, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(self, "Referrer-Policy", "no-referrer");
    MHD_add_response_header(self, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(self, "Cross-Origin-Resource-Policy", "same-origin");
    return self;
}

struct MHD_Response *response_text(const char *content_type, char *text)
{
    return response_new(content_type, "default-src 'none'; frame-ancestors 'none'", text);
}

char *response_json_text(const json_t *value)
{
    return json_is_string(value) ? g_strdup(json_string_value(value))
                                 : g_string_free(dump_compact(value), false);
}

struct MHD_Response *response_json(json_t *value)
{
    char *text = response_json_text(value);
    json_decref(value);
    return response_text("application/json", text);
}

/* A page carries the rest of its policy itself, so that it also holds in a saved copy. */
struct MHD_Response *response_page(char *html)
{
    return response_new("text/html; charset=utf-8", "frame-ancestors 'none'", html);
}

struct MHD_Response *response_error(const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    return response_json(json_pack("{ss}", "error", valid));
}

struct MHD_Response *response_as_file(struct MHD_Response *self, const char *file_name)
{
    g_autofree char *disposition = g_strdup_printf("attachment; filename=\"%s\"", file_name);
    MHD_add_response_header(self, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
    return self;
}

enum MHD_Result response_send(struct MHD_Connection *connection, unsigned status,
                              struct MHD_Response *response)
{
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}
