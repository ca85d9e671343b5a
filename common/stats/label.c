#include "common/stats/label.h"

#include "common/base/redact/redact.h"
#include "common/base/text.h"

#define ELLIPSIS "…"

enum { MAX_CHARACTER_LENGTH = 4, MAX_LINES_LENGTH = 4000 };

bool label_is_plain(view_t text)
{
    if (text.length > LABEL_MAX_LENGTH)
        return false;
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    return true;
}

static char *escape_and_cut(view_t text)
{
    text.length = MIN(text.length, LABEL_MAX_LENGTH + MAX_CHARACTER_LENGTH);
    char *label = text_escaped(text);
    if (strlen(label) > LABEL_MAX_LENGTH) {
        char *cut = g_utf8_find_prev_char(label, label + LABEL_MAX_LENGTH - strlen(ELLIPSIS) + 1);
        memcpy(cut, ELLIPSIS, sizeof ELLIPSIS);
    }
    return label;
}

/* Secrets go first, since a cut or an escape could make one hard to recognise. */
char *label_if_different(view_t text)
{
    text.length = MIN(text.length, LABEL_MAX_LENGTH + REDACT_MARGIN);
    GString *redacted = redact_if_secret(text);
    if (redacted)
        text = (view_t){redacted->str, redacted->len};
    char *label = label_is_plain(text) ? NULL : escape_and_cut(text);
    char *plain = redacted ? g_string_free(redacted, label != NULL) : NULL;
    return label ? label : plain;
}

char *label_new(view_t text)
{
    char *label = label_if_different(text);
    return label ? label : g_strndup(text.length > 0 ? text.data : "", text.length);
}

char *label_new_lines(view_t text)
{
    g_autoptr(GString) redacted = redact_if_secret(text);
    if (redacted)
        text = (view_t){redacted->str, redacted->len};
    GString *out = g_string_new(NULL);
    for (size_t at = 0; at < text.length && out->len < MAX_LINES_LENGTH;) {
        for (; at < text.length && text.data[at] == '\t' && out->len < MAX_LINES_LENGTH; at++)
            g_string_append(out, "  ");
        const char *end = memchr(text.data + at, '\n', text.length - at);
        view_t line = {text.data + at, end ? (size_t)(end - text.data) - at : text.length - at};
        g_autofree char *label = escape_and_cut(line);
        g_string_append_printf(out, "%s%s", label, end ? "\n" : "");
        at += line.length + 1;
    }
    return g_string_free(out, FALSE);
}
