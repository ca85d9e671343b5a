#include "common/plan/monitor.h"

#include "common/base/redact/redact.h"
#include "common/stats/label.h"

#define USUAL_PATH "/metrics"

const char *const monitor_unit_names[] = {"level", "ratio", "bytes", "bytes_per_s", "per_s", NULL};

static const struct {
    const char *name;
    monitor_unit_t unit;
    bool rate;
} recognised[MONITOR_NAMED] = {
    [MONITOR_CPU] = {"cpu", MONITOR_RATIO, true},
    [MONITOR_CPU_CORE] = {"cpu_core", MONITOR_RATIO, true},
    [MONITOR_CPU_STEAL] = {"cpu_steal", MONITOR_RATIO, true},
    [MONITOR_MEMORY] = {"memory", MONITOR_BYTES, false},
    [MONITOR_MEMORY_SHARE] = {"memory_share", MONITOR_RATIO, false},
    [MONITOR_DISK] = {"disk", MONITOR_RATIO, true},
    [MONITOR_DISK_READ] = {"disk_read", MONITOR_BYTES_PER_S, true},
    [MONITOR_DISK_WRITE] = {"disk_write", MONITOR_BYTES_PER_S, true},
    [MONITOR_NETWORK_IN] = {"network_in", MONITOR_BYTES_PER_S, true},
    [MONITOR_NETWORK_OUT] = {"network_out", MONITOR_BYTES_PER_S, true},
    [MONITOR_LISTEN_OVERFLOWS] = {"listen_overflows", MONITOR_PER_S, true},
    [MONITOR_RETRANSMITS] = {"retransmits", MONITOR_PER_S, true},
    [MONITOR_CONNTRACK] = {"conntrack", MONITOR_RATIO, false},
    [MONITOR_DESCRIPTORS] = {"descriptors", MONITOR_RATIO, false},
};

monitor_t monitor_recognised(monitor_kind_t kind, size_t endpoint)
{
    return (monitor_t){.name = g_strdup(recognised[kind].name),
                       .endpoint = endpoint,
                       .kind = kind,
                       .unit = recognised[kind].unit,
                       .rate = recognised[kind].rate};
}

bool monitor_name_is_recognised(const char *name)
{
    for (monitor_kind_t kind = 0; kind < MONITOR_NAMED; kind++)
        if (g_str_equal(recognised[kind].name, name))
            return true;
    return false;
}

monitor_unit_t monitor_unit_of(const char *metric, bool rate)
{
    if (g_str_has_suffix(metric, "_bytes") || g_str_has_suffix(metric, "_bytes_total"))
        return rate ? MONITOR_BYTES_PER_S : MONITOR_BYTES;
    if (rate)
        return MONITOR_PER_S;
    return g_str_has_suffix(metric, "_ratio") ? MONITOR_RATIO : MONITOR_LEVEL;
}

bool monitor_endpoint_init(monitor_endpoint_t *self, const char *url, GError **error)
{
    const char *scheme = g_uri_peek_scheme(url);
    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return error_set(error, "the URL must start with http:// or https://, as in "
                                "http://127.0.0.1:9100/metrics");
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    /* A later @ means that part of a password was taken for the host, which would be shown. */
    if (!host || !*host || g_uri_get_port(uri) == 0 || strpbrk(url, " \t\r\n") ||
        strchr(url, '@') != strrchr(url, '@') || (strchr(url, '@') && !g_uri_get_userinfo(uri)))
        return error_set(error, "the URL needs a valid host and port, and no spaces; in a "
                                "password, write @ as %%40, / as %%2F, ? as %%3F and # as %%23");
    const char *path = strlen(g_uri_get_path(uri)) > 0 ? g_uri_get_path(uri) : USUAL_PATH;
    int port = g_uri_get_port(uri);
    g_autofree char *plain = g_uri_join(G_URI_FLAGS_ENCODED, scheme, NULL, host, port,
                                        g_str_equal(path, USUAL_PATH) ? "" : path, NULL, NULL);
    g_autofree char *shown = redact_http(view_of(plain));
    const char *after_scheme = strstr(shown, "://");
    *self = (monitor_endpoint_t){
        .url = g_uri_join(G_URI_FLAGS_ENCODED, scheme, g_uri_get_userinfo(uri), host, port, path,
                          g_uri_get_query(uri), NULL),
        .source = label_new(view_of(after_scheme ? after_scheme + strlen("://") : shown))};
    return true;
}

void monitor_endpoint_clear(monitor_endpoint_t *self)
{
    g_free(self->url);
    g_free(self->source);
    *self = (monitor_endpoint_t){0};
}

void monitor_clear(monitor_t *self)
{
    g_free(self->name);
    g_free(self->metric);
    g_strfreev(self->labels);
    *self = (monitor_t){0};
}
