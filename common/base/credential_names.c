#include "common/base/credential_names.h"

#include <glib.h>

/* Words are parted by anything but a letter, by an encoded bracket, or as in camelCase. */
#define CASE_CHANGE "(?-i:(?<=[a-z])(?=[A-Z]))"
#define WORD_START "(?:(?<![a-z])|(?<=%5b)|" CASE_CHANGE "|(?-i:(?=[A-Z][a-z])))"
#define WORD_END "(?:(?![a-z])|" CASE_CHANGE ")"
#define THEN "[^a-z]{0,3}"
#define REST_OF_NAME "[\\w.%\\[\\]-]{0,40}+"

/* Short words are part of too many others to count anywhere. */
#define ANYWHERE(words) words
#define ENDING(words) "(?:" words ")" WORD_END
#define WHOLE(words) WORD_START ENDING(words)

/* The highest rank first. */
static const struct {
    credential_rank_t rank;
    const char *pattern;
} words[] = {
    {CREDENTIAL_SURE, ANYWHERE("passw|passphrase|passcode|pwd|secret|credential|signature")},
    {CREDENTIAL_SURE,
     ANYWHERE("token(?!s" WORD_END ")|jwt|bearer|saml|csrf|xsrf|authorization|authentication")},
    {CREDENTIAL_SURE, ANYWHERE("api" THEN "key|access" THEN "key|private" THEN "key")},
    {CREDENTIAL_SURE, ANYWHERE("sessid|session" THEN "id|card" THEN "number")},
    {CREDENTIAL_SURE, ENDING("otp")},
    {CREDENTIAL_SURE, WHOLE("pass|pw|auth|sig|sid|pin|cvv|cvc")},
    {CREDENTIAL_LIKELY, ANYWHERE("tokens|session|cookie|authoriz|verifier|assertion")},
    {CREDENTIAL_LIKELY, WHOLE("key|ticket|nonce|hmac")},
    {CREDENTIAL_POSSIBLE, ENDING("key")},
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
