/* The `http` table of a class. */
#include <arpa/inet.h>

#include "common/scenario/loader.h"

#define ID_PLACEHOLDER "{id}"

enum { MAX_POOL_SIZE = 1000000 };

static uint32_t read_pool_size(const fields_t *fields)
{
    if (!fields_push(fields, "connections"))
        return 0;
    bool pooled = lua_type(fields->lua, -1) == LUA_TNUMBER;
    if (!pooled && g_strcmp0(lua_tostring(fields->lua, -1), "per_user") != 0)
        fields_reject(fields, "connections", "\"per_user\" or the size of a pool");
    lua_pop(fields->lua, 1);
    return pooled ? (uint32_t)fields_integer(fields, "connections", 1, MAX_POOL_SIZE, 0) : 0;
}

static GBytes *read_pem(scenario_t *self, const fields_t *fields, const char *key, const char *path)
{
    static const char marker[] = "-----BEGIN ";
    g_autoptr(GError) error = NULL;
    GBytes *content = bundle_get(self->bundle, path, &error);
    if (!content) {
        fields_fail(fields, "%s: %s", key, error->message);
        return NULL;
    }
    size_t size;
    const char *data = g_bytes_get_data(content, &size);
    if (size == 0 || !memmem(data, size, marker, strlen(marker)))
        fields_fail(fields, "%s: %s is not a PEM file", key, path);
    return g_bytes_ref(content);
}

static bool is_pattern(char **paths)
{
    return paths && paths[0] && !paths[1] && strstr(paths[0], ID_PLACEHOLDER);
}

static char *fill_pattern(const char *pattern, size_t id)
{
    g_autofree char *number = g_strdup_printf("%zu", id);
    GString *path = g_string_new(pattern);
    g_string_replace(path, ID_PLACEHOLDER, number, 0);
    return g_string_free(path, FALSE);
}

/* The files numbered from 1 with no gap. At least 1, so that a missing first one is reported. */
static size_t count_numbered(scenario_t *self, const char *pattern)
{
    for (size_t id = 1;; id++) {
        g_autofree char *path = fill_pattern(pattern, id);
        if (!bundle_get(self->bundle, path, NULL))
            return MAX(id - 1, 1);
    }
}

/* A lone path serves every identity. */
static GBytes *read_nth_pem(scenario_t *self, const fields_t *fields, const char *key, char **paths,
                            size_t index)
{
    g_autofree char *path = fill_pattern(paths[paths[1] ? index : 0], index + 1);
    return read_pem(self, fields, key, path);
}

static void read_identities(scenario_t *self, const fields_t *fields, class_draft_t *class)
{
    g_auto(GStrv) certificates = fields_texts(fields, "client_cert");
    g_auto(GStrv) keys = fields_texts(fields, "client_key");
    if (keys && !certificates)
        fields_fail(fields, "client_key needs client_cert");
    if (!certificates || !fields_ok(fields))
        return;
    class->certificate_each = is_pattern(certificates);
    size_t count = class->certificate_each ? count_numbered(self, certificates[0])
                                           : g_strv_length(certificates);
    size_t key_count = keys ? g_strv_length(keys) : count;
    if (count == 0)
        fields_fail(fields, "client_cert is empty");
    if (key_count != 1 && key_count != count)
        fields_fail(fields, "client_cert has %zu files but client_key has %zu", count, key_count);

    plan_http_t *http = &class->plan.http;
    if (count > 1 && http->pool_size > 0)
        fields_fail(fields, "users with their own certificates cannot share a pool of connections");
    http->identities = g_new0(plan_identity_t, count);
    for (size_t i = 0; i < count && fields_ok(fields); i++) {
        plan_identity_t *identity = &http->identities[http->identity_count++];
        identity->certificate = read_nth_pem(self, fields, "client_cert", certificates, i);
        identity->key = read_nth_pem(self, fields, "client_key", keys ? keys : certificates, i);
    }
}

static bool is_address(const char *text)
{
    g_autofree char *without_zone = g_strndup(text, strcspn(text, "%"));
    struct in6_addr parsed;
    return inet_pton(AF_INET, text, &parsed) == 1 ||
           inet_pton(AF_INET6, without_zone, &parsed) == 1;
}

/* As a URL's host comes to be spelt; NULL if it is no name. */
static char *spell_host(const char *text)
{
    char *name = g_utf8_validate(text, -1, NULL) ? g_hostname_to_ascii(text) : NULL;
    if (name && (!*name || name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-._~")]))
        g_clear_pointer(&name, g_free);
    return name;
}

static char **pop_addresses(const fields_t *fields, const char *key, bool may_be_name)
{
    char **addresses = fields_pop_texts(fields, key);
    if (!*addresses)
        fields_fail(fields, "%s has no address", key);
    for (char **address = addresses; *address; address++) {
        if (is_address(*address))
            continue;
        bool is_numeric = !(*address)[strspn(*address, G_CSET_DIGITS ".")];
        char *name = may_be_name && !addresses[1] && !is_numeric ? spell_host(*address) : NULL;
        if (name) {
            g_free(*address);
            *address = name;
        } else {
            fields_fail(fields, "%s: \"%s\" is not an IP address%s", key, *address,
                        may_be_name ? ", nor a host name that stands alone" : "");
        }
    }
    return addresses;
}

static char *spell_host_and_port(const char *text)
{
    const char *port = strchrnul(text, ':');
    g_autofree char *given = g_strndup(text, (size_t)(port - text));
    g_autofree char *host = spell_host(given);
    if (!host || (*port && !g_ascii_string_to_unsigned(port + 1, 10, 1, UINT16_MAX, NULL, NULL)))
        return NULL;
    return g_strconcat(host, port, NULL);
}

static GHashTable *read_resolve(const fields_t *fields)
{
    static const char form[] =
        "{ [\"host\"] = \"address\" } or { [\"host:port\"] = { addresses } }";
    lua_State *lua = fields->lua;
    if (!fields_push(fields, "resolve"))
        return NULL;
    if (!lua_istable(lua, -1)) {
        fields_reject(fields, "resolve", form);
        lua_pop(lua, 1);
        return NULL;
    }
    GHashTable *hosts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        char *host =
            spell_host_and_port(lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "");
        if (!host)
            fields_fail(fields, "resolve must be %s", form);
        g_hash_table_insert(hosts, host ? host : g_strdup(""),
                            pop_addresses(fields, "resolve", true));
    }
    lua_pop(lua, 1);
    return hosts;
}

/* TLS 1.3 has suites of its own, so a list of only one kind also settles the version. */
static void read_tls(const fields_t *fields, plan_http_t *http)
{
    g_auto(GStrv) given = fields_texts(fields, "ciphers");
    http->ciphers = given ? g_strjoinv(":", given) : NULL;
    bool has_old = !given, has_new = !given;
    g_auto(GStrv) names = g_strsplit(given ? http->ciphers : "", ":", -1);
    for (char **name = names; *name; name++)
        *(g_str_has_prefix(*name, "TLS_") ? &has_new : &has_old) = true;
    if (!has_old && !has_new)
        fields_fail(fields, "ciphers is empty");
    http->tls_max = fields_choice(fields, "tls_max", plan_tls_version_names,
                                  has_new ? PLAN_TLS_1_3 : PLAN_TLS_1_2);
    http->tls_min = fields_choice(fields, "tls_min", plan_tls_version_names,
                                  MIN(http->tls_max, has_old ? PLAN_TLS_1_2 : PLAN_TLS_1_3));
    if (http->tls_min > http->tls_max)
        fields_fail(fields, "tls_min is above TLS %s, the most that tls_max or ciphers allow",
                    plan_tls_version_names[http->tls_max]);
}

void http_options_read(scenario_t *self, const fields_t *class_fields, class_draft_t *class)
{
    static const char *const keys[] = {
        "version",     "connections", "keep_alive", "proxy",   "ca_file",
        "client_cert", "client_key",  "insecure",   "resolve", "source_addresses",
        "tls_min",     "tls_max",     "ciphers",    NULL};
    static const char *const versions[] = {"1.1", "2", NULL};
    plan_http_t *http = &class->plan.http;
    http->keep_alive = true;
    http->tls_min = PLAN_TLS_1_2;
    http->tls_max = PLAN_TLS_1_3;
    if (!fields_push(class_fields, "http"))
        return;
    fields_t fields = fields_inside(class_fields, "http");
    fields_allow(&fields, keys, 0);
    http->version = fields_choice(&fields, "version", versions, HTTP_VERSION_1_1);
    http->pool_size = read_pool_size(&fields);
    http->keep_alive = fields_boolean(&fields, "keep_alive", true);
    http->insecure = fields_boolean(&fields, "insecure", false);
    http->proxy = fields_text(&fields, "proxy");
    g_autofree char *ca_file = fields_text(&fields, "ca_file");
    if (ca_file)
        http->ca = read_pem(self, &fields, "ca_file", ca_file);
    read_identities(self, &fields, class);
    read_tls(&fields, http);
    http->resolve = read_resolve(&fields);
    if (fields_push(&fields, "source_addresses"))
        http->source_addresses = pop_addresses(&fields, "source_addresses", false);
    lua_pop(fields.lua, 1);
}
