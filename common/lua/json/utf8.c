#include "common/lua/json/utf8.h"

#include "common/lua/json/block.h"

/* The most bytes that follow the first of a character. */
enum { BEHIND = 3, STRIDE = 4 * JSON_BLOCK };

/* Whether any of a block's bytes is wrong, given those that come before it. */
JSON_INLINE bool has_errors(const char *at)
{
    /* With the top bit flipped, signed comparisons order the bytes from 0x00 to 0xff. */
#define BYTE(value) ((int8_t)((value) ^ 0x80))
    json_block_t byte = json_block_load(at) ^ BYTE(0), before = json_block_load(at - 1) ^ BYTE(0);
    json_block_t must_continue = (before > BYTE(0xbf)) |
                                 ((json_block_load(at - 2) ^ BYTE(0)) > BYTE(0xdf)) |
                                 ((json_block_load(at - 3) ^ BYTE(0)) > BYTE(0xef));
    json_block_t continues = (byte & -0x40) == BYTE(0x80);
    json_block_t overlong = ((byte & -2) == BYTE(0xc0)) |
                            ((before == BYTE(0xe0)) & (byte < BYTE(0xa0))) |
                            ((before == BYTE(0xf0)) & (byte < BYTE(0x90)));
    json_block_t surrogate = (before == BYTE(0xed)) & (byte > BYTE(0x9f));
    json_block_t too_large = (byte > BYTE(0xf4)) | ((before == BYTE(0xf4)) & (byte > BYTE(0x8f)));
    return json_block_mask((must_continue ^ continues) | overlong | surrogate | too_large) != 0;
#undef BYTE
}

/* For the first and the last block, which reach outside the text. */
static bool edge_has_errors(view_t text, size_t offset)
{
    char copy[BEHIND + JSON_BLOCK] = {0};
    if (offset > 0)
        memcpy(copy, text.data + offset - BEHIND, BEHIND);
    json_block_t block = json_block_load_before(text.data + offset, text.data + text.length);
    memcpy(copy + BEHIND, &block, JSON_BLOCK);
    return has_errors(copy + BEHIND);
}

JSON_INLINE bool stride_is_ascii(const char *at)
{
    json_block_t all = json_block_load(at - BEHIND);
#pragma GCC unroll 4
    for (int i = 0; i < STRIDE; i += JSON_BLOCK)
        all |= json_block_load(at + i);
    return json_block_mask(all) == 0;
}

bool json_is_utf8(view_t text)
{
    bool wrong = edge_has_errors(text, 0);
    if (text.length < JSON_BLOCK)
        return !wrong;
    size_t offset = JSON_BLOCK;
    for (; offset + STRIDE <= text.length && !wrong; offset += STRIDE) {
        if (stride_is_ascii(text.data + offset))
            continue;
        for (int i = 0; i < STRIDE; i += JSON_BLOCK)
            wrong |= has_errors(text.data + offset + i);
    }
    for (; offset + JSON_BLOCK <= text.length && !wrong; offset += JSON_BLOCK)
        wrong = has_errors(text.data + offset);
    return !wrong && !edge_has_errors(text, offset);
}
