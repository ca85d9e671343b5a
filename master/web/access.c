#include "master/web/access.h"

#include <glib.h>
#include <openssl/crypto.h>
#include <string.h>

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *bearer_token(struct MHD_Connection *connection)
{
    static const char scheme[] = "Bearer ";
    const char *value = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!value || g_ascii_strncasecmp(value, scheme, strlen(scheme)) != 0)
        return NULL;
    value += strlen(scheme);
    return value + strspn(value, " ");
}

bool access_has_token(struct MHD_Connection *connection, const char *token)
{
    const char *offered = bearer_token(connection);
    if (!offered)
        offered = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");
    size_t length = strlen(token);
    return offered && strlen(offered) == length && CRYPTO_memcmp(offered, token, length) == 0;
}

bool access_is_cross_origin(struct MHD_Connection *connection)
{
    const char *site = header(connection, "Sec-Fetch-Site");
    if (site)
        return !g_str_equal(site, "same-origin") && !g_str_equal(site, "none");

    /* Browsers send that header only to loopback and over TLS. */
    const char *origin = header(connection, MHD_HTTP_HEADER_ORIGIN);
    if (!origin)
        return false;
    const char *authority = strstr(origin, "://");
    return !authority ||
           g_strcmp0(authority + strlen("://"), header(connection, MHD_HTTP_HEADER_HOST)) != 0;
}
