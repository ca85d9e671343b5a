#include "common/base/redact/named_values.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/base/invariant.h"
#include "common/base/redact/credential_names.h"

/* In the patterns, what follows \K is hidden. These come after a name. */
#define STRING "(?:[^\"\\\\]++|\\\\.)"
#define JSON_VALUE "\"\\s*+(?:,\\s*+\"value\"\\s*+)?:\\s*+(?:\\[\\s*+)?"
#define STRINGS STRING "++(?:\"\\s*+,\\s*+\"" STRING "*+(?=\"\\s*+[,\\]]|\"?\\z))*+"
#define IN_JSON JSON_VALUE "\"\\K" STRINGS
#define JSON_NUMBER(digits) JSON_VALUE "\\K[\\d.-]{" digits ",}+"
#define OBJECT "(?<object>\\{(?:[^{}\"]++|\"" STRING "*+\"?|(?&object))*+\\}?)"
#define IN_JSON_OBJECTS JSON_VALUE "\\K" OBJECT "(?:\\s*+,\\s*+(?&object))*+"
#define IN_CODE "(?:: *+| = )(?:\"\\K" STRING "++|'\\K[^'\\r\\n]++)"
#define IN_SINGLE_QUOTES "'\\s*+:\\s*+'\\K[^']++"
#define IN_MULTIPART "\"\\r\\n(?:[^\\r\\n]++\\r\\n){0,3}\\r\\n\\K[^\\r]++"
#define ATTRIBUTES "(?: [\\w:-]++=[\"'][^\"'<>]{0,200}+[\"']){0,5}?"
#define IN_ATTRIBUTE "[\"']" ATTRIBUTES " (?:value|content)=[\"']\\K[^\"']++"
#define IN_ELEMENT ATTRIBUTES ">\\K[^<]++"
#define IN_CDATA ATTRIBUTES ">\\s*+<!\\[CDATA\\[\\K(?:[^\\]]++|\\](?!\\]>))++"
#define IN_QUOTES "=(?:\"\\K[^\"\\r\\n]++|'\\K[^'\\r\\n]++)"
#define IN_HEADER ": *+\\K[^\\r\\n]++"
#define FIELD "[^&;\\s\"'<]"
#define BEFORE_PUNCTUATION "(?<![,:)])"

/* Eight characters or more that are not a word: there is a digit, or a capital inside. */
#define TOKEN "[\\w.~+/=%-]"
#define NO_WORD "(?=" TOKEN "{1,64}?(?-i:[A-Z0-9]))" TOKEN "{8,}+(?!:)"

#define AUTHORIZATION "auth(?:orization|entication): *+"

/* These need no name. */
#define IN_URL "://\\K[^/@\\s\"]++(?=@)"
#define WEB_TOKEN "(?<![\\w-])(?-i:eyJ)[\\w-]{8,}+\\.[\\w.-]++"
#define BASIC "\\bbasic \\K" NO_WORD

/* This comes before a name. */
#define BEFORE_NAME                                                                                \
    " (?:value|content)=[\"']\\K[^\"']++(?=[\"']" ATTRIBUTES " name=[\"'][^\"']{0,40}?"

enum { MAX_NAME_LENGTH = 40 };

/* What comes before a name. */
typedef enum { ANYTHING, LINE_START, RETURN_AND_NEWLINE, PATH_SEGMENT } place_t;

/* Each is tried where a word of the list starts, and the first that matches decides. Messages have
 * narrower rules: "auth: log in" is no header, and "sort_key=price" tells one row from another. */
static const struct {
    unsigned kinds;
    place_t place;
    credential_rank_t least; /* of the name before `pattern`; CREDENTIAL_NO if that has its own */
    const char *pattern;
} rules[] = {
    {IN_ANY, ANYTHING, CREDENTIAL_NO, AUTHORIZATION "(?:basic|bearer|digest) \\K[^\\r\\n]++"},
    {IN_HTTP, LINE_START, CREDENTIAL_NO, AUTHORIZATION "(?:\\w++ )?\\K[^\\r\\n]++"},
    {IN_ANY, ANYTHING, CREDENTIAL_NO, "(?<=set-)cookie: *+[^=\\s]{0,200}+=\\K[^;\\r\\n]++"},
    {IN_ANY, ANYTHING, CREDENTIAL_NO, "cookie: *+[^=\\s]{0,200}+=\\K[^\\r\\n]++"},
    {IN_HTTP, LINE_START, CREDENTIAL_LIKELY, IN_HEADER},
    {IN_MESSAGE, RETURN_AND_NEWLINE, CREDENTIAL_LIKELY, ": *+(?:\\w++ )?\\K[^\\r\\n]++"},
    {IN_ANY, PATH_SEGMENT, CREDENTIAL_LIKELY, "=\\K[^/?&;\\s\"'<]+" BEFORE_PUNCTUATION},
    {IN_ANY, ANYTHING, CREDENTIAL_SURE, IN_JSON_OBJECTS},
    {IN_ANY, ANYTHING, CREDENTIAL_SURE, JSON_NUMBER("1")},
    /* A short number is a count, as in "completion_tokens". */
    {IN_ANY, ANYTHING, CREDENTIAL_LIKELY, JSON_NUMBER("6")},
    {IN_ANY, ANYTHING, CREDENTIAL_LIKELY, IN_CDATA},
    {IN_HTTP, ANYTHING, CREDENTIAL_LIKELY, IN_CODE},
    {IN_ANY, ANYTHING, CREDENTIAL_LIKELY,
     IN_JSON "|" IN_SINGLE_QUOTES "|" IN_MULTIPART "|" IN_ATTRIBUTE "|" IN_ELEMENT "(?=</)"},
    {IN_HTTP, ANYTHING, CREDENTIAL_LIKELY, IN_QUOTES "|=\\K" FIELD "++|" IN_ELEMENT "(?=<?\\z)"},
    {IN_MESSAGE, ANYTHING, CREDENTIAL_SURE, IN_QUOTES "|=(?!=)\\K" FIELD "+" BEFORE_PUNCTUATION},
    {IN_MESSAGE, ANYTHING, CREDENTIAL_LIKELY, ": \\K" NO_WORD},
    /* An OAuth code travels in a URL or form. In JSON, a "code" mostly says what went wrong. */
    {IN_HTTP, ANYTHING, CREDENTIAL_POSSIBLE, "=\\K" FIELD "{8,}+"},
    {IN_MESSAGE, ANYTHING, CREDENTIAL_POSSIBLE, "=\\K" NO_WORD},
    {IN_HTTP, ANYTHING, CREDENTIAL_NO, "\\bbearer \\K" TOKEN "{8,}+"},
    {IN_MESSAGE, ANYTHING, CREDENTIAL_NO, "\\bbearer \\K" NO_WORD},
};

static pcre2_code *compile(credential_rank_t least, const char *rest, uint32_t options)
{
    g_autofree char *name = least == CREDENTIAL_NO ? NULL : credential_name_pattern(least);
    g_autofree char *pattern = g_strdup_printf("%s(?:%s)", name ? name : "", rest);
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_CASELESS | options, &error, &offset, NULL);
    INVARIANT(code);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

/* What cannot be searched counts as a match, and so is hidden. */
static bool match(const pcre2_code *code, view_t text, size_t at, span_t *span)
{
    static pcre2_match_data *data;
    if (!data)
        data = pcre2_match_data_create(1, NULL);
    int result = pcre2_match(code, (PCRE2_SPTR)text.data, text.length, at, 0, data, NULL);
    if (result == PCRE2_ERROR_NOMATCH)
        return false;
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(data);
    *span = result < 0 ? (span_t){at, text.length, NULL} : (span_t){found[0], found[1], NULL};
    return true;
}

/* A name such as "/reset?token={token}" has no value to hide. */
static void add_unless_stand_in(view_t text, span_t span, GArray **spans)
{
    static pcre2_code *stand_in;
    if (!stand_in)
        stand_in =
            compile(CREDENTIAL_NO, "(?:\\$?\\{\\w+\\}|\\[\\w+\\]|\\.\\.\\.)\\z", PCRE2_ANCHORED);
    if (!match(stand_in, (view_t){text.data, span.end}, span.start, &(span_t){0}))
        spans_add(spans, span);
}

static bool is_in_name(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '-' || byte == '.';
}

static size_t name_start(view_t text, size_t at)
{
    size_t start = at;
    while (start > 0 && at - start < MAX_NAME_LENGTH && is_in_name(text.data[start - 1]))
        start--;
    return start;
}

static bool comes_after(view_t text, size_t at, const char *before)
{
    size_t length = strlen(before);
    return at >= length && memcmp(text.data + at - length, before, length) == 0;
}

static bool is_at(place_t place, view_t text, size_t name)
{
    switch (place) {
    case LINE_START:
        return name == 0 || comes_after(text, name, "\n");
    case RETURN_AND_NEWLINE:
        return comes_after(text, name, "\r\n");
    case PATH_SEGMENT:
        return comes_after(text, name, ";") && comes_after(text, name_start(text, name - 1), "/");
    default:
        return true;
    }
}

/* Most words of the list that turn up in names are segments of a path, as in /api/session. */
static bool may_have_value(view_t text, size_t word)
{
    size_t end = word;
    while (end < text.length && end - word < MAX_NAME_LENGTH && is_in_name(text.data[end]))
        end++;
    return end < text.length && text.data[end] != '/' && text.data[end] != '?';
}

static bool match_rules(text_kind_t kind, view_t text, size_t word, span_t *span)
{
    static pcre2_code *codes[G_N_ELEMENTS(rules)];
    size_t name = name_start(text, word);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (!(rules[i].kinds & kind) || !is_at(rules[i].place, text, name))
            continue;
        if (!codes[i])
            codes[i] = compile(rules[i].least, rules[i].pattern, PCRE2_ANCHORED);
        if (match(codes[i], text, word, span))
            return true;
    }
    return false;
}

void named_values_find(text_kind_t kind, view_t text, GArray **spans)
{
    static pcre2_code *unnamed;
    if (!unnamed) {
        g_autofree char *name = credential_name_pattern(CREDENTIAL_LIKELY);
        g_autofree char *pattern =
            g_strconcat(IN_URL "|" WEB_TOKEN "|" BASIC "|" BEFORE_NAME, name, "[\"'])", NULL);
        unnamed = compile(CREDENTIAL_NO, pattern, 0);
    }
    span_t span;
    for (size_t at = 0; at < text.length && match(unnamed, text, at, &span); at = span.end)
        add_unless_stand_in(text, span, spans);
    for (size_t at = 0; (at = credential_name_next_word(text, at)) < text.length;) {
        bool found = may_have_value(text, at) && match_rules(kind, text, at, &span);
        if (found)
            add_unless_stand_in(text, span, spans);
        at = found ? span.end : at + 1;
    }
}
