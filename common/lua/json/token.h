/* The tokens of RFC 8259. A reader takes a position and returns the one after its token, or NULL
 * once it has noted a problem. They are inline so that the position stays in a register. */
#pragma once

#include <math.h>

#include "common/lua/json/block.h"
#include "common/lua/json/number.h"

typedef struct {
    const char *end; /* of the text, or of as much of it as is UTF-8 */
    const char *problem, *problem_at;
} json_reader_t;

typedef struct {
    view_t text; /* between the quotes */
    bool has_escapes;
} json_string_t;

static inline const char *json_fail(json_reader_t *self, const char *at, const char *problem)
{
    self->problem = problem;
    self->problem_at = at;
    return NULL;
}

JSON_INLINE unsigned char json_peek(const json_reader_t *self, const char *at)
{
    return G_LIKELY(at < self->end) ? (unsigned char)*at : 0;
}

JSON_INLINE bool json_has_word(const json_reader_t *self, const char *at, const char *word)
{
    return (size_t)(self->end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

/* Never fails. Gives the byte that it stops at, or 0 at the end. */
JSON_INLINE const char *json_skip_space(const json_reader_t *self, const char *at,
                                        unsigned char *next)
{
    while (G_UNLIKELY((*next = json_peek(self, at)) <= ' ')) {
        if (*next != ' ' && *next != '\n' && *next != '\r' && *next != '\t')
            break;
        if ((*next = json_peek(self, ++at)) > ' ')
            break;
        if (self->end - at >= JSON_BLOCK) {
            json_block_t block = json_block_load(at);
            at += __builtin_ctz(~json_block_mask((block == ' ') | (block == '\t')));
        }
    }
    return at;
}

/* From just after the backslash. */
const char *json_read_escape(json_reader_t *self, const char *at);

/* Writes the bytes that a string with escapes stands for, and returns how many. `out` needs the
 * length of its text and one block more. */
size_t json_unescape(view_t text, char *out);

/* From just after the opening quote. */
JSON_INLINE const char *json_read_string(json_reader_t *self, const char *at, json_string_t *string)
{
    const char *start = at;
    string->has_escapes = false;
    for (;;) {
        json_block_t block = json_block_load_before(at, self->end);
        unsigned specials = json_block_specials(block);
        if (specials == 0) {
            at += JSON_BLOCK;
            continue;
        }
        at += (unsigned)__builtin_ctz(specials);
        if (G_LIKELY(json_block_mask(block == '"') & specials & -specials))
            break;
        if (json_peek(self, at) != '\\')
            return json_fail(self, at,
                             at == self->end ? "a string is not UTF-8"
                                             : "a string holds a control character");
        string->has_escapes = true;
        if (!(at = json_read_escape(self, at + 1)))
            return NULL;
    }
    string->text = (view_t){start, (size_t)(at - start)};
    return at + 1;
}

/* Appends one or more digits to `value`, which may overflow. */
JSON_INLINE const char *json_read_digits(json_reader_t *self, const char *at, uint64_t *value)
{
    const char *start = at;
    for (unsigned digit; (digit = json_peek(self, at) - (unsigned)'0') < 10; at++)
        *value = *value * 10 + digit;
    return at > start ? at : json_fail(self, at, "expected a digit");
}

/* From just after the e. One too long to add up is given as large, which json_number_to_double
 * leaves to the C library. */
JSON_INLINE const char *json_read_exponent(json_reader_t *self, const char *at, int64_t *exponent)
{
    enum { MAX_DIGITS = 15 };
    unsigned char sign = json_peek(self, at);
    const char *first = at + (sign == '+' || sign == '-');
    uint64_t size = 0;
    if (!(at = json_read_digits(self, first, &size)))
        return NULL;
    *exponent += at - first > MAX_DIGITS ? INT64_MAX / 2 : (sign == '-' ? -1 : 1) * (int64_t)size;
    return at;
}

JSON_INLINE const char *json_read_number(json_reader_t *self, const char *at, json_number_t *number)
{
    const char *start = at, *first = at + (*at == '-');
    uint64_t digits = 0;
    at = json_peek(self, first) == '0' ? first + 1 : json_read_digits(self, first, &digits);
    if (!at)
        return NULL;
    const char *point = at;
    if (json_peek(self, at) == '.' && !(at = json_read_digits(self, at + 1, &digits)))
        return NULL;
    int64_t decimals = at > point ? at - point - 1 : 0, exponent = -decimals;
    if (G_UNLIKELY(json_peek(self, at) == 'e' || json_peek(self, at) == 'E')) {
        if (!(at = json_read_exponent(self, at + 1, &exponent)))
            return NULL;
    }
    *number = (json_number_t){.text = {start, (size_t)(at - start)},
                              .digits = digits,
                              .digit_count = point - first + decimals - (*first == '0'),
                              .exponent = exponent,
                              .whole = at == point};
    if (G_UNLIKELY(number->digit_count + exponent > DBL_MAX_10_EXP) && !number->whole &&
        isinf(json_number_parse(number->text)))
        return json_fail(self, start, "a number is too large");
    return at;
}
