#include "common/base/redact/env_values.h"

#include <stdint.h>

#include "common/base/redact/credential_names.h"
#include "common/base/redact/unescape.h"

/* The least lengths of a value. */
enum {
    MIN_AS_WORD = 4,   /* under a key that is surely a credential's */
    MIN_ANYWHERE = 6,  /* under any key in the word list */
    MIN_URL_PART = 12, /* of the path of a URL that is a secret */
    MIN_UNDER_ANY_KEY = 20,
    MIN_CUT = 32, /* of the start of one that a message has cut short */
};

enum { PAIRS = 1 << 16 };

typedef struct {
    view_t text;
    size_t least; /* how much of its start must be there */
    const char *shown;
    bool whole_word;
    bool shares_before, shares_after; /* the base64 digit there has some of the value's bits */
} spelling_t;

struct env_values {
    GArray *spellings;
    GStringChunk *texts;
    uint8_t first_pairs[PAIRS / 8]; /* a bit for the first two bytes of each spelling */
};

static unsigned pair_at(const char *text)
{
    return (unsigned)(guchar)text[0] << 8 | (guchar)text[1];
}

static void add(env_values_t *self, spelling_t spelling, const char *text, bool may_be_cut)
{
    spelling.text = view_of(g_string_chunk_insert_const(self->texts, text));
    spelling.least = may_be_cut ? MIN(spelling.text.length, MIN_CUT) : spelling.text.length;
    if (spelling.text.length < MIN_AS_WORD)
        return;
    for (guint i = 0; i < self->spellings->len; i++)
        if (g_array_index(self->spellings, spelling_t, i).text.data == spelling.text.data)
            return;
    g_array_append_val(self->spellings, spelling);
    self->first_pairs[pair_at(text) / 8] |= 1 << pair_at(text) % 8;
}

/* The digits depend on how many bytes come before the value, as "user:" does before a password. */
static void add_base64(env_values_t *self, const char *shown, const char *value, bool may_be_cut)
{
    for (size_t before = 0; before < 3; before++) {
        g_autofree char *padded = g_strconcat(&"  "[2 - before], value, NULL);
        size_t bits = 8 * strlen(padded);
        g_autofree char *digits = g_base64_encode((const guchar *)padded, strlen(padded));
        digits[bits / 6] = '\0';
        char *own = digits + (8 * before + 5) / 6;
        spelling_t spelling = {
            .shown = shown, .shares_before = before > 0, .shares_after = bits % 6 != 0};
        add(self, spelling, own, may_be_cut);
        add(self, spelling, g_strdelimit(g_strdelimit(own, "+", '-'), "/", '_'), may_be_cut);
    }
}

/* A request line has no origin, and a request's name no query. */
static void add_url_parts(env_values_t *self, const char *shown, const char *url)
{
    const char *scheme_end = g_uri_peek_scheme(url) ? strstr(url, "://") : NULL;
    const char *path = scheme_end ? strchr(scheme_end + strlen("://"), '/') : url;
    if (!path)
        return;
    size_t length = strcspn(path, "?#");
    g_autofree char *bare_path = g_strndup(path, length);
    g_autofree char *bare_url = g_strndup(url, (size_t)(path - url) + length);
    if (strlen(path) >= MIN_URL_PART)
        add(self, (spelling_t){.shown = shown}, path, false);
    if (length >= MIN_URL_PART) {
        add(self, (spelling_t){.shown = shown}, bare_path, false);
        add(self, (spelling_t){.shown = shown}, bare_url, false);
    }
}

static void add_value(env_values_t *self, const char *key, const char *value)
{
    g_autofree char *reference = g_strdup_printf("${%s}", key);
    const char *shown = g_string_chunk_insert(self->texts, reference);
    /* It stands for itself, so that a value which is part of its key is not found there. */
    add(self, (spelling_t){.shown = shown}, shown, false);

    /* Many URLs start alike, so the start of one does not tell it. */
    bool is_url = *value == '/' || (g_uri_peek_scheme(value) && strstr(value, "://"));
    spelling_t plain = {.shown = shown, .whole_word = strlen(value) < MIN_ANYWHERE};
    g_autofree char *in_form = g_strdelimit(g_strdup(value), " ", '+');
    add(self, plain, value, !is_url);
    add(self, plain, in_form, !is_url);
    /* What looks like an escape in the value is undone along with the real ones around it. */
    unescaped_t unescaped;
    if (unescaped_init(&unescaped, view_of(value))) {
        add(self, plain, unescaped.text->str, !is_url);
        unescaped_clear(&unescaped);
    }
    add_base64(self, shown, value, !is_url);
    if (is_url || strpbrk(value, "?#"))
        add_url_parts(self, shown, value);
}

static bool is_secret(const char *key, const char *value)
{
    size_t length = strlen(value);
    if (length < MIN_AS_WORD || g_str_equal(value, "true") || g_str_equal(value, "false"))
        return false;
    credential_rank_t least = length < MIN_ANYWHERE ? CREDENTIAL_SURE : CREDENTIAL_POSSIBLE;
    return length >= MIN_UNDER_ANY_KEY || credential_name_rank(key) >= least;
}

env_values_t *env_values_new(const GPtrArray *env)
{
    env_values_t *self = g_new0(env_values_t, 1);
    self->spellings = g_array_new(FALSE, FALSE, sizeof(spelling_t));
    self->texts = g_string_chunk_new(1024);
    for (guint i = 0; i < env->len; i++) {
        g_auto(GStrv) parts = g_strsplit(env->pdata[i], "=", 2);
        if (g_strv_length(parts) == 2 && is_secret(parts[0], g_strstrip(parts[1])))
            add_value(self, parts[0], parts[1]);
    }
    if (self->spellings->len == 0)
        env_values_destroy(&self);
    return self;
}

void env_values_destroy(env_values_t **self)
{
    if (!*self)
        return;
    g_array_unref((*self)->spellings);
    g_string_chunk_free((*self)->texts);
    g_clear_pointer(self, g_free);
}

/* Offsets outside the text are allowed, the one before 0 included. */
static bool is_alphanumeric_at(view_t text, size_t at)
{
    return at < text.length && g_ascii_isalnum(text.data[at]);
}

static bool is_base64_at(view_t text, size_t at)
{
    return is_alphanumeric_at(text, at) ||
           (at < text.length && text.data[at] && strchr("+/-_", text.data[at]));
}

static span_t with_shared_digits(const spelling_t *spelling, view_t text, span_t span)
{
    span.start -= spelling->shares_before && is_base64_at(text, span.start - 1);
    if (spelling->shares_after && is_base64_at(text, span.end))
        for (span.end++; span.end < text.length && text.data[span.end] == '=';)
            span.end++;
    return span;
}

static void find_spelling(const spelling_t *spelling, view_t text, size_t from, GArray **spans)
{
    const char *found;
    while ((found = memmem(text.data + from, text.length - from, spelling->text.data,
                           spelling->least))) {
        size_t start = (size_t)(found - text.data), length = spelling->least;
        size_t most = MIN(spelling->text.length, text.length - start);
        while (length < most && found[length] == spelling->text.data[length])
            length++;
        span_t span = {start, start + length, spelling->shown};
        bool in_word = spelling->whole_word &&
                       (is_alphanumeric_at(text, start - 1) || is_alphanumeric_at(text, span.end));
        if (!in_word)
            spans_add(spans, with_shared_digits(spelling, text, span));
        from = in_word ? start + 1 : span.end;
    }
}

void env_values_find(const env_values_t *self, view_t text, GArray **spans)
{
    for (size_t at = 0; at + 1 < text.length; at++) {
        unsigned pair = pair_at(text.data + at);
        if (G_LIKELY(!(self->first_pairs[pair / 8] & 1 << pair % 8)))
            continue;
        for (guint i = 0; i < self->spellings->len; i++)
            find_spelling(&g_array_index(self->spellings, spelling_t, i), text, at, spans);
        return;
    }
}
