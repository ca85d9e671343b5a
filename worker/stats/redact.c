#include "worker/stats/redact.h"

#include <stdbool.h>

#include "common/base/credential_names.h"

#define HIDDEN "***"

enum { MIN_VALUE = 6 };

/* compile() puts the patterns of credential_names.h in place of these. */
#define NAME "<likely name>"
#define POSSIBLE_NAME "<possible name>"

/* In these, what follows \K is hidden. The first five come after a name. */
#define IN_JSON "\"\\s*+:\\s*+\\[?(?:\"\\K(?:[^\"\\\\]++|\\\\.)++|\\K[\\d.-]++)"
#define IN_OTHER_QUOTES "(?:\\\\\"\\s*+:\\s*+\\\\\"\\K[^\"]+(?=\\\\\")|'\\s*+:\\s*+'\\K[^']++)"
#define IN_MULTIPART "\"\\r\\n(?:[^\\r\\n]++\\r\\n){0,3}\\r\\n\\K[^\\r]++"
#define ATTRIBUTE " [\\w:-]++=[\"'][^\"'<>]{0,200}+[\"']"
#define IN_MARKUP                                                                                  \
    "[\"'](?:" ATTRIBUTE "){0,5}? (?:value|content)=[\"']\\K[^\"']++|"                             \
    "(?:" ATTRIBUTE "){0,5}>\\K[^<]++(?=</|<?\\z)"
#define IN_FORM "=[\"']?\\K[^&;\\s\"'<]++"
#define IN_URL "://\\K[^/@\\s\"]++(?=@)"
#define WEB_TOKEN "\\beyJ[\\w-]{8,}+\\.[\\w.-]++"

/* An OAuth code travels in a URL or form. In JSON, a "code" mostly says what went wrong. */
#define LONG_IN_FORM "=\\K[^&;\\s\"'<]{8,}+"

/* This changes request names, which thresholds go by, so it is narrower than NAME. Only the key's
 * last word counts: TOKEN_PATH=/oauth/token is no credential. */
#define CREDENTIAL_SETTING "\\A[^=]*(?:token|secret|password|passwd|pass|pwd|key)="

static const char *const SECRETS[] = {
    "^(?:proxy-)?auth(?:orization|entication): *+(?:\\w++ )?\\K[^\\r\\n]++",
    "^cookie: *+[^=\\r\\n]*+=\\K[^\\r\\n]++",
    "^set-cookie: *+[^=\\r\\n]*+=\\K[^;\\r\\n]++",
    "^[\\w-]{0,40}?" NAME ": *+\\K[^\\r\\n]++",
    IN_URL,
    NAME "(?:" IN_JSON "|" IN_OTHER_QUOTES "|" IN_MULTIPART "|" IN_MARKUP "|" IN_FORM ")",
    POSSIBLE_NAME LONG_IN_FORM,
    "\\bbearer \\K[\\w.~+/=-]{8,}+",
    WEB_TOKEN,
    NULL,
};

/* A message may quote a reply, but its own words, as in "session.lua:3: ...", must stay. */
#define QUOTED_SECRETS IN_URL "|" NAME IN_JSON "|" WEB_TOKEN

struct redactor {
    GPtrArray *values;      /* the longest first, since one may hold another */
    GPtrArray *credentials; /* those of them whose keys say so */
    GRegex *secrets, *quoted_secrets;
};

static gint longest_first(gconstpointer a, gconstpointer b)
{
    return (gint)strlen(*(char *const *)b) - (gint)strlen(*(char *const *)a);
}

/* As it is, as a field, as part of a path, and in JSON. */
static void add_spellings(GPtrArray *values, const char *value)
{
    GString *json = g_string_new(value);
    g_string_replace(json, "\\", "\\\\", 0);
    g_string_replace(json, "\"", "\\\"", 0);
    g_string_replace(json, "\n", "\\n", 0);
    char *spellings[] = {
        g_strdup(value),
        g_uri_escape_string(value, NULL, FALSE),
        g_uri_escape_string(value, "!\"#$%&'()*+,/:;<=>?@[\\]^`{|}", FALSE),
        g_string_free(json, FALSE),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (g_ptr_array_find_with_equal_func(values, spellings[i], g_str_equal, NULL))
            g_free(spellings[i]);
        else
            g_ptr_array_add(values, spellings[i]);
    }
}

static GRegex *compile(const char *outline)
{
    g_autoptr(GString) pattern = g_string_new(outline);
    g_autofree char *likely = credential_name_pattern(CREDENTIAL_LIKELY);
    g_autofree char *possible = credential_name_pattern(CREDENTIAL_POSSIBLE);
    g_string_replace(pattern, NAME, likely, 0);
    g_string_replace(pattern, POSSIBLE_NAME, possible, 0);
    return g_regex_new(pattern->str,
                       G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0,
                       NULL);
}

redactor_t *redactor_new(const GPtrArray *env)
{
    redactor_t *self = g_new0(redactor_t, 1);
    self->values = g_ptr_array_new_with_free_func(g_free);
    self->credentials = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) credential = compile(CREDENTIAL_SETTING);
    for (guint i = 0; i < env->len; i++) {
        const char *equals = strchr(env->pdata[i], '=');
        if (!equals || strlen(equals + 1) < MIN_VALUE)
            continue;
        add_spellings(self->values, equals + 1);
        if (g_regex_match(credential, env->pdata[i], 0, NULL))
            add_spellings(self->credentials, equals + 1);
    }
    g_ptr_array_sort(self->values, longest_first);
    g_ptr_array_sort(self->credentials, longest_first);
    g_autofree char *pattern = g_strjoinv("|", (char **)SECRETS);
    self->secrets = compile(pattern);
    self->quoted_secrets = compile(QUOTED_SECRETS);
    return self;
}

void redactor_destroy(redactor_t **self)
{
    redactor_t *redactor = g_steal_pointer(self);
    if (!redactor)
        return;
    g_ptr_array_unref(redactor->values);
    g_ptr_array_unref(redactor->credentials);
    g_regex_unref(redactor->secrets);
    g_regex_unref(redactor->quoted_secrets);
    g_free(redactor);
}

static char *hide_values(const GPtrArray *values, view_t text)
{
    GString *masked = g_string_new_len(text.data, (gssize)text.length);
    for (guint i = 0; i < values->len; i++)
        g_string_replace(masked, values->pdata[i], HIDDEN, 0);
    return g_string_free(masked, FALSE);
}

/* Frees `text`. */
static char *hide_matches(const GRegex *secrets, char *text)
{
    char *masked = g_regex_replace_literal(secrets, text, -1, 0, HIDDEN, 0, NULL);
    g_free(text);
    return masked ? masked : g_strdup(HIDDEN);
}

char *redact_name(const redactor_t *self, view_t name)
{
    for (guint i = 0; i < self->credentials->len; i++) {
        if (g_strstr_len(name.data, (gssize)name.length, self->credentials->pdata[i]))
            return hide_values(self->credentials, name);
    }
    return NULL;
}

char *redact_message(const redactor_t *self, view_t text)
{
    return hide_matches(self->quoted_secrets, hide_values(self->values, text));
}

char *redact_text(const redactor_t *self, view_t text)
{
    return hide_matches(self->secrets, hide_values(self->values, text));
}

/* Values are sought past the cut, so that one which it would split is still recognised. */
char *redact_excerpt(const redactor_t *self, view_t text, size_t length)
{
    char *start =
        hide_values(self->values, (view_t){text.data, MIN(text.length, length + REDACT_MARGIN)});
    start[strnlen(start, length)] = '\0';
    return hide_matches(self->secrets, start);
}
