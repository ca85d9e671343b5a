#include "cli/import/har/correlation/url_parts.h"

#include "cli/import/har/correlation/words.h"

char *url_parts_decode(const char *start, const char *end)
{
    g_autofree char *spaced = g_strdelimit(g_strndup(start, (size_t)(end - start)), "+", ' ');
    return g_uri_unescape_string(spaced, NULL);
}

static void clear_part(void *part)
{
    g_free(((url_part_t *)part)->name);
    g_free(((url_part_t *)part)->value);
}

static const char *add_segments(GArray *parts, const char *url, const char *at)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *name = "";
    bool follows_name = false;
    while (*(at += strspn(at, "/")) && !strchr("?#;", *at)) {
        size_t start = (size_t)(at - url), length = strcspn(at, "/?#;");
        url_part_t part = {start, start + length, g_strdup(name), g_strndup(at, length),
                           0,     follows_name};
        g_array_append_val(parts, part);
        bool is_fixed = words_look_fixed(part.value);
        follows_name = g_hash_table_add(seen, part.value) && is_fixed;
        name = is_fixed ? part.value : name;
        at += length;
    }
    for (guint i = 0; i < parts->len; i++)
        g_array_index(parts, url_part_t, i).from_end = (int)i - (int)parts->len;
    return at;
}

GArray *url_parts(const char *url)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(url_part_t));
    g_array_set_clear_func(parts, clear_part);
    const char *at = url + strcspn(url, "/?#");
    at = g_str_has_prefix(at, "//") ? at + 2 + strcspn(at + 2, "/?#") : url;
    for (at = add_segments(parts, url, at); *at++;) {
        const char *equals = at + strcspn(at, "=&#?"), *end = equals + strcspn(equals, "&#?");
        url_part_t part = {.start = (size_t)(equals + 1 - url),
                           .end = (size_t)(end - url),
                           .name = g_strndup(at, (size_t)(equals - at))};
        if (*equals == '=' && (part.value = url_parts_decode(equals + 1, end)) && *part.value)
            g_array_append_val(parts, part);
        else
            clear_part(&part);
        at = end;
    }
    return parts;
}
