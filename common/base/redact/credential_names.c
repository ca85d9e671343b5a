#include "common/base/redact/credential_names.h"

#include <glib.h>
#include <stdint.h>

#include "common/base/invariant.h"

/* Words are parted by anything but a letter, by an encoded bracket, or as in camelCase. */
#define CASE_CHANGE "(?-i:(?<=[a-z])(?=[A-Z]))"
#define WORD_START "(?:(?<![a-z])|(?<=%5b)|" CASE_CHANGE "|(?-i:(?=[A-Z][a-z])))"
#define WORD_END "(?:(?![a-z])|" CASE_CHANGE ")"
#define THEN "[^a-z]{0,3}"
#define REST_OF_NAME "[\\w.%\\[\\]-]{0,40}+"

/* Short words are part of too many others to count anywhere. */
#define ANYWHERE(words) words, words
#define SINGULAR(words) words, "(?:" words ")(?!s" WORD_END ")"
#define ENDING(words) words, "(?:" words ")" WORD_END
#define WHOLE(words) words, WORD_START "(?:" words ")" WORD_END

/* The highest rank first. */
static const struct {
    credential_rank_t rank;
    const char *alternatives, *pattern;
} words[] = {
    {CREDENTIAL_SURE, ANYWHERE("passw|passphrase|passcode|pwd|secret|credential|signature")},
    {CREDENTIAL_SURE, SINGULAR("token")},
    {CREDENTIAL_SURE, ANYWHERE("jwt|bearer|saml|csrf|xsrf|authorization|authentication")},
    {CREDENTIAL_SURE, ANYWHERE("api" THEN "key|access" THEN "key|private" THEN "key")},
    {CREDENTIAL_SURE, ANYWHERE("sessid|session" THEN "id|card" THEN "number")},
    {CREDENTIAL_SURE, ENDING("otp")},
    {CREDENTIAL_SURE, WHOLE("pass|pw|auth|sig|sid|pin|cvv|cvc")},
    {CREDENTIAL_LIKELY, ANYWHERE("tokens|session|cookie|authoriz|verifier|assertion")},
    {CREDENTIAL_LIKELY, WHOLE("key|ticket|nonce|hmac")},
    {CREDENTIAL_POSSIBLE, ENDING("key|webhook")},
    {CREDENTIAL_POSSIBLE, WHOLE("code")},
};

char *credential_name_pattern(credential_rank_t least)
{
    GString *pattern = g_string_new("(?i:(?:");
    for (size_t i = 0; i < G_N_ELEMENTS(words) && words[i].rank >= least; i++)
        g_string_append_printf(pattern, "%s%s", i > 0 ? "|" : "", words[i].pattern);
    return g_string_free(g_string_append(pattern, ")" REST_OF_NAME ")"), FALSE);
}

static const GRegex *regex_of(credential_rank_t least)
{
    static GRegex *regexes[CREDENTIAL_SURE + 1];
    if (g_once_init_enter(&regexes[least])) {
        g_autofree char *pattern = credential_name_pattern(least);
        g_once_init_leave(&regexes[least],
                          g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL));
    }
    return regexes[least];
}

credential_rank_t credential_name_rank(const char *name)
{
    credential_rank_t rank = CREDENTIAL_NO;
    while (rank < CREDENTIAL_SURE && g_regex_match(regex_of(rank + 1), name, 0, NULL))
        rank++;
    return rank;
}

/* The letters that each word starts with. The masks have a bit for each stem. */
typedef struct {
    view_t stems[64];
    size_t count;
    uint64_t by_first[256], by_second[256];
} stems_t;

static void add_stem(stems_t *self, const char *word)
{
    INVARIANT(self->count < G_N_ELEMENTS(self->stems));
    uint64_t bit = UINT64_C(1) << self->count;
    self->stems[self->count++] = (view_t){word, strspn(word, G_CSET_a_2_z)};
    self->by_first[(guchar)word[0]] |= bit;
    self->by_first[(guchar)g_ascii_toupper(word[0])] |= bit;
    self->by_second[(guchar)word[1]] |= bit;
    self->by_second[(guchar)g_ascii_toupper(word[1])] |= bit;
}

static const stems_t *all_stems(void)
{
    static stems_t stems;
    static gsize made;
    if (g_once_init_enter(&made)) {
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
            add_stem(&stems, words[i].alternatives);
            for (const char *bar = words[i].alternatives; (bar = strchr(bar, '|'));)
                add_stem(&stems, ++bar);
        }
        g_once_init_leave(&made, 1);
    }
    return &stems;
}

size_t credential_name_next_word(view_t text, size_t from)
{
    const stems_t *all = all_stems();
    for (size_t at = from; at + 1 < text.length; at++) {
        const char *here = text.data + at;
        uint64_t mask = all->by_first[(guchar)here[0]] & all->by_second[(guchar)here[1]];
        for (; mask; mask &= mask - 1) {
            view_t stem = all->stems[__builtin_ctzll(mask)];
            if (stem.length <= text.length - at &&
                g_ascii_strncasecmp(here, stem.data, stem.length) == 0)
                return at;
        }
    }
    return text.length;
}
