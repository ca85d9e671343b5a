#include "cli/import/jmeter/sampler/session.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/sampler/header.h"

bool jmx_is_same_user(const element_t *group)
{
    return element_flag(group, "ThreadGroup.same_user_on_next_iteration", true);
}

/* A user has one of each `thing`. Returns whether this is the first choice of it in the group. */
static bool choose_once(jmx_t *self, const element_t *element, const char *thing,
                        const char *choice)
{
    const char *first = g_hash_table_lookup(self->group->shared, thing);
    if (!first)
        g_hash_table_insert(self->group->shared, (char *)thing, (char *)choice);
    else if (strcmp(first, choice) != 0)
        jmx_gap(self, element, "a user has one %s for all its requests", thing);
    return !first;
}

static bool is_cleared(const jmx_t *self, const element_t *manager, const char *follows_group,
                       const char *clears)
{
    return element_flag(manager, follows_group, false) ? !jmx_is_same_user(self->group->element)
                                                       : element_flag(manager, clears, false);
}

static const char *set_cookie(jmx_t *self, const element_t *cookie)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *options = writer_list(writer);
    const char *domain = jmx_fixed(self, cookie, "Cookie.domain");
    const char *path = jmx_fixed(self, cookie, "Cookie.path");
    /* One for the main host follows it wherever -H moves it. */
    if (!jmx_covers_main_host(self, domain))
        writer_add(writer, options, "domain = %s", writer_string(writer, domain));
    if (*path && strcmp(path, "/") != 0)
        writer_add(writer, options, "path = %s", writer_string(writer, path));
    if (element_flag(cookie, "Cookie.secure", false))
        writer_push(options, "secure = true");
    return writer_format(writer, "u:set_cookie(%s, %s%s%s)\n", jmx_string(self, cookie, "name"),
                         jmx_string(self, cookie, "Cookie.value"), options->len ? ", " : "",
                         options->len ? writer_table(writer, options) : "");
}

/* Throng drops cookies along with connections; JMeter asks the Cookie Manager. */
static void prepare_jar(jmx_t *self, const element_t *manager)
{
    jmx_group_t *group = self->group;
    bool same_user = jmx_is_same_user(group->element);
    bool clears = is_cleared(self, manager, "CookieManager.controlledByThreadGroup",
                             "CookieManager.clearEachIteration");
    if (clears && same_user)
        writer_push(group->on_iteration, "u:clear_cookies()\n");
    else if (!clears && !same_user && group->repeats)
        jmx_gap(self, manager, "cookies cannot outlast an iteration when each is a new user");
    const GPtrArray *cookies = element_list(manager, "CookieManager.cookies");
    for (guint i = 0; i < cookies->len; i++) {
        const element_t *cookie = cookies->pdata[i];
        if (!*element_text(cookie, "Cookie.domain"))
            jmx_note(self, cookie,
                     "JMeter does not send a cookie without a domain, so none is set");
        else if (jmx_property(self, cookie, "Cookie.value").when == VALUE_AT_USE)
            jmx_gap(self, cookie,
                    "a cookie's value changes during the run; call u:set_cookie then");
        else
            writer_push(clears || !same_user ? group->on_iteration : group->on_start,
                        set_cookie(self, cookie));
    }
}

void jmx_add_cookies(jmx_t *self, const element_t *sampler, GPtrArray *options)
{
    const element_t *manager = jmx_manager(self, "CookieManager");
    if (!manager || strcmp(element_text(manager, "CookieManager.policy"), "ignoreCookies") == 0) {
        writer_push(options, "cookies = false");
        return;
    }
    if (choose_once(self, manager, "cookie jar", jmx_slot(self, manager, manager)))
        prepare_jar(self, manager);
    if (jmx_has_header(self, sampler, "cookie"))
        jmx_gap(self, manager,
                "a Cookie header is sent beside its cookies; JMeter sends only one of them");
}

static bool is_cache_cleared(const jmx_t *self, const element_t *manager)
{
    return is_cleared(self, manager, "CacheManager.controlledByThread", "clearEachIteration");
}

bool jmx_caches_resources(jmx_t *self)
{
    const element_t *manager = jmx_manager(self, "CacheManager");
    bool same_user = jmx_is_same_user(self->group->element);
    if (!manager)
        return false;
    if (!choose_once(self, manager, "cache of resources", jmx_slot(self, manager, manager)))
        return true;
    if (!element_flag(manager, "useExpires", false))
        jmx_gap(self, manager, "embedded resources that are still fresh are not asked for again");
    if (is_cache_cleared(self, manager))
        writer_push(self->group->on_iteration, "u:clear_cache()\n");
    else if (!same_user && self->group->repeats)
        jmx_gap(self, manager, "resources cannot stay cached when each iteration is a new user");
    return true;
}

const char *jmx_cached_get(jmx_t *self)
{
    const element_t *manager = jmx_manager(self, "CacheManager");
    if (!manager)
        return NULL;
    if (choose_once(self, manager, "cache", jmx_slot(self, manager, manager)) &&
        is_cache_cleared(self, manager))
        writer_push(self->group->on_iteration, "u.cache = nil\n");
    return element_flag(manager, "useExpires", false) ? "get_unless_fresh" : "get_if_changed";
}

static bool is_login_for(jmx_t *self, const element_t *login, const char *url)
{
    g_autoptr(GString) base = g_string_new(jmx_fixed(self, login, "Authorization.url"));
    if (base->len && !*url)
        jmx_gap(self, login, "whether a login applies is known only during the run");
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
    if (strcmp(mechanism, "DIGEST") == 0)
        writer_push(keys, "type = \"digest\"");
    else if (*element_text(login, "Authorization.domain"))
        jmx_gap(self, login, "Basic is sent; if the domain means NTLM, add type = \"ntlm\"");
    writer_add(self->writer, keys, "user = %s", jmx_string(self, login, "Authorization.username"));
    writer_add(self->writer, keys, "password = %s",
               jmx_string(self, login, "Authorization.password"));
    writer_add(self->writer, options, "auth = %s", writer_table(self->writer, keys));
}

static void add_auth(jmx_t *self, const char *url, GPtrArray *options)
{
    const element_t *manager = jmx_manager(self, "AuthManager");
    const GPtrArray *logins = manager ? element_list(manager, "AuthManager.auth_list") : NULL;
    for (guint i = 0; logins && i < logins->len; i++) {
        if (is_login_for(self, logins->pdata[i], url)) {
            add_login(self, logins->pdata[i], options);
            return;
        }
    }
}

/* Lua for the URL of the sampler's proxy, or "". */
static const char *proxy_of(jmx_t *self, const element_t *sampler)
{
    jmx_value_t host = jmx_inherited(self, sampler, "HTTPSampler.proxyHost");
    jmx_value_t port = jmx_inherited(self, sampler, "HTTPSampler.proxyPort");
    const element_t *source = jmx_source(self, sampler, "HTTPSampler.proxyHost");
    if (jmx_is_empty(port))
        return "";
    if (host.usual && !*host.usual)
        return jmx_fixed(self, source, "HTTPSampler.proxyHost");
    jmx_value_t scheme = jmx_inherited(self, sampler, "HTTPSampler.proxyScheme");
    jmx_value_t parts[] = {jmx_is_empty(scheme) ? jmx_literal(self, "http") : scheme,
                           jmx_literal(self, "://"), host, jmx_literal(self, ":"), port};
    jmx_value_t url = jmx_join(self, parts, G_N_ELEMENTS(parts));
    if (url.usual && jmx_is_empty(jmx_inherited(self, sampler, "HTTPSampler.proxyUser")))
        return jmx_other_host(self, url);
    jmx_gap(self, source, "its proxy must be set as the class's http.proxy");
    return "";
}

void jmx_add_session(jmx_t *self, const element_t *sampler, const jmx_target_t *target,
                     GPtrArray *options)
{
    jmx_add_cookies(self, sampler, options);
    add_auth(self, target->url, options);
    choose_once(self, sampler, "proxy", proxy_of(self, sampler));
    if (!jmx_is_empty(jmx_inherited(self, sampler, "HTTPSampler.ipSource")))
        jmx_gap(self, jmx_source(self, sampler, "HTTPSampler.ipSource"),
                "its source address must be set as http.source_addresses");
}

void jmx_add_connection_options(jmx_t *self, GPtrArray *class_keys)
{
    const char *proxy = g_hash_table_lookup(self->group->shared, "proxy");
    if (proxy && *proxy)
        writer_add(self->writer, class_keys, "http = { proxy = %s }", proxy);
}
