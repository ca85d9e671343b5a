/* Text in blocks of 16 bytes, in the compiler's vector types. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define JSON_INLINE static inline __attribute__((always_inline))

enum { JSON_BLOCK = 16 };

/* Signed, so bytes outside ASCII are negative. A comparison gives -1 or 0 in each byte. */
typedef int8_t json_block_t __attribute__((vector_size(JSON_BLOCK)));
typedef uint64_t json_words_t __attribute__((vector_size(JSON_BLOCK)));

JSON_INLINE json_block_t json_block_load(const char *at)
{
    json_block_t block;
    memcpy(&block, at, sizeof block);
    return block;
}

/* Up to eight bytes as a word, the first of them lowest, and zeros after the last. */
JSON_INLINE uint64_t json_word_load(const char *at, size_t length)
{
    if (length >= 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        return GUINT64_FROM_LE(word);
    }
    if (length >= 4) {
        uint32_t head, tail;
        memcpy(&head, at, sizeof head);
        memcpy(&tail, at + length - 4, sizeof tail);
        return GUINT32_FROM_LE(head) | (uint64_t)GUINT32_FROM_LE(tail) << 8 * (length - 4);
    }
    const uint8_t *bytes = (const uint8_t *)at;
    return length == 0 ? 0
                       : bytes[0] | (uint64_t)bytes[length / 2] << 8 * (length / 2) |
                             (uint64_t)bytes[length - 1] << 8 * (length - 1);
}

/* Reads nothing from `end` onwards, and gives zeros there. */
JSON_INLINE json_block_t json_block_load_before(const char *at, const char *end)
{
    size_t length = (size_t)(end - at);
    if (G_LIKELY(length >= JSON_BLOCK))
        return json_block_load(at);
    uint64_t high = length > 8 ? json_word_load(end - 8, 8) >> 8 * (JSON_BLOCK - length) : 0;
    return (json_block_t)(json_words_t){GUINT64_TO_LE(json_word_load(at, length)),
                                        GUINT64_TO_LE(high)};
}

/* A bit for each negative byte, the first of them lowest. */
JSON_INLINE unsigned json_block_mask(json_block_t block)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)block);
#else
    const uint64_t gather = 0x0002040810204081;
    json_words_t signs = (json_words_t)block & 0x8080808080808080;
    return (unsigned)(GUINT64_FROM_LE(signs[0]) * gather >> 56 |
                      GUINT64_FROM_LE(signs[1]) * gather >> 56 << 8);
#endif
}

/* A bit for each byte that a JSON string must escape. */
JSON_INLINE unsigned json_block_specials(json_block_t block)
{
    return json_block_mask((block == '"') | (block == '\\') | ((block & -' ') == 0));
}
