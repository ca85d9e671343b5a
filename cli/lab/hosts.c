#include "cli/lab/hosts.h"

#include <errno.h>
#include <stdio.h>

#include "common/base/text.h"
#include "proto/transport/address.h"
#include "proto/transport/node_id.h"

enum { MAX_FILE_BYTES = 1 << 20 };

#define SCHEME "ssh://"
#define USER_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@"

/* The port is -1 if the host has none. */
static bool parse(const char *host, address_t *address)
{
    const char *at = strrchr(host, '@'), *machine = at ? at + 1 : host;
    bool user_fits = !at || (at > host && host + strspn(host, USER_CHARACTERS) > at);
    if (!user_fits || *host == '-' || strlen(host) > NODE_ID_MAX_HOST ||
        !address_parse(address, machine, -1, NULL) || address->port == 0)
        return false;
    if (strchr("[:", *machine))
        return strchr(address->host, ':') != NULL;
    /* ssh would take the 4 of "lab1 4" for the address 0.0.0.4. */
    return !strchr("-*", *machine) && address->host[strspn(address->host, G_CSET_DIGITS)] != '\0';
}

char *hosts_destination(const char *host)
{
    address_t address;
    parse(host, &address);
    return g_strconcat(address.port > 0 || strchr(host, '[') ? SCHEME : "", host, NULL);
}

const char *hosts_advice(const char *word)
{
    return g_file_test(word, G_FILE_TEST_IS_REGULAR) ? " (a file of hosts needs @ before its name)"
                                                     : "";
}

static bool add_host(GPtrArray *hosts, const char *word, GError **error)
{
    const char *host = g_str_has_prefix(word, SCHEME) ? word + strlen(SCHEME) : word;
    address_t address;
    if (!parse(host, &address)) {
        g_autofree char *shown = text_printable((view_t){word, MIN(strlen(word), 80)});
        return error_set(error, "\"%s\" is not of the form [USER@]HOST[:PORT]%s", shown,
                         hosts_advice(word));
    }
    if (g_ptr_array_find_with_equal_func(hosts, host, g_str_equal, NULL))
        return true;
    if (hosts->len == HOSTS_MAX)
        return error_set(error, "there are more than %d hosts", HOSTS_MAX);
    g_ptr_array_add(hosts, g_strdup(host));
    return true;
}

/* Hosts with spaces between them, unless they look like one machine's line of /etc/hosts. */
static bool add_cell(GPtrArray *hosts, const char *cell, GError **error)
{
    g_auto(GStrv) words =
        g_regex_split_simple("(?:[ \t\r\n\"']|\\xc2\\xa0)+", cell, G_REGEX_RAW, 0);
    const char *last = NULL;
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (!add_host(hosts, *word, error))
            return false;
        if (last && g_hostname_is_ip_address(last) && !strpbrk(*word, ":@") &&
            !g_hostname_is_ip_address(*word))
            return error_set(error,
                             "\"%s %s\" may be one machine; keep one of the two, or put a comma "
                             "between them",
                             last, *word);
        last = *word;
    }
    return true;
}

static bool add_list(GPtrArray *hosts, const char *list, GError **error)
{
    g_auto(GStrv) cells = g_strsplit_set(list, ",;", -1);
    for (char **cell = cells; *cell; cell++) {
        if (**cell && !add_cell(hosts, *cell, error))
            return false;
    }
    return true;
}

/* Windows PowerShell's ">" writes UTF-16. */
static char *decode(view_t content)
{
    bool utf16 = content.length >= 2 && (memcmp(content.data, "\xff\xfe", 2) == 0 ||
                                         memcmp(content.data, "\xfe\xff", 2) == 0);
    if (utf16)
        return g_convert(content.data, (gssize)content.length, "UTF-8", "UTF-16", NULL, NULL, NULL);
    return memchr(content.data, '\0', content.length) ? NULL
                                                      : g_strndup(content.data, content.length);
}

bool hosts_add_file(GPtrArray *hosts, const char *name, view_t content, GError **error)
{
    static const char BOM[] = "\xef\xbb\xbf";
    g_autofree char *text = decode(content);
    if (!text)
        return error_set(error, "%s is not a text file", name);
    const char *next = text;
    for (int number = 1; *next; number++) {
        /* Files that were joined together have a mark at the start of each. */
        next += strncmp(next, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
        g_autofree char *line = g_strndup(next, strcspn(next, "#\r\n"));
        if (!add_list(hosts, line, error)) {
            g_prefix_error(error, "%s:%d: ", name, number);
            return false;
        }
        next += strcspn(next, "\r\n");
        next += *next == '\r';
        next += *next == '\n';
    }
    return true;
}

/* It may be a pipe, as in @<(command). A shell leaves the ~ of @~/hosts alone. */
static bool read_file(GPtrArray *hosts, const char *name, GError **error)
{
    g_autofree char *path = g_str_has_prefix(name, "~/")
                                ? g_build_filename(g_get_home_dir(), name + 2, NULL)
                                : g_strdup(name);
    g_autofree char *content = g_malloc(MAX_FILE_BYTES + 1);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(content, 1, MAX_FILE_BYTES + 1, file) : 0;
    int failure = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (failure)
        return error_set(error, "cannot read %s: %s", name, g_strerror(failure));
    if (length > MAX_FILE_BYTES)
        return error_set(error, "%s is larger than 1 MB, so it is no list of hosts", name);
    return hosts_add_file(hosts, name, (view_t){content, length}, error);
}

static bool add_value(GPtrArray *hosts, const char *value, GError **error)
{
    if (!(*value == '@' ? read_file(hosts, value + 1, error) : add_list(hosts, value, error)))
        return false;
    return hosts->len > 0 || error_set(error, "\"%s\" names no host", value);
}

GPtrArray *hosts_read(const GPtrArray *values, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < values->len; i++) {
        if (!add_value(hosts, values->pdata[i], error)) {
            g_prefix_error(error, "--ssh: ");
            return NULL;
        }
    }
    return g_steal_pointer(&hosts);
}
