#include "common/lua/json/number.h"

#include <glib.h>
#include <math.h>

typedef unsigned __int128 uint128_t;

enum {
    MAX_DIGITS = 19,      /* that always fit in 64 bits */
    MAX_EXACT_POWER = 22, /* of ten, in a double */
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023,
};

static const double TENS[MAX_EXACT_POWER + 1] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

typedef union {
    double value;
    uint64_t bits;
} double_bits_t;

static double power_of_two(int power)
{
    return (double_bits_t){.bits = (uint64_t)(EXPONENT_BIAS + power) << FRACTION_BITS}.value;
}

static uint64_t power_of_five(int power)
{
    return (uint64_t)(int64_t)(TENS[power] * power_of_two(-power));
}

/* The double nearest to digits / 10^decimals. */
static double divide(uint64_t digits, int decimals)
{
    /* One operation on two exact doubles is correctly rounded. */
    if (digits >> (FRACTION_BITS + 1) == 0)
        return (double)(int64_t)digits / TENS[decimals];

    /* So is a quotient of 62 or 63 bits whose last bit tells whether there was a remainder. */
    uint64_t divisor = power_of_five(decimals);
    int divisor_shift = __builtin_clzll(divisor), shift = 62 + __builtin_clzll(digits);
    divisor <<= divisor_shift;
    uint128_t dividend = (uint128_t)digits << shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= quotient * divisor != (uint64_t)dividend;
    return (double)(int64_t)quotient * power_of_two(divisor_shift - shift - decimals);
}

double json_number_parse(view_t text)
{
    g_autofree char *terminated = g_strndup(text.data, text.length);
    return g_ascii_strtod(terminated, NULL);
}

double json_number_to_double(const json_number_t *number)
{
    double sign = number->text.data[0] == '-' ? -1 : 1;
    if (number->digit_count <= MAX_DIGITS && llabs(number->exponent) <= MAX_EXACT_POWER) {
        if (number->exponent <= 0)
            return sign * divide(number->digits, (int)-number->exponent);
        if (number->digits >> (FRACTION_BITS + 1) == 0)
            return sign * (double)number->digits * TENS[number->exponent];
    }
    return json_number_parse(number->text);
}

/* The eight digits of a number below 10^8, one in each byte, the first of them lowest. Each step
 * halves all the groups at once, and divides by multiplying. */
static inline uint64_t spread_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

static void store_digits(char *out, uint64_t digits)
{
    uint64_t text = GUINT64_TO_LE(digits | 0x3030303030303030);
    memcpy(out, &text, sizeof text);
}

/* With zeros in front, if it has fewer than `width` digits. */
static char *write_digits(char *out, uint64_t number, int width)
{
    if (number >= 100000000 || width > 8) {
        out = write_digits(out, number / 100000000, MAX(width - 8, 1));
        store_digits(out, spread_digits(number % 100000000));
        return out + 8;
    }
    uint64_t digits = spread_digits(number);
    int zeros = __builtin_ctzll(digits | UINT64_C(1) << 8 * (8 - width)) / 8;
    store_digits(out, digits >> 8 * zeros);
    return out + 8 - zeros;
}

/* number × 10^decimals, rounded to the nearest whole number, or to the even one of two. */
static uint64_t multiply(double number, int decimals)
{
    uint64_t bits = (double_bits_t){number}.bits, one = UINT64_C(1) << FRACTION_BITS;
    int shift = EXPONENT_BIAS + FRACTION_BITS - (int)(bits >> FRACTION_BITS) - decimals;
    uint128_t twice = (uint128_t)(bits % one + one) * power_of_five(decimals) * 2;
    uint128_t odd = twice >> (shift + 1) & 1;
    return (uint64_t)((twice + ((uint128_t)1 << shift) - 1 + odd) >> (shift + 1));
}

/* For a number with a fraction, from 0.0001 to 10^14, which %g writes with no exponent. */
static char *write_decimal(char *out, double number)
{
    /* Most have few decimals. Up to 15 digits that read back the same are those of %.15g. */
    int decimals = 4;
    uint64_t digits = (uint64_t)(int64_t)(number * 1e4 + 0.5);
    if (number >= 1e11 || divide(digits, decimals) != number) {
        /* From 15 significant digits to 17, which always do. */
        for (decimals = 18; number * 1e4 >= TENS[19 - decimals];)
            decimals--;
        while (divide(digits = multiply(number, decimals), decimals) != number)
            decimals++;
    }
    uint64_t whole = (uint64_t)(int64_t)number;
    out = write_digits(out, whole, 1);
    *out++ = '.';
    out = write_digits(out, digits - (whole * power_of_five(decimals) << decimals), decimals);
    while (out[-1] == '0')
        out--;
    return out;
}

char *json_number_write(char *out, double number)
{
    static const char *const FORMATS[] = {"%.15g", "%.16g", "%.17g"};
    *out = '-';
    out += number < 0;
    number = fabs(number);
    if (number < 0x1p63 && number == (double)(int64_t)number)
        return write_digits(out, (uint64_t)(int64_t)number, 1);
    if (number >= 1e-4 && number < 1e14)
        return write_decimal(out, number);
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        g_ascii_formatd(out, G_ASCII_DTOSTR_BUF_SIZE, FORMATS[i], number);
        if (g_ascii_strtod(out, NULL) == number)
            break;
    }
    return out + strlen(out);
}
