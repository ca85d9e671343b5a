#include "worker/http/cookies.h"

#include <libpsl.h>

#include "worker/http/date.h"
#include "worker/http/headers.h"

#define MAX_ATTRIBUTE_BYTES 1024
#define MAX_AGE (INT64_C(400) * 24 * 60 * 60)
#define NO_EXPIRY INT64_MAX

typedef struct {
    view_t name, value, domain, path;
    int64_t expires_at;
    uint64_t serial; /* when it was last set */
    bool host_only, secure, has_max_age;
    char text[]; /* what the views show, once it is in a jar */
} cookie_t;

struct http_jar {
    GSList *cookies; /* in the order of sending: longer paths first, then older cookies */
    uint64_t serial;
};

static view_t without_query(view_t path)
{
    return http_text_cut(&path, '?');
}

static view_t default_path(view_t path)
{
    path = without_query(path);
    const char *slash = memrchr(path.data, '/', path.length);
    return slash && slash > path.data ? (view_t){path.data, (size_t)(slash - path.data)}
                                      : HTTP_LITERAL("/");
}

static bool has_controls(view_t text)
{
    for (size_t i = 0; i < text.length; i++)
        if (g_ascii_iscntrl(text.data[i]) && text.data[i] != '\t')
            return true;
    return false;
}

static void set_max_age(cookie_t *self, view_t value, time_t now)
{
    g_autofree char *text = g_strndup(value.data, value.length);
    char *end = NULL;
    int64_t age = g_ascii_strtoll(text, &end, 10);
    if (end == text || *end)
        return;
    self->expires_at = now + CLAMP(age, 0, MAX_AGE);
    self->has_max_age = true;
}

static void set_expires(cookie_t *self, view_t value)
{
    if (!self->has_max_age)
        http_date_parse(value, &self->expires_at);
}

static void set_attribute(cookie_t *self, view_t attribute, time_t now)
{
    view_t name = http_text_trim(http_text_cut(&attribute, '='));
    view_t value = http_text_trim(attribute);
    if (http_text_is(name, "secure"))
        self->secure = true;
    else if (value.length == 0 || value.length > MAX_ATTRIBUTE_BYTES)
        return;
    else if (http_text_is(name, "max-age"))
        set_max_age(self, value, now);
    else if (http_text_is(name, "expires"))
        set_expires(self, value);
    else if (http_text_is(name, "path"))
        self->path = value.data[0] == '/' ? value : (view_t){0};
    else if (http_text_is(name, "domain"))
        self->domain = value.data[0] == '.' ? (view_t){value.data + 1, value.length - 1} : value;
}

static bool parse(cookie_t *self, view_t text, time_t now)
{
    if (has_controls(text))
        return false;
    view_t pair = http_text_cut(&text, ';');
    if (!memchr(pair.data, '=', pair.length))
        return false;
    self->name = http_text_trim(http_text_cut(&pair, '='));
    self->value = http_text_trim(pair);
    while (text.length)
        set_attribute(self, http_text_cut(&text, ';'), now);
    return self->name.length > 0 && self->name.length + self->value.length <= HTTP_MAX_COOKIE_BYTES;
}

static bool domain_matches(const cookie_t *self, view_t host)
{
    if (host.length <= self->domain.length || self->host_only)
        return view_equal(host, self->domain);
    const char *tail = host.data + host.length - self->domain.length;
    return tail[-1] == '.' && memcmp(tail, self->domain.data, self->domain.length) == 0;
}

static bool path_matches(const cookie_t *self, view_t path)
{
    size_t length = self->path.length;
    return path.length >= length && memcmp(path.data, self->path.data, length) == 0 &&
           (path.length == length || path.data[length - 1] == '/' || path.data[length] == '/');
}

/* Gives the cookie its domain, or says that this host may not set it. */
static bool settle_domain(cookie_t *self, const char *host)
{
    view_t whole = view_of(host);
    size_t length = self->domain.length;
    if (length == 0 || http_text_is(self->domain, host)) {
        self->host_only = length == 0 || g_hostname_is_ip_address(host) ||
                          psl_is_public_suffix(psl_builtin(), host);
        self->domain = whole;
        return true;
    }
    if (length >= whole.length || g_hostname_is_ip_address(host))
        return false;
    const char *tail = host + whole.length - length;
    if (tail[-1] != '.' || !http_text_is(self->domain, tail))
        return false;
    self->domain = view_of(tail);
    return psl_is_cookie_domain_acceptable(psl_builtin(), host, tail);
}

static cookie_t *cookie_copy(const cookie_t *from)
{
    cookie_t *self = g_malloc(sizeof *self + from->name.length + from->value.length +
                              from->domain.length + from->path.length);
    *self = *from;
    view_t *parts[] = {&self->name, &self->value, &self->domain, &self->path};
    char *next = self->text;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        parts[i]->data = memcpy(next, parts[i]->data, parts[i]->length);
        next += parts[i]->length;
    }
    return self;
}

static int compare_identity(const void *left, const void *right)
{
    const cookie_t *a = left;
    const cookie_t *b = right;
    return !(view_equal(a->name, b->name) && view_equal(a->domain, b->domain) &&
             view_equal(a->path, b->path));
}

static int compare_order(const void *added, const void *present)
{
    return ((const cookie_t *)added)->path.length > ((const cookie_t *)present)->path.length ? -1
                                                                                             : 1;
}

static void discard(http_jar_t *self, GSList *link)
{
    g_free(link->data);
    self->cookies = g_slist_delete_link(self->cookies, link);
}

static void evict(http_jar_t *self, time_t now)
{
    GSList *oldest = self->cookies;
    for (GSList *link = self->cookies; link; link = link->next) {
        const cookie_t *cookie = link->data;
        if (cookie->expires_at <= now) {
            oldest = link;
            break;
        }
        if (cookie->serial < ((const cookie_t *)oldest->data)->serial)
            oldest = link;
    }
    discard(self, oldest);
}

static void put(http_jar_t *self, cookie_t *cookie, time_t now)
{
    cookie->serial = self->serial++;
    GSList *same = g_slist_find_custom(self->cookies, cookie, compare_identity);
    if (cookie->expires_at <= now) {
        if (same)
            discard(self, same);
    } else if (same) {
        g_free(same->data);
        same->data = cookie_copy(cookie);
    } else {
        self->cookies = g_slist_insert_sorted(self->cookies, cookie_copy(cookie), compare_order);
        if (g_slist_length(self->cookies) > HTTP_MAX_COOKIES)
            evict(self, now);
    }
}

bool http_jar_store(http_jar_t **self, const origin_t *origin, view_t path, view_t set_cookie,
                    time_t now)
{
    cookie_t cookie = {.expires_at = NO_EXPIRY};
    if (!parse(&cookie, set_cookie, now) || !settle_domain(&cookie, origin->host))
        return false;
    if (cookie.path.length == 0)
        cookie.path = default_path(path);
    if (!*self)
        *self = g_new0(http_jar_t, 1);
    put(*self, &cookie, now);
    if (!(*self)->cookies)
        http_jar_destroy(self);
    return true;
}

/* Browsers trust this machine's own addresses as they do TLS. */
static bool is_secure(const origin_t *origin)
{
    const char *host = origin->host;
    return origin->tls || g_str_equal(host, "localhost") || g_str_has_suffix(host, ".localhost") ||
           g_str_equal(host, "::1") ||
           (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}

static inline bool is_sent(const cookie_t *self, const origin_t *origin, view_t host, view_t path,
                           time_t now)
{
    return self->expires_at > now && (!self->secure || is_secure(origin)) &&
           domain_matches(self, host) && path_matches(self, path);
}

view_t http_jar_find(const http_jar_t *self, view_t name, const origin_t *origin, const char *path,
                     time_t now)
{
    const cookie_t *latest = NULL;
    for (const GSList *link = self ? self->cookies : NULL; link; link = link->next) {
        const cookie_t *cookie = link->data;
        if (!view_equal(cookie->name, name))
            continue;
        if (path &&
            is_sent(cookie, origin, view_of(origin->host), without_query(view_of(path)), now))
            return cookie->value;
        if (!path && cookie->expires_at > now && (!latest || cookie->serial > latest->serial) &&
            (!origin || domain_matches(cookie, view_of(origin->host))))
            latest = cookie;
    }
    return latest ? latest->value : (view_t){0};
}

bool http_is_same_site(const origin_t *a, const origin_t *b)
{
    const char *site = psl_registrable_domain(psl_builtin(), a->host);
    return g_str_equal(a->host, b->host) ||
           (site && !g_hostname_is_ip_address(a->host) &&
            g_strcmp0(site, psl_registrable_domain(psl_builtin(), b->host)) == 0);
}

static bool has_name(view_t pairs, view_t name)
{
    while (pairs.length) {
        view_t pair = http_text_cut(&pairs, ';');
        if (view_equal(http_text_trim(http_text_cut(&pair, '=')), name))
            return true;
    }
    return false;
}

void http_jar_append(const http_jar_t *self, const origin_t *origin, view_t path, time_t now,
                     GString *out, size_t start)
{
    size_t given = out->len - start;
    view_t host = view_of(origin->host);
    path = without_query(path);
    for (const GSList *link = self ? self->cookies : NULL; link; link = link->next) {
        const cookie_t *cookie = link->data;
        if (!is_sent(cookie, origin, host, path, now) ||
            has_name((view_t){out->str + start, given}, cookie->name))
            continue;
        if (out->len > start)
            g_string_append(out, "; ");
        http_text_append(out, cookie->name);
        g_string_append_c(out, '=');
        http_text_append(out, cookie->value);
    }
}

void http_jar_destroy(http_jar_t **self)
{
    if (*self)
        g_slist_free_full((*self)->cookies, g_free);
    g_clear_pointer(self, g_free);
}
