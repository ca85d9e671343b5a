#include "common/lua/json/token.h"

enum { UNIT_DIGITS = 4, UNIT_ESCAPE = 2 + UNIT_DIGITS };

static const char MEANINGS[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                   ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

const char *json_read_escape(json_reader_t *self, const char *at)
{
    if (MEANINGS[json_peek(self, at)])
        return at + 1;
    if (json_peek(self, at++) != 'u')
        return json_fail(self, at - 1, "unknown escape");
    for (int i = 0; i < UNIT_DIGITS; i++, at++) {
        if (!g_ascii_isxdigit(json_peek(self, at)))
            return json_fail(self, at, "expected four hex digits after \\u");
    }
    return at;
}

static gunichar code_unit(const char *escape)
{
    gunichar unit = 0;
    for (int i = 2; i < UNIT_ESCAPE; i++)
        unit = unit << 4 | (gunichar)((escape[i] & 0xf) + (escape[i] > '9') * 9);
    return unit;
}

/* Half a surrogate pair is valid JSON but has no UTF-8 form, so it becomes U+FFFD. */
static gunichar take_character(const char **at, const char *end)
{
    gunichar high = code_unit(*at);
    *at += UNIT_ESCAPE;
    if ((high & 0xf800) != 0xd800)
        return high;
    gunichar low = end - *at >= UNIT_ESCAPE && memcmp(*at, "\\u", 2) == 0 ? code_unit(*at) : 0;
    if (high >= 0xdc00 || (low & 0xfc00) != 0xdc00)
        return 0xfffd;
    *at += UNIT_ESCAPE;
    return 0x10000 + ((high & 0x3ff) << 10) + (low & 0x3ff);
}

size_t json_unescape(view_t text, char *out)
{
    const char *start = out;
    const char *at = text.data, *end = at + text.length;
    do {
        if (*at != '\\') {
            json_block_t block = json_block_load_before(at, end);
            memcpy(out, &block, JSON_BLOCK);
            int plain = __builtin_ctz(json_block_specials(block) | 1 << JSON_BLOCK);
            at += plain;
            out += plain;
        } else if (at[1] == 'u') {
            out += g_unichar_to_utf8(take_character(&at, end), out);
        } else {
            *out++ = MEANINGS[(unsigned char)at[1]];
            at += 2;
        }
    } while (at < end);
    return (size_t)(out - start);
}
