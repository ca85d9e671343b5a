#include "common/lua/json/writer.h"

#include "common/lua/json/utf8.h"

enum { LONGEST_ESCAPE = 6 };

void json_writer_grow(json_writer_t *self, size_t space)
{
    size_t length = json_writer_length(self);
    json_writer_end(self);
    g_string_set_size(self->text, length + space);
    *self = json_writer_begin(g_string_truncate(self->text, length));
}

static char *write_escape(char *out, unsigned char byte)
{
    static const char LETTERS[] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                   ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    static const char HEX[] = "0123456789abcdef";
    if (LETTERS[byte])
        return mempcpy(out, (char[]){'\\', LETTERS[byte]}, 2);
    return mempcpy(out, (char[]){'\\', 'u', '0', '0', HEX[byte >> 4], HEX[byte & 0xf]},
                   LONGEST_ESCAPE);
}

bool json_write_string(json_writer_t *self, view_t text)
{
    /* There is always room for the rest of the text, unescaped, and for a block past it. */
    enum { SPARE = JSON_BLOCK + 2 };
    const char *at = text.data, *end = at + text.length;
    char *out = json_writer_reserve(self, text.length + SPARE);
    json_block_t seen = {0};
    *out++ = '"';
    for (;;) {
        json_block_t block = json_block_load_before(at, end);
        memcpy(out, &block, JSON_BLOCK);
        seen |= block;
        unsigned specials = json_block_specials(block);
        if (specials == 0) {
            at += JSON_BLOCK;
            out += JSON_BLOCK;
            continue;
        }
        size_t plain = (size_t)__builtin_ctz(specials);
        if (G_LIKELY(at + plain == end))
            break;
        at += plain;
        self->at = out + plain;
        out = json_writer_reserve(self, (size_t)(end - at) + LONGEST_ESCAPE + SPARE);
        out = write_escape(out, (unsigned char)*at++);
    }
    out += end - at;
    *out = '"';
    self->at = out + 1;
    return json_block_mask(seen) == 0 || json_is_utf8(text);
}
