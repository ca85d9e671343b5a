#include "proto/transport/address.h"

static bool is_host(const char *host)
{
    const char *allowed = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:%";
    return strcmp(host, "*") == 0 || host[strspn(host, allowed)] == '\0';
}

bool address_parse(address_t *self, const char *text, int default_port, GError **error)
{
    g_autofree char *copy = g_strdup(text);
    char *host = copy, *port = strrchr(copy, ':');
    char *bracket = copy[0] == '[' ? strchr(copy, ']') : NULL;
    if (bracket && (bracket[1] == '\0' || bracket + 1 == port)) {
        host++;
        *bracket = '\0';
        port = bracket[1] ? port : NULL;
    } else if (g_hostname_is_ip_address(copy)) {
        port = NULL;
    }
    if (port)
        *port++ = '\0';

    bool colons_fit = !strchr(host, ':') || bracket || g_hostname_is_ip_address(host);
    if (!*text || !is_host(host) || !colons_fit || strlen(host) >= sizeof self->host ||
        strchr(text, '/'))
        return error_set(error, "'%s' is not of the form HOST or HOST:PORT", text);
    guint64 number = (guint64)default_port;
    if (port && !g_ascii_string_to_unsigned(port, 10, 0, 65535, &number, NULL))
        return error_set(error, "the port in '%s' is not a number from 0 to 65535", text);
    g_strlcpy(self->host, *host ? host : "127.0.0.1", sizeof self->host);
    self->port = (int)number;
    return true;
}

bool address_is_wildcard(const address_t *self)
{
    return g_strv_contains((const char *const[]){"*", "0.0.0.0", "::", NULL}, self->host);
}

char *address_text(const address_t *self)
{
    return g_strdup_printf(strchr(self->host, ':') ? "[%s]:%d" : "%s:%d", self->host, self->port);
}
