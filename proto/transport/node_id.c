#include "proto/transport/node_id.h"

#include <unistd.h>

static const char *own_host;

char *node_id_new(void)
{
    return g_strdup_printf("%s-%d-%04x", own_host ? own_host : g_get_host_name(), getpid(),
                           g_random_int() >> 16);
}

bool node_id_set_host(const char *host, GError **error)
{
    bool plain = strlen(host) <= NODE_ID_MAX_HOST;
    for (const char *letter = host; *letter; letter++)
        plain = plain && g_ascii_isgraph(*letter);
    if (!plain)
        return error_set(error, "a name has at most %d ASCII characters, and no spaces",
                         NODE_ID_MAX_HOST);
    own_host = g_intern_string(host);
    return true;
}

/* The dash before the last part of id[0, length), if that part is made only of `digits`. */
static const char *dash_before(const char *id, size_t length, const char *digits)
{
    const char *dash = g_strrstr_len(id, (gssize)length, "-");
    return dash && dash > id && dash + 1 + strspn(dash + 1, digits) == id + length ? dash : NULL;
}

char *node_id_host(const char *id)
{
    const char *random = dash_before(id, strlen(id), G_CSET_DIGITS "abcdef");
    const char *pid = random ? dash_before(id, (size_t)(random - id), G_CSET_DIGITS) : NULL;
    return pid ? g_strndup(id, (size_t)(pid - id)) : g_strdup(id);
}

int node_id_compare_hosts(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strverscmp(a, b);
}
