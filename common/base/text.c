#include "common/base/text.h"

#include "common/base/redact/redact.h"

enum { MAX_WORD_LENGTH = 64 };

/* The length of the character at `at` if it can be shown as it is, else 0. */
static size_t showable_length(const char *at, const char *end)
{
    gunichar character = g_utf8_get_char_validated(at, end - at);
    if (!g_unichar_validate(character) || g_unichar_iscntrl(character))
        return 0;
    return (size_t)(g_utf8_next_char(at) - at);
}

static void append_escaped(GString *out, view_t text, const char *quoted, bool decimal)
{
    for (size_t i = 0; i < text.length;) {
        const char *at = text.data + i;
        size_t length = showable_length(at, text.data + text.length);
        if (length > 0 && strchr(quoted, *at))
            g_string_append_c(out, '\\');
        if (length > 0)
            g_string_append_len(out, at, (gssize)length);
        else if (*at == '\n' || *at == '\r' || *at == '\t')
            g_string_append(out, *at == '\n' ? "\\n" : *at == '\r' ? "\\r" : "\\t");
        else
            g_string_append_printf(out, decimal ? "\\%03u" : "\\x%02x", (unsigned char)*at);
        i += MAX(length, 1);
    }
}

char *text_escaped(view_t text)
{
    GString *out = g_string_sized_new(text.length);
    append_escaped(out, text, "", false);
    return g_string_free(out, FALSE);
}

char *text_printable(view_t text)
{
    g_autoptr(GString) redacted = redact_if_secret(text);
    return text_escaped(redacted ? (view_t){redacted->str, redacted->len} : text);
}

char *text_lua_literal(view_t text)
{
    GString *out = g_string_new("\"");
    append_escaped(out, text, "\"\\", true);
    return g_string_free(g_string_append_c(out, '"'), FALSE);
}

/* Edits from a to b, where swapping two neighbours is one and letter case is none. */
static size_t edit_distance(view_t a, view_t b)
{
    guint8 cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (guint8)(i + j);
                continue;
            }
            bool same = g_ascii_tolower(a.data[i - 1]) == g_ascii_tolower(b.data[j - 1]);
            int best = MIN(cost[i - 1][j - 1] + !same, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (guint8)best;
        }
    }
    return cost[a.length][b.length];
}

const char *text_nearest(const char *word, const char *const *known)
{
    view_t typed = view_of(word);
    const char *nearest = NULL;
    size_t shortest = MAX(typed.length / 2, 1) + 1;
    for (; *known && typed.length <= MAX_WORD_LENGTH; known++) {
        view_t candidate = view_of(*known);
        size_t distance =
            candidate.length <= MAX_WORD_LENGTH ? edit_distance(typed, candidate) : shortest;
        if (distance < shortest) {
            shortest = distance;
            nearest = *known;
        }
    }
    return nearest;
}

void text_append_count(GString *out, guint64 count)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + count % 10);
    while ((count /= 10) > 0);
    g_string_append_len(out, first, end - first);
}
