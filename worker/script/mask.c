#include "worker/script/mask.h"

#include <stdbool.h>

#define HIDDEN "***"

enum { SHORTEST_VALUE = 6, EXCERPT_MARGIN = 4096 };

/* A name that holds one of these words, or ends in one that is part of too many others. */
#define NAME                                                                                       \
    "(?:(?:passw|passphrase|secret|token|credential|session|signature|authoriz|cookie|csrf|xsrf|"  \
    "api.?key)[\\w.%\\[\\]-]{0,40}+|(?:pwd|jwt|sessid|(?-i:Pass|Key|Auth|Pin|Otp)|(?<![a-z])"      \
    "(?:pass|pw|key|auth|sig|sid|otp|pin|cvv))(?![a-z]))"

/* In these, what follows \K is hidden. The first five come after a name. */
#define IN_JSON "\"\\s*+:\\s*+\\[?(?:\"\\K(?:[^\"\\\\]++|\\\\.)++|\\K[\\d.-]++)"
#define IN_OTHER_QUOTES "(?:\\\\\"\\s*+:\\s*+\\\\\"\\K[^\"]+(?=\\\\\")|'\\s*+:\\s*+'\\K[^']++)"
#define IN_MULTIPART "\"\\r\\n(?:[^\\r\\n]++\\r\\n){0,3}\\r\\n\\K[^\\r]++"
#define ATTRIBUTE " [\\w:-]++=[\"'][^\"'<>]{0,200}+[\"']"
#define IN_MARKUP                                                                                  \
    "[\"'](?:" ATTRIBUTE "){0,5}? (?:value|content)=[\"']\\K[^\"']++|"                             \
    "(?:" ATTRIBUTE "){0,5}>\\K[^<]++(?=</|<?\\z)"
#define IN_FORM "=[\"']?\\K[^&;\\s\"'<]++"

static const char *const SECRETS[] = {
    "^(?:proxy-)?auth(?:orization|entication): *+(?:\\w++ )?\\K[^\\r\\n]++",
    "^cookie: *+[^=\\r\\n]*+=\\K[^\\r\\n]++",
    "^set-cookie: *+[^=\\r\\n]*+=\\K[^;\\r\\n]++",
    "^[\\w-]{0,40}?" NAME ": *+\\K[^\\r\\n]++",
    "://\\K[^/@\\s\"]++(?=@)",
    NAME "(?:" IN_JSON "|" IN_OTHER_QUOTES "|" IN_MULTIPART "|" IN_MARKUP "|" IN_FORM ")",
    "\\bbearer \\K[\\w.~+/=-]{8,}+",
    "\\beyJ[\\w-]{8,}+\\.[\\w.-]++",
    NULL,
};

struct mask {
    GPtrArray *values; /* the longest first, since one may hold another */
    GRegex *secrets;
};

static gint longest_first(gconstpointer a, gconstpointer b)
{
    return (gint)strlen(*(char *const *)b) - (gint)strlen(*(char *const *)a);
}

mask_t *mask_new(const GPtrArray *env)
{
    mask_t *self = g_new0(mask_t, 1);
    self->values = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < env->len; i++) {
        const char *equals = strchr(env->pdata[i], '=');
        if (!equals || strlen(equals + 1) < SHORTEST_VALUE)
            continue;
        g_ptr_array_add(self->values, g_strdup(equals + 1));
        g_ptr_array_add(self->values, g_uri_escape_string(equals + 1, NULL, FALSE));
    }
    g_ptr_array_sort(self->values, longest_first);
    g_autofree char *pattern = g_strjoinv("|", (char **)SECRETS);
    self->secrets = g_regex_new(
        pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    return self;
}

void mask_destroy(mask_t **self)
{
    mask_t *mask = g_steal_pointer(self);
    if (!mask)
        return;
    g_ptr_array_unref(mask->values);
    g_regex_unref(mask->secrets);
    g_free(mask);
}

char *mask_values(const mask_t *self, view_t text)
{
    GString *masked = g_string_new_len(text.data, (gssize)text.length);
    for (guint i = 0; i < self->values->len; i++)
        g_string_replace(masked, self->values->pdata[i], HIDDEN, 0);
    return g_string_free(masked, FALSE);
}

/* Frees `text`. */
static char *hide_by_name(const mask_t *self, char *text)
{
    char *masked = g_regex_replace_literal(self->secrets, text, -1, 0, HIDDEN, 0, NULL);
    g_free(text);
    return masked ? masked : g_strdup(HIDDEN);
}

char *mask_text(const mask_t *self, view_t text)
{
    return hide_by_name(self, mask_values(self, text));
}

/* Values are sought past the cut, so that one which it would split is still recognised. */
char *mask_excerpt(const mask_t *self, view_t text, size_t length)
{
    char *start = mask_values(self, (view_t){text.data, MIN(text.length, length + EXCERPT_MARGIN)});
    start[strnlen(start, length)] = '\0';
    return hide_by_name(self, start);
}
