#include "common/base/redact/named_values.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/base/credential_names.h"
#include "common/base/invariant.h"

/* compile() puts the patterns of credential_names.h in place of these. */
#define SURE "<sure name>"
#define LIKELY "<likely name>"
#define POSSIBLE "<possible name>"

/* What a name such as "/reset?token={token}" has in place of a value. */
#define NO_STAND_IN "(?!(?:\\$?\\{\\w++\\}|\\[\\w++\\]|\\.\\.\\.)(?:[&;,:/?)\\s\"'<]|\\z))"

/* What follows this is hidden. */
#define HIDE "\\K" NO_STAND_IN

/* These come after a name. */
#define IN_JSON "\"\\s*+:\\s*+\\[?(?:\"" HIDE "(?:[^\"\\\\]++|\\\\.)++|\\K[\\d.-]++)"
#define IN_SINGLE_QUOTES "'\\s*+:\\s*+'" HIDE "[^']++"
#define IN_MULTIPART "\"\\r\\n(?:[^\\r\\n]++\\r\\n){0,3}\\r\\n" HIDE "[^\\r]++"
#define ATTRIBUTE " [\\w:-]++=[\"'][^\"'<>]{0,200}+[\"']"
#define IN_MARKUP                                                                                  \
    "[\"'](?:" ATTRIBUTE "){0,5}? (?:value|content)=[\"']" HIDE "[^\"']++|"                        \
    "(?:" ATTRIBUTE "){0,5}>" HIDE "[^<]++(?=</|<?\\z)"
#define IN_DOCUMENT IN_JSON "|" IN_SINGLE_QUOTES "|" IN_MULTIPART "|" IN_MARKUP
#define FIELD "[^&;\\s\"'<]"
#define QUOTED_FIELD "=(?:\"" HIDE "[^\"\\r\\n]++|'" HIDE "[^'\\r\\n]++)"
#define IN_FORM QUOTED_FIELD "|=" HIDE FIELD "++"
#define IN_SENTENCE QUOTED_FIELD "|=(?!=)" HIDE FIELD "+(?<![,:)])"

/* Eight characters or more that are not a word: there is a digit, or a capital inside. */
#define TOKEN_CHARACTER "[\\w.~+/=%-]"
#define NO_WORD "(?=" TOKEN_CHARACTER "{1,64}?(?-i:[A-Z0-9]))" TOKEN_CHARACTER "{8,}+(?!:)"

#define HEADER_NAME(name) "^[\\w-]{0,40}?" name ": *+"
#define REST_OF_LINE HIDE "[^\\r\\n]++"

static const char *const EVERYWHERE[] = {
    "\\b(?:proxy-)?auth(?:orization|entication): *+(?:basic|bearer|digest) " REST_OF_LINE,
    "\\bset-cookie: *+[^=\\s]*+=" HIDE "[^;\\r\\n]++",
    "\\bcookie: *+[^=\\s]*+=" REST_OF_LINE,
    "://" HIDE "[^/@\\s\"]++(?=@)",
    /* A path goes on after its parameter. */
    "/[\\w.-]{0,32}+;[\\w.-]{0,40}?" LIKELY "=" HIDE "[^/?&;\\s\"'<]+(?<![,:)])",
    LIKELY "(?:" IN_DOCUMENT ")",
    "\\b(?:bearer|basic) \\K" NO_WORD,
    "\\b(?-i:eyJ)[\\w-]{8,}+\\.[\\w.-]++",
    NULL,
};

static const char *const ONLY[][8] = {
    /* "auth: log in" is no header, and "sort_key=price" tells one row from another. */
    [IN_MESSAGE] = {"(?<=\\r\\n)" HEADER_NAME(LIKELY) REST_OF_LINE, SURE "(?:" IN_SENTENCE ")",
                    LIKELY ": \\K" NO_WORD, POSSIBLE "=\\K" NO_WORD},
    [IN_HTTP] = {"^(?:proxy-)?auth(?:orization|entication): *+(?:\\w++ )?+" REST_OF_LINE,
                 HEADER_NAME("(?!(?:set-)?cookie|auth(?:orization|entication):)" LIKELY)
                     REST_OF_LINE,
                 LIKELY "(?:" IN_FORM ")",
                 /* An OAuth code travels in a URL or form. In JSON, a "code" names an error. */
                 POSSIBLE "=" HIDE FIELD "{8,}+", "\\bbearer \\K" TOKEN_CHARACTER "{8,}+"},
};

static pcre2_code *compile(text_kind_t kind)
{
    static const char *const names[] = {
        [CREDENTIAL_POSSIBLE] = POSSIBLE, [CREDENTIAL_LIKELY] = LIKELY, [CREDENTIAL_SURE] = SURE};
    g_autofree char *shared = g_strjoinv("|", (char **)EVERYWHERE);
    g_autofree char *own = g_strjoinv("|", (char **)ONLY[kind]);
    g_autoptr(GString) pattern = g_string_new(NULL);
    g_string_printf(pattern, "%s|%s", shared, own);
    for (credential_rank_t rank = CREDENTIAL_POSSIBLE; rank <= CREDENTIAL_SURE; rank++) {
        g_autofree char *words = credential_name_pattern(rank);
        g_string_replace(pattern, names[rank], words, 0);
    }
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern->str, pattern->len,
                                     PCRE2_CASELESS | PCRE2_MULTILINE, &error, &offset, NULL);
    INVARIANT(code);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

/* Each pattern needs one of these, and most names and messages have none. */
static bool has_sign(view_t text)
{
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (byte == '=' || byte == ':' || byte == '>' || byte == '\r')
            return true;
        if (i >= 2 && ((byte == 'J' && text.data[i - 1] == 'y') ||
                       (byte == ' ' && (g_ascii_strncasecmp(text.data + i - 2, "er", 2) == 0 ||
                                        g_ascii_strncasecmp(text.data + i - 2, "ic", 2) == 0))))
            return true;
    }
    return false;
}

void named_values_find(text_kind_t kind, view_t text, GArray **spans)
{
    static pcre2_code *codes[G_N_ELEMENTS(ONLY)];
    static pcre2_match_data *match;
    if (!has_sign(text))
        return;
    if (!codes[kind])
        codes[kind] = compile(kind);
    if (!match)
        match = pcre2_match_data_create(1, NULL);
    for (size_t at = 0; at < text.length;) {
        int result =
            pcre2_match(codes[kind], (PCRE2_SPTR)text.data, text.length, at, 0, match, NULL);
        if (result == PCRE2_ERROR_NOMATCH)
            return;
        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(match);
        /* What cannot be searched is hidden. */
        span_t span =
            result < 0 ? (span_t){at, text.length, NULL} : (span_t){found[0], found[1], NULL};
        spans_add(spans, span);
        at = span.end;
    }
}
