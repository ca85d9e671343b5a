#include "cli/import/har/entry.h"

#include <math.h>

enum { MAX_JSON = 4 << 20 };

const char *har_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *har_header(const json_t *message, const char *name)
{
    const json_t *headers = json_object_get(message, "headers");
    for (size_t i = 0; i < json_array_size(headers); i++)
        if (g_ascii_strcasecmp(har_text(json_array_get(headers, i), "name"), name) == 0)
            return har_text(json_array_get(headers, i), "value");
    return "";
}

const char *har_body_text(lua_writer_t *writer, const json_t *body)
{
    const char *text = har_text(body, "text");
    if (g_ascii_strcasecmp(har_text(body, "encoding"), "base64") != 0 || !*text)
        return text;
    gsize length = 0;
    g_autofree char *bytes = (char *)g_base64_decode(text, &length);
    return g_utf8_validate_len(bytes, length, NULL) ? writer_keep(writer, g_strndup(bytes, length))
                                                    : NULL;
}

json_t *har_parse_json(const char *text)
{
    return text && strlen(text) <= MAX_JSON ? json_loads(text, 0, NULL) : NULL;
}

const har_entry_t *har_last_hop(const har_entry_t *entry)
{
    while (entry->hop)
        entry = entry->hop;
    return entry;
}

/* The path is left out, as it may hold a credential. */
void har_gap(scenario_builder_t *builder, const har_entry_t *entry, const char *reason)
{
    builder_gap(builder, writer_format(builder->writer, "entry %zu: %s to %s: %s", entry->number,
                                       entry->method, entry->origin, reason));
}

static const char *cut(lua_writer_t *writer, const char *start, const char *end)
{
    return writer_keep(writer, g_strndup(start, (size_t)(end - start)));
}

static void split_url(lua_writer_t *writer, har_entry_t *entry, const char *scheme)
{
    const char *authority = strstr(entry->url, "://") + 3;
    const char *path = authority + strcspn(authority, "/?#");
    const char *at = memrchr(authority, '@', (size_t)(path - authority));
    entry->login = at ? cut(writer, authority, at) : NULL;
    authority = at ? at + 1 : authority;
    char *place = (char *)writer_keep(writer, g_ascii_strdown(authority, path - authority));
    if (g_str_has_suffix(place, strcmp(scheme, "https") == 0 ? ":443" : ":80"))
        *strrchr(place, ':') = '\0';
    entry->origin = writer_format(writer, "%s://%s", scheme, place);
    entry->host = cut(writer, place, place + strcspn(place, *place == '[' ? "]" : ":"));
    entry->target = writer_format(writer, "%s%s", *path == '/' ? "" : "/",
                                  cut(writer, path, path + strcspn(path, "#")));
}

static bool holds_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}

static bool is_static(const har_entry_t *entry, const char *resource, const char *type)
{
    static const char *const resources[] = {"stylesheet", "script",   "image", "font",
                                            "media",      "manifest", NULL};
    static const char *const types[] = {"image/",     "font",       "audio/", "video/", "/css",
                                        "javascript", "ecmascript", "/wasm",  NULL};
    static const char *const extensions[] = {
        "css",  "js",   "mjs",   "map", "png", "jpg", "jpeg", "gif", "svg",  "ico",  "webp",
        "avif", "woff", "woff2", "ttf", "otf", "eot", "mp3",  "mp4", "webm", "wasm", NULL};
    if (strcmp(entry->method, "GET") != 0 || strcmp(resource, "document") == 0)
        return false;
    g_autofree char *path = g_ascii_strdown(entry->target, (gssize)strcspn(entry->target, "?"));
    const char *dot = strrchr(path, '.');
    return g_strv_contains(resources, resource) || holds_any(type, types) ||
           (dot && g_strv_contains(extensions, dot + 1));
}

static bool read_times(const json_t *record, har_entry_t *entry)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) start =
        g_date_time_new_from_iso8601(har_text(record, "startedDateTime"), utc);
    if (!start)
        return false;
    entry->start = (double)g_date_time_to_unix(start) + g_date_time_get_microsecond(start) / 1e6;
    entry->end = entry->start + fmax(json_number_value(json_object_get(record, "time")), 0) / 1000;
    return true;
}

static bool was_answered(scenario_builder_t *builder, const json_t *record,
                         const har_entry_t *entry)
{
    const char *fetch_type = har_text(record, "_fetchType");
    if (*har_text(record, "_fromCache") || g_str_has_suffix(fetch_type, " Cache"))
        return false;
    if (g_str_equal(fetch_type, "Service Worker") ||
        json_is_true(json_object_get(entry->response, "_fetchedViaServiceWorker"))) {
        builder_note(builder, "requests that a service worker answered are left out; to see what "
                              "the server gets, record with it bypassed");
        return false;
    }
    if (entry->status == 0)
        builder_note(builder, "requests that were blocked or got no reply are left out");
    return entry->status != 0;
}

static bool read_entry(scenario_builder_t *builder, const json_t *record, har_entry_t entry,
                       GArray *entries, GError **error)
{
    static const char *const schemes[] = {"http", "https", "ws", "wss", NULL};
    entry.request = json_object_get(record, "request");
    entry.response = json_object_get(record, "response");
    entry.method =
        writer_keep(builder->writer, g_ascii_strup(har_text(entry.request, "method"), -1));
    entry.url = har_text(entry.request, "url");
    const json_t *status = json_object_get(entry.response, "status");
    entry.status = status ? (int)CLAMP(json_number_value(status), 0, 599) : 200;
    const char *scheme = g_uri_peek_scheme(entry.url);
    if (!*entry.method || entry.method[strspn(entry.method, G_CSET_A_2_Z "-_")] || !scheme)
        return error_set(error, "entry %zu has no request with a method and a whole URL",
                         entry.number);
    if (!read_times(record, &entry))
        return error_set(error, "entry %zu has no startedDateTime in ISO 8601 form", entry.number);
    if (!g_strv_contains(schemes, scheme) || !g_str_has_prefix(entry.url + strlen(scheme), "://"))
        return true;
    entry.is_socket = *scheme == 'w' || entry.status == 101;
    entry.messages = json_object_get(record, "_webSocketMessages");
    split_url(builder->writer, &entry,
              g_str_has_suffix(scheme, "ss") || g_str_equal(scheme, "https") ? "https" : "http");
    const char *type = har_text(json_object_get(entry.response, "content"), "mimeType");
    entry.is_event_stream = g_str_has_prefix(type, "text/event-stream");
    entry.is_static =
        !entry.is_socket && is_static(&entry, har_text(record, "_resourceType"), type);
    entry.is_page = !entry.is_static && entry.status / 100 == 2 && strstr(type, "html");
    if (was_answered(builder, record, &entry))
        g_array_append_val(entries, entry);
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const har_entry_t *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

bool har_read_entries(scenario_builder_t *builder, const json_t *document, GArray *entries,
                      GError **error)
{
    const json_t *records = json_object_get(json_object_get(document, "log"), "entries");
    if (!json_is_array(records))
        return error_set(error, "not a HAR recording: it has no log.entries");
    for (size_t i = 0; i < json_array_size(records); i++)
        if (!read_entry(builder, json_array_get(records, i), (har_entry_t){.number = i + 1},
                        entries, error))
            return false;
    g_array_sort(entries, compare_starts);
    return true;
}
