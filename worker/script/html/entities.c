#include "worker/script/html/entities.h"

#include "common/base/embed.h"
#include "worker/script/html/charset.h"

EMBED(entities_list, "worker/script/html/entities.txt");

enum { MAX_NAME = 32, MAX_BARE_NAME = 6, MAX_CODE_POINT = 0x10ffff, REPLACEMENT = 0xfffd };

/* From each name, with its semicolon if it needs one, to its code points in the list. */
static void *read_list(G_GNUC_UNUSED void *unused)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (const char *at = strchr(entities_list, '\n') + 1; *at; at += strcspn(at, " \n") + 1) {
        const char *equals = strchr(at, '=');
        g_hash_table_insert(names, g_strndup(at, (size_t)(equals - at)), (void *)(equals + 1));
    }
    return names;
}

static const char *look_up(const char *start, size_t length)
{
    static GOnce names = G_ONCE_INIT;
    char name[MAX_NAME + 2] = "";
    memcpy(name, start, length);
    return g_hash_table_lookup(g_once(&names, read_list, NULL), name);
}

/* These two read what follows an ampersand, and return its end; or NULL if it is no reference. */
static const char *decode_name(const char *at, const char *end, bool in_attribute, char **out)
{
    size_t length = 0;
    while (at + length < end && length < MAX_NAME && g_ascii_isalnum(at[length]))
        length++;
    const char *points = at + length < end && at[length] == ';' ? look_up(at, ++length) : NULL;
    if (!points) {
        length = MIN(length, MAX_BARE_NAME);
        while (length > 1 && !(points = look_up(at, length)))
            length--;
        /* In a link, "&copy=1" is a parameter. */
        if (!points || (in_attribute && at + length < end &&
                        (at[length] == '=' || g_ascii_isalnum(at[length]))))
            return NULL;
    }
    for (char *rest = NULL; !rest || *rest == ','; points = rest + 1)
        *out += g_unichar_to_utf8((gunichar)g_ascii_strtoull(points, &rest, 16), *out);
    return at + length;
}

static const char *decode_number(const char *at, const char *end, char **out)
{
    bool is_hex = at < end && g_ascii_tolower(*at) == 'x';
    const char *digits = at += is_hex;
    gunichar point = 0;
    for (; at < end && (is_hex ? g_ascii_isxdigit(*at) : g_ascii_isdigit(*at)); at++)
        point = MIN(point * (is_hex ? 16 : 10) + (gunichar)g_ascii_xdigit_value(*at),
                    MAX_CODE_POINT + 1);
    if (at == digits)
        return NULL;
    if (point == 0 || !g_unichar_validate(point))
        point = REPLACEMENT;
    *out += g_unichar_to_utf8(point <= UINT8_MAX ? charset_western((uint8_t)point) : point, *out);
    return at + (at < end && *at == ';');
}

char *entities_decode(view_t text, bool in_attribute, char *out)
{
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        char c = *at++;
        const char *after = NULL;
        if (c == '&' && at < end)
            after = *at == '#' ? decode_number(at + 1, end, &out)
                               : decode_name(at, end, in_attribute, &out);
        if (after)
            at = after;
        else if (c == '\r' && (at == end || *at != '\n'))
            *out++ = '\n';
        else if (c != '\r' && c != '\0')
            *out++ = c;
    }
    return out;
}
