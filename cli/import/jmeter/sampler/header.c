#include "cli/import/jmeter/sampler/header.h"

#include "cli/import/jmeter/expression/expression.h"

static const char *name_of(jmx_t *self, const element_t *header)
{
    return writer_keep(self->writer, g_strstrip(g_strdup(jmx_fixed(self, header, "Header.name"))));
}

/* The header items in scope, where an inner one replaces an outer one of the same name. */
static GPtrArray *headers_in_scope(jmx_t *self)
{
    GPtrArray *headers = writer_list(self->writer);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < self->scope->len; i++) {
        const GPtrArray *items = element_list(self->scope->pdata[i], "HeaderManager.headers");
        for (guint j = 0; j < items->len; j++) {
            g_autofree char *name = g_ascii_strdown(name_of(self, items->pdata[j]), -1);
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));
            if (place) {
                headers->pdata[place - 1] = items->pdata[j];
            } else if (*name && strcmp(name, "content-length") != 0) {
                g_ptr_array_add(headers, items->pdata[j]);
                g_hash_table_insert(places, g_steal_pointer(&name), GUINT_TO_POINTER(headers->len));
            }
        }
    }
    return headers;
}

static bool is_named(jmx_t *self, const element_t *header, const char *name)
{
    return g_ascii_strcasecmp(name_of(self, header), name) == 0;
}

void jmx_set_usual_headers(jmx_t *self)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *headers = headers_in_scope(self);
    for (guint i = 0; i < headers->len; i++) {
        const element_t *header = headers->pdata[i];
        jmx_value_t value = jmx_value(self, header, element_text(header, "Header.value"));
        if (value.when == VALUE_AT_USE)
            continue;
        g_hash_table_add(self->group->usual_headers, (void *)header);
        writer_add(writer, self->group->on_start, "%s = %s\n",
                   writer_field(writer, "u.headers", name_of(self, header)), value.lua);
    }
}

static const element_t *innermost(jmx_t *self, const char *type)
{
    for (guint i = self->scope->len; i-- > 0;)
        if (element_is(self->scope->pdata[i], type))
            return self->scope->pdata[i];
    return NULL;
}

static bool is_cookie_for(jmx_t *self, const element_t *cookie, const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_ENCODED, NULL);
    const char *domain = jmx_fixed(self, cookie, "Cookie.domain");
    if (!uri || !g_uri_get_host(uri))
        return !*domain || self->builder->options->host;
    const char *host = writer_format(self->writer, ".%s", g_uri_get_host(uri));
    return g_str_has_suffix(host, writer_format(self->writer, ".%s", domain + (*domain == '.'))) &&
           g_str_has_prefix(g_uri_get_path(uri), jmx_fixed(self, cookie, "Cookie.path")) &&
           (!element_flag(cookie, "Cookie.secure", false) || g_str_has_prefix(url, "https:"));
}

static void add_cookies(jmx_t *self, const element_t *manager, const char *url, GPtrArray *entries)
{
    const GPtrArray *cookies = element_list(manager, "CookieManager.cookies");
    GPtrArray *pairs = writer_list(self->writer);
    for (guint i = 0; i < cookies->len; i++)
        if (is_cookie_for(self, cookies->pdata[i], url))
            writer_add(self->writer, pairs, "%s=%s", element_text(cookies->pdata[i], "name"),
                       element_text(cookies->pdata[i], "Cookie.value"));
    if (pairs->len)
        writer_add(self->writer, entries, "Cookie = %s",
                   jmx_value(self, manager, writer_join(self->writer, pairs, "; ")).lua);
}

static bool is_login_for(jmx_t *self, const element_t *login, const char *url)
{
    g_autoptr(GString) base = g_string_new(jmx_fixed(self, login, "Authorization.url"));
    g_string_append_c(base, '/');
    g_string_replace(base, g_str_has_prefix(base->str, "https:") ? ":443/" : ":80/", "/", 1);
    return g_ascii_strncasecmp(url, base->str, base->len - 1) == 0;
}

static void add_login(jmx_t *self, const element_t *login, GPtrArray *options)
{
    GPtrArray *keys = writer_list(self->writer);
    const char *mechanism = element_text(login, "Authorization.mechanism");
    if (strcmp(mechanism, "KERBEROS") == 0) {
        jmx_gap(self, login, "Kerberos is not supported");
        return;
    }
    const char *user = element_text(login, "Authorization.username");
    const char *domain = element_text(login, "Authorization.domain");
    if (strcmp(mechanism, "DIGEST") == 0)
        writer_push(keys, "type = \"digest\"");
    else if (*domain)
        jmx_gap(self, login, "Basic is sent; if the domain means NTLM, add type = \"ntlm\"");
    writer_add(self->writer, keys, "user = %s", jmx_as_string(self, jmx_value(self, login, user)));
    writer_add(self->writer, keys, "password = %s",
               jmx_string(self, login, "Authorization.password"));
    writer_add(self->writer, options, "auth = %s", writer_table(self->writer, keys));
}

static void add_auth(jmx_t *self, const char *url, GPtrArray *options)
{
    const element_t *manager = innermost(self, "AuthManager");
    const GPtrArray *logins = manager ? element_list(manager, "AuthManager.auth_list") : NULL;
    for (guint i = 0; logins && i < logins->len; i++) {
        if (is_login_for(self, logins->pdata[i], url)) {
            add_login(self, logins->pdata[i], options);
            return;
        }
    }
}

void jmx_add_headers(jmx_t *self, const element_t *sampler, const char *url,
                     const char *content_type, GPtrArray *options)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *headers = headers_in_scope(self), *entries = writer_list(writer);
    bool closes = !element_flag(sampler, "HTTPSampler.use_keepalive", false);
    for (guint i = 0; i < headers->len; i++) {
        const element_t *header = headers->pdata[i];
        closes = closes && !is_named(self, header, "Connection");
        content_type = is_named(self, header, "Content-Type") ? NULL : content_type;
        if (!g_hash_table_contains(self->group->usual_headers, header))
            writer_push(entries, writer_entry(writer, name_of(self, header),
                                              jmx_string(self, header, "Header.value")));
    }
    if (content_type)
        writer_push(entries, writer_entry(writer, "Content-Type", content_type));
    if (closes)
        writer_push(entries, "Connection = \"close\"");
    const element_t *cookies = innermost(self, "CookieManager");
    if (cookies)
        add_cookies(self, cookies, url, entries);
    if (entries->len)
        writer_add(writer, options, "headers = %s", writer_table(writer, entries));
    if (!cookies || strcmp(element_text(cookies, "CookieManager.policy"), "ignoreCookies") == 0)
        writer_push(options, "cookies = false");
    add_auth(self, url, options);
}
