#include "common/base/redact/unescape.h"

enum { MAX_CHARACTER_LENGTH = 6, MAX_DIGITS = 7 };

typedef struct {
    size_t length; /* 0: this is no escape */
    gunichar code;
    bool is_byte;
} escape_t;

static bool starts_with(view_t text, size_t at, const char *prefix)
{
    size_t length = strlen(prefix);
    return at + length <= text.length && memcmp(text.data + at, prefix, length) == 0;
}

/* Reads at most `most` digits into `value`, and returns how many there were. */
static size_t read_digits(view_t text, size_t at, size_t most, int base, gunichar *value)
{
    size_t count = 0;
    for (*value = 0; count < most && at + count < text.length; count++) {
        int digit = g_ascii_xdigit_value(text.data[at + count]);
        if (digit < 0 || digit >= base)
            break;
        *value = *value * (gunichar)base + (gunichar)digit;
    }
    return count;
}

static bool read_hex(view_t text, size_t at, const char *prefix, size_t digits, gunichar *value)
{
    return starts_with(text, at, prefix) &&
           read_digits(text, at + strlen(prefix), digits, 16, value) == digits;
}

static escape_t read_backslash(view_t text)
{
    static const char letters[] = "\"\\/'bfnrt", meanings[] = "\"\\/'\b\f\n\r\t";
    gunichar code, low;
    if (read_hex(text, 0, "\\x", 2, &code))
        return (escape_t){4, code, true};
    if (read_hex(text, 0, "\\u", 4, &code)) {
        if (code >> 10 == 0xd800 >> 10 && read_hex(text, 6, "\\u", 4, &low))
            return (escape_t){12, 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)), false};
        return (escape_t){6, code, false};
    }
    const char *letter = text.length > 1 && text.data[1] ? strchr(letters, text.data[1]) : NULL;
    return letter ? (escape_t){2, (gunichar)meanings[letter - letters], true} : (escape_t){0};
}

static escape_t read_entity(view_t text)
{
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    static const char meanings[] = "&<>\"'";
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (starts_with(text, 0, names[i]))
            return (escape_t){strlen(names[i]), (gunichar)meanings[i], true};
    if (!starts_with(text, 0, "&#"))
        return (escape_t){0};
    bool hex = starts_with(text, 2, "x");
    gunichar code;
    size_t digits = read_digits(text, 2 + hex, MAX_DIGITS, hex ? 16 : 10, &code);
    size_t end = 2 + hex + digits;
    bool whole = digits > 0 && starts_with(text, end, ";") && g_unichar_validate(code);
    return whole ? (escape_t){end + 1, code, false} : (escape_t){0};
}

static inline escape_t escape_at(view_t text, size_t at)
{
    view_t rest = {text.data + at, text.length - at};
    gunichar code;
    switch (*rest.data) {
    case '%':
        return read_hex(rest, 0, "%", 2, &code) ? (escape_t){3, code, true} : (escape_t){0};
    case '\\':
        return read_backslash(rest);
    case '&':
        return read_entity(rest);
    default:
        return (escape_t){0};
    }
}

bool unescaped_init(unescaped_t *self, view_t text)
{
    size_t first = 0;
    while (first < text.length && escape_at(text, first).length == 0)
        first++;
    if (first == text.length)
        return false;
    /* No escape is shorter than what it stands for. */
    *self = (unescaped_t){g_string_sized_new(text.length), g_new(size_t, text.length + 1)};
    for (size_t at = 0; at < text.length;) {
        escape_t escape = escape_at(text, at);
        if (escape.length == 0)
            escape = (escape_t){1, (guchar)text.data[at], true};
        char bytes[MAX_CHARACTER_LENGTH] = {(char)escape.code};
        int count = escape.is_byte ? 1 : g_unichar_to_utf8(escape.code, bytes);
        for (int i = 0; i < count; i++) {
            self->origins[self->text->len] = at;
            g_string_append_c(self->text, bytes[i]);
        }
        at += escape.length;
    }
    self->origins[self->text->len] = text.length;
    return true;
}

void unescaped_clear(unescaped_t *self)
{
    g_string_free(self->text, TRUE);
    g_free(self->origins);
}
