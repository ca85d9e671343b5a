#include "worker/net/url.h"

#include <curl/curl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

enum { HTTP_PORT = 80, HTTPS_PORT = 443, PROXY_PORT = 1080 };

origin_t *origin_ref(origin_t *self)
{
    return g_rc_box_acquire(self);
}

static void origin_clear(void *origin)
{
    origin_t *self = origin;
    g_free((char *)self->text.data);
    g_free((char *)self->authority.data);
    g_free(self->host);
    g_free(self->lookup);
}

void origin_unref(origin_t **self)
{
    if (*self)
        g_rc_box_release_full(g_steal_pointer(self), origin_clear);
}

static char *get_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *value = NULL;
    curl_url_get(url, part, &value, flags);
    char *copy = g_strdup(value);
    curl_free(value);
    return copy;
}

static origin_t *origin_new(CURLU *url, uint16_t plain_port, GError **error)
{
    g_autofree char *scheme = get_part(url, CURLUPART_SCHEME, 0);
    g_autofree char *port = get_part(url, CURLUPART_PORT, 0);
    g_autofree char *name = get_part(url, CURLUPART_HOST, 0);
    g_autofree char *host =
        name && g_utf8_validate(name, -1, NULL) ? g_hostname_to_ascii(name) : NULL;
    g_autofree char *zone = get_part(url, CURLUPART_ZONEID, 0);
    if (!host || !*host || host[strspn(host, G_CSET_a_2_z G_CSET_DIGITS "-._~[:]")] ||
        (zone && zone[strspn(zone, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._~")])) {
        error_set(error, "bad URL: the host name is not valid");
        return NULL;
    }
    origin_t *self = g_rc_box_new0(origin_t);
    self->tls = g_str_equal(scheme, "https");
    uint16_t usual_port = self->tls ? HTTPS_PORT : plain_port;
    self->port = port ? (uint16_t)g_ascii_strtoull(port, NULL, 10) : usual_port;
    self->host = host[0] == '[' ? g_strndup(host + 1, strlen(host) - 2) : g_strdup(host);
    self->lookup = g_strconcat(self->host, zone ? "%" : NULL, zone, NULL);
    char suffix[sizeof ":65535"] = "";
    if (self->port != usual_port)
        g_snprintf(suffix, sizeof suffix, ":%u", self->port);
    self->authority = view_of(g_strconcat(host, suffix, NULL));
    self->text =
        view_of(zone ? g_strdup_printf("%s://[%s%%25%s]%s", scheme, self->host, zone, suffix)
                     : g_strdup_printf("%s://%s", scheme, self->authority.data));
    return self;
}

static bool set_url(CURLU *url, view_t text, unsigned flags, GError **error)
{
    g_autoptr(GString) encoded = g_string_new(NULL);
    url_append_encoded(encoded, text);
    if (encoded->len == 0 && text.length > 0) /* only a fragment: the same URL */
        return true;
    CURLUcode code = curl_url_set(url, CURLUPART_URL, encoded->str, flags);
    return code == CURLUE_OK || error_set(error, "bad URL: %s", curl_url_strerror(code));
}

origin_t *origin_of_proxy(const char *proxy, GError **error)
{
    g_autoptr(CURLU) url = curl_url();
    if (!set_url(url, view_of(proxy), CURLU_NON_SUPPORT_SCHEME | CURLU_GUESS_SCHEME, error))
        return NULL;
    return origin_new(url, PROXY_PORT, error);
}

bool url_is_whole(view_t text)
{
    size_t at = 0;
    while (at < text.length && g_ascii_isalnum(text.data[at]))
        at++;
    return at > 0 && text.length - at >= 3 && memcmp(text.data + at, "://", 3) == 0;
}

static bool is_plain(char c)
{
    return c > ' ' && c <= '~' && c != '#';
}

void url_append_encoded(GString *out, view_t text)
{
    for (size_t at = 0; at < text.length; at++) {
        size_t start = at;
        while (at < text.length && is_plain(text.data[at]))
            at++;
        g_string_append_len(out, text.data + start, (gssize)(at - start));
        if (at == text.length || text.data[at] == '#')
            return;
        g_string_append_printf(out, "%%%02X", (unsigned char)text.data[at]);
    }
}

static bool split(url_t *self, CURLU *url, GError **error)
{
    g_autofree char *scheme = get_part(url, CURLUPART_SCHEME, 0);
    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return error_set(error, "bad URL: it must start with http:// or https://");
    *self = (url_t){.origin = origin_new(url, HTTP_PORT, error)};
    if (!self->origin)
        return false;
    g_autofree char *path = get_part(url, CURLUPART_PATH, 0);
    g_autofree char *query = get_part(url, CURLUPART_QUERY, 0);
    self->path = g_strconcat(path, query ? "?" : NULL, query, NULL);
    self->user = get_part(url, CURLUPART_USER, CURLU_URLDECODE);
    self->password = get_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE);
    return true;
}

bool url_parse(url_t *self, view_t text, GError **error)
{
    if (!url_is_whole(text))
        return error_set(error, "bad URL: it must start with http:// or https://");
    g_autoptr(CURLU) url = curl_url();
    return set_url(url, text, CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS, error) &&
           split(self, url, error);
}

bool url_join(url_t *self, const origin_t *origin, const char *path, view_t reference,
              GError **error)
{
    g_autofree char *base = g_strconcat(origin->text.data, path, NULL);
    g_autoptr(CURLU) url = curl_url();
    return set_url(url, view_of(base), 0, error) &&
           set_url(url, reference, CURLU_NON_SUPPORT_SCHEME, error) && split(self, url, error);
}

bool url_follow(url_t *self, view_t reference)
{
    url_t next = {0};
    if (reference.length > 0 && !url_join(&next, self->origin, self->path, reference, NULL))
        return false;
    if (next.origin) {
        url_clear(self);
        *self = next;
    }
    return true;
}

static bool set_parts(url_t *url, origin_t *origin, view_t path)
{
    GString *encoded = g_string_sized_new(path.length);
    url_append_encoded(encoded, path);
    *url = (url_t){origin_ref(origin), g_string_free(encoded, FALSE), NULL, NULL};
    return true;
}

/* The length of the scheme and host, if a path follows them and they hold no credentials; or 0. */
static size_t origin_length(view_t text)
{
    if (!url_is_whole(text))
        return 0;
    size_t at = (size_t)((const char *)memchr(text.data, ':', text.length) - text.data) + 3;
    while (at < text.length && !strchr("/?#@", text.data[at]))
        at++;
    return at < text.length && text.data[at] == '/' ? at : 0;
}

bool url_cache_parse(url_cache_t *self, url_t *url, view_t text, GError **error)
{
    view_t start = {text.data, origin_length(text)};
    if (start.length == 0)
        return url_parse(url, text, error);
    view_t path = {text.data + start.length, text.length - start.length};
    for (size_t i = 0; i < G_N_ELEMENTS(self->entries) && self->entries[i].text; i++)
        if (view_equal(start, view_of(self->entries[i].text)))
            return set_parts(url, self->entries[i].origin, path);

    g_auto(url_t) parsed = {0};
    if (!url_parse(&parsed, start, error))
        return false;
    unsigned slot = self->next++ % G_N_ELEMENTS(self->entries);
    g_free(self->entries[slot].text);
    origin_unref(&self->entries[slot].origin);
    self->entries[slot].text = g_strndup(start.data, start.length);
    self->entries[slot].origin = origin_ref(parsed.origin);
    return set_parts(url, parsed.origin, path);
}

bool url_cache_join(url_cache_t *self, url_t *url, origin_t *origin, const char *path,
                    view_t reference, GError **error)
{
    bool may_have_dots = memmem(reference.data, reference.length, "/.", 2);
    if (!may_have_dots && url_is_whole(reference))
        return url_cache_parse(self, url, reference, error);
    if (!may_have_dots && reference.length > 1 && reference.data[0] == '/' &&
        reference.data[1] != '/')
        return set_parts(url, origin, reference);
    return url_join(url, origin, path, reference, error);
}

void url_cache_clear(url_cache_t *self)
{
    for (size_t i = 0; i < G_N_ELEMENTS(self->entries); i++) {
        g_free(self->entries[i].text);
        origin_unref(&self->entries[i].origin);
    }
}

void url_clear(url_t *self)
{
    origin_unref(&self->origin);
    g_free(self->path);
    g_free(self->user);
    g_free(self->password);
    *self = (url_t){0};
}
