#include "cli/import/har/correlation/words.h"

#include <glib.h>

#include "common/base/redact/credential_names.h"

enum { MAX_NAME_LENGTH = 80, MIN_GENERATED = 6, MIN_DOUBTFUL = 8, MIN_RANDOM = 16 };

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z

static const char *const ID_WORDS[] = {"ID",     "IDS", "PK",   "UUID", "GUID",
                                       "NUMBER", "REF", "SLUG", NULL};

char *words_of(const char *name)
{
    GString *words = g_string_new(NULL);
    for (const char *at = name; *at && words->len < MAX_NAME_LENGTH; at++) {
        if (!g_ascii_isalpha(*at))
            continue;
        if (words->len > 0 &&
            (!g_ascii_isalpha(at[-1]) || (g_ascii_isupper(*at) && g_ascii_islower(at[-1]))))
            g_string_append_c(words, '_');
        g_string_append_c(words, g_ascii_toupper(*at));
    }
    return g_string_free(words, FALSE);
}

static char *last_word(char *words)
{
    char *separator = strrchr(words, '_');
    return separator ? separator + 1 : words;
}

static bool ends_in(const char *name, const char *const *choices)
{
    g_autofree char *words = words_of(name);
    return g_strv_contains(choices, last_word(words));
}

char *words_subject(const char *name)
{
    g_autofree char *words = words_of(name);
    char *word = last_word(words);
    if (g_strv_contains(ID_WORDS, word)) {
        word[word > words ? -1 : 0] = '\0';
        word = last_word(words);
    }
    size_t length = strlen(word);
    while (length > 2 && strchr("SEIY", word[length - 1])) /* the endings of plurals */
        length--;
    return g_strndup(word, length);
}

bool words_name_a_version(const char *name)
{
    static const char *const versions[] = {"VERSION", "REVISION", "REV", "ETAG", "CURSOR", NULL};
    return ends_in(name, versions) || g_str_has_prefix(name, "updated");
}

bool words_name_an_id(const char *name)
{
    return ends_in(name, ID_WORDS) || words_name_a_version(name);
}

bool words_are_credential(const char *name, const char *value)
{
    credential_rank_t rank = credential_name_rank(name);
    if (rank == CREDENTIAL_NO || !*value || strcmp(value, "true") == 0 ||
        strcmp(value, "false") == 0 || ends_in(name, (const char *const[]){"TYPE", NULL}))
        return false;
    /* The user must supply whatever is taken out, so a doubtful name needs a telling value. */
    return rank == CREDENTIAL_SURE || (strpbrk(value, G_CSET_DIGITS G_CSET_A_2_Z) &&
                                       strlen(value) >= MIN_DOUBTFUL && !strchr(value, ' '));
}

static size_t count_of(const char *text, const char *characters)
{
    size_t count = 0;
    for (; (text = strpbrk(text, characters)); text++)
        count++;
    return count;
}

static bool is_date_or_amount(const char *value)
{
    size_t digits = strspn(value, G_CSET_DIGITS);
    return (digits == 4 && value[4] == '-' && strspn(value + 5, G_CSET_DIGITS) == 2 &&
            value[7] == '-') ||
           (value[digits] && !value[strspn(value, G_CSET_DIGITS ".,:/+")]);
}

bool words_look_generated(const char *value)
{
    size_t length = strlen(value);
    if (length < MIN_GENERATED || value[strspn(value, LETTERS G_CSET_DIGITS "-_.~+/=%:|!*$\"")] ||
        strstr(value, "://") || is_date_or_amount(value) ||
        (*value == '/' && value[length - 1] != '='))
        return false;
    return strpbrk(value, G_CSET_DIGITS) ||
           (length >= MIN_RANDOM && 4 * count_of(value, G_CSET_A_2_Z) > length &&
            4 * count_of(value, G_CSET_a_2_z) > length);
}

bool words_look_random(const char *value)
{
    size_t length = strlen(value);
    return length >= MIN_RANDOM && words_look_generated(value) &&
           (g_uuid_string_is_valid(value) || MIN_RANDOM * count_of(value, "-_.") <= 2 * length);
}

bool words_look_fixed(const char *text)
{
    size_t length = strlen(text), digits = count_of(text, G_CSET_DIGITS);
    return length <= MAX_NAME_LENGTH && strpbrk(text, LETTERS) &&
           !text[strspn(text, LETTERS G_CSET_DIGITS "-_.$@")] && !words_look_random(text) &&
           (digits == 0 || (digits == 1 && g_ascii_isdigit(text[length - 1]) &&
                            g_ascii_isalpha(text[length - 2])));
}
