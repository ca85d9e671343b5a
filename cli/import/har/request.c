#include "cli/import/har/request.h"

#include "cli/import/har/body.h"
#include "cli/import/har/correlation/words.h"
#include "cli/import/har/values.h"

/* Those that belong to one connection or one moment, or that Throng writes itself. */
static bool is_dropped(const char *lower_name)
{
    static const char *const names[] = {"accept-encoding",
                                        "connection",
                                        "content-length",
                                        "cookie",
                                        "expect",
                                        "host",
                                        "http2-settings",
                                        "keep-alive",
                                        "proxy-authorization",
                                        "proxy-connection",
                                        "te",
                                        "trailer",
                                        "transfer-encoding",
                                        "upgrade",
                                        NULL};
    return !*lower_name || *lower_name == ':' || g_str_has_prefix(lower_name, "sec-websocket-") ||
           g_strv_contains(names, lower_name);
}

typedef struct {
    const char *name, *lower_name, *value;
} header_t;

/* Each name once, with repeated values joined. */
static GArray *headers_of(har_t *self, const har_entry_t *entry)
{
    GArray *headers = g_array_new(FALSE, FALSE, sizeof(header_t));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    const json_t *items = json_object_get(entry->request, "headers");
    for (size_t i = 0; i < json_array_size(items) && !writer_overflowed(self->writer); i++) {
        const json_t *item = json_array_get(items, i);
        header_t header = {.name = har_text(item, "name"), .value = har_text(item, "value")};
        header.lower_name = writer_keep(self->writer, g_ascii_strdown(header.name, -1));
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, header.lower_name));
        if (place) {
            header_t *earlier = &g_array_index(headers, header_t, place - 1);
            earlier->value = writer_format(self->writer, "%s, %s", earlier->value, header.value);
        } else if (!is_dropped(header.lower_name)) {
            g_array_append_val(headers, header);
            g_hash_table_insert(places, (char *)header.lower_name, GUINT_TO_POINTER(headers->len));
        }
    }
    return headers;
}

/* The headers in which frameworks want a cookie's value back. */
static const char *copied_cookie(const char *lower_name)
{
    static const char *const copies[][2] = {
        {"x-csrftoken", "from_cookie(u, \"csrftoken\")"},
        {"x-xsrf-token", "throng.url_decode(from_cookie(u, \"XSRF-TOKEN\"))"},
        {"x-xsrftoken", "from_cookie(u, \"_xsrf\")"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++)
        if (g_str_equal(lower_name, copies[i][0]))
            return copies[i][1];
    return NULL;
}

static const char *header_value(har_t *self, const header_t *header)
{
    lua_writer_t *writer = self->writer;
    const char *value = header->value;
    size_t scheme = strspn(value, G_CSET_a_2_z G_CSET_A_2_Z);
    if (self->lacks_cookies && self->has_replies && copied_cookie(header->lower_name)) {
        const char *supplied = supplies_take_token(self->supplies, value);
        return supplied ? supplied : copied_cookie(header->lower_name);
    }
    if (strcmp(header->lower_name, "authorization") != 0 || value[scheme] != ' ')
        return har_value(self, header->name, value);
    const char *name = writer_format(writer, "%.*s token", (int)scheme, value);
    return writer_format(writer, "%s .. %s",
                         writer_string(writer, writer_format(writer, "%.*s ", (int)scheme, value)),
                         secrets_look_up(self->secrets, name, value + scheme + 1));
}

static void count_headers(har_t *self, const har_entry_t *entry, GHashTable *counts)
{
    g_autoptr(GArray) headers = headers_of(self, entry);
    for (guint i = 0; i < headers->len; i++) {
        const header_t *header = &g_array_index(headers, header_t, i);
        char *line = g_strconcat(header->lower_name, ":", header->value, NULL);
        g_hash_table_insert(
            counts, line,
            GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(counts, line)) + 1));
    }
}

const char *har_set_usual_headers(har_t *self, const GPtrArray *entries)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < entries->len; i++)
        count_headers(self, entries->pdata[i], counts);
    GPtrArray *statements = writer_list(self->writer);
    g_autoptr(GArray) headers = headers_of(self, entries->pdata[0]);
    for (guint i = 0; entries->len > 1 && i < headers->len; i++) {
        const header_t *header = &g_array_index(headers, header_t, i);
        g_autofree char *line = g_strconcat(header->lower_name, ":", header->value, NULL);
        if (GPOINTER_TO_UINT(g_hash_table_lookup(counts, line)) < entries->len ||
            strcmp(header->lower_name, "content-type") == 0)
            continue;
        g_hash_table_add(self->usual_headers, (char *)header->lower_name);
        writer_add(self->writer, statements, "%s = %s\n",
                   writer_field(self->writer, "u.headers", header->name),
                   header_value(self, header));
    }
    return writer_join(self->writer, statements, "");
}

/* The message's cookies as "name=value", from its headers or else from its list. */
static GPtrArray *cookies_of(har_t *self, const json_t *message, bool is_reply)
{
    GPtrArray *cookies = writer_list(self->writer);
    const json_t *items = json_object_get(message, "headers");
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (g_ascii_strcasecmp(har_text(item, "name"), is_reply ? "Set-Cookie" : "Cookie") != 0)
            continue;
        g_auto(GStrv) pairs = g_strsplit(har_text(item, "value"), is_reply ? "\n" : ";", -1);
        for (char **pair = pairs; *pair; pair++)
            if (strchr(g_strstrip(g_strdelimit(*pair, ";", '\0')), '='))
                writer_add(self->writer, cookies, "%s", *pair);
    }
    items = cookies->len ? NULL : json_object_get(message, "cookies");
    for (size_t i = 0; i < json_array_size(items); i++)
        writer_add(self->writer, cookies, "%s=%s", har_text(json_array_get(items, i), "name"),
                   har_text(json_array_get(items, i), "value"));
    return cookies;
}

static const char *cookie_name(har_t *self, const char *cookie)
{
    return writer_keep(self->writer, g_strndup(cookie, strcspn(cookie, "=")));
}

static void add_cookies(har_t *self, const har_entry_t *entry, GPtrArray *headers)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *cookies = cookies_of(self, entry->request, false), *parts = writer_list(writer);
    for (guint i = 0; i < cookies->len; i++) {
        const char *name = cookie_name(self, cookies->pdata[i]);
        const char *value = (char *)cookies->pdata[i] + strlen(name) + 1;
        if (g_hash_table_contains(self->jar, name))
            continue;
        writer_add_text(writer, parts,
                        writer_format(writer, "%s%s=", parts->len ? "; " : "", name));
        if (*value)
            writer_push(parts, secrets_look_up(self->secrets,
                                               writer_format(writer, "cookie %s", name), value));
    }
    if (parts->len)
        writer_add(writer, headers, "Cookie = %s", writer_concat(writer, parts));
}

void har_fill_jar(har_t *self, const har_entry_t *entry)
{
    GPtrArray *cookies = cookies_of(self, entry->response, true);
    for (guint i = 0; i < cookies->len; i++) {
        const char *name = cookie_name(self, cookies->pdata[i]);
        const char *value = (char *)cookies->pdata[i] + strlen(name) + 1;
        g_hash_table_add(self->jar, (char *)name);
        supplies_add_cookie(self->supplies, name, value);
        if (words_are_credential(name, value))
            secrets_learn(self->secrets, name, value);
    }
}

static void add_headers(har_t *self, const har_entry_t *entry, bool keeps_type, GPtrArray *options)
{
    GPtrArray *entries = writer_list(self->writer);
    g_autoptr(GArray) headers = headers_of(self, entry);
    for (guint i = 0; i < headers->len; i++) {
        const header_t *header = &g_array_index(headers, header_t, i);
        if (!g_hash_table_contains(self->usual_headers, header->lower_name) &&
            (keeps_type || strcmp(header->lower_name, "content-type") != 0))
            writer_push(entries,
                        writer_entry(self->writer, header->name, header_value(self, header)));
    }
    const char *type = har_text(json_object_get(entry->request, "postData"), "mimeType");
    if (keeps_type && *type && !*har_header(entry->request, "Content-Type"))
        writer_push(entries,
                    writer_entry(self->writer, "Content-Type", writer_string(self->writer, type)));
    add_cookies(self, entry, entries);
    if (entries->len)
        writer_add(self->writer, options, "headers = %s", writer_table(self->writer, entries));
}

static void add_login(har_t *self, const har_entry_t *entry, GPtrArray *options)
{
    if (!entry->login || *har_header(entry->request, "Authorization"))
        return;
    g_autofree char *plain = g_uri_unescape_string(entry->login, NULL);
    g_auto(GStrv) words = g_strsplit(plain ? plain : entry->login, ":", 2);
    if (!words[0])
        return;
    /* A name with no password is a token. */
    bool has_password = words[1] && *words[1];
    const char *user = has_password ? secrets_text(self->secrets, words[0])
                                    : secrets_look_up(self->secrets, "token", words[0]);
    writer_add(self->writer, options, "auth = { user = %s, password = %s }", user,
               has_password ? secrets_look_up(self->secrets, "password", words[1]) : "\"\"");
}

static void note_origin(har_t *self, const har_entry_t *entry)
{
    lua_writer_t *writer = self->writer;
    guint note_count = self->builder->notes->len;
    if (strcmp(entry->origin, self->main_origin) != 0)
        builder_note(self->builder,
                     writer_format(writer, "-H does not redirect the requests to %s%s",
                                   entry->origin,
                                   self->builder->options->third_party
                                       ? ""
                                       : "; a run has to accept it with -e ALLOW_HOSTS"));
    if (self->builder->notes->len > note_count)
        writer_push(self->other_origins, writer_string(writer, entry->origin));
}

static const char *convert_target(har_t *self, const har_entry_t *entry, GPtrArray *options)
{
    bool is_main = strcmp(entry->origin, self->main_origin) == 0;
    const char *row = NULL;
    const char *target = har_url(
        self, writer_format(self->writer, "%s%s", is_main ? "" : entry->origin, entry->target),
        &row);
    if (row)
        writer_add(self->writer, options, "name = %s", row);
    return target;
}

const char *har_request(har_t *self, const har_entry_t *entry, GPtrArray *options)
{
    const char *target = convert_target(self, entry, options);
    add_headers(self, entry, har_add_body(self, entry, options), options);
    add_login(self, entry, options);
    for (const har_entry_t *hop = entry; hop; hop = hop->hop)
        note_origin(self, hop);
    entry = har_last_hop(entry);
    if (entry->status / 100 == 3 && entry->status != 304)
        writer_push(options, "redirects = 0");
    if (entry->status >= 400)
        writer_add(self->writer, options, "expect = %d", entry->status);
    return target;
}
