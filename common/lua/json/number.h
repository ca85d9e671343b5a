/* Exact conversions between doubles and decimal text. The numbers that APIs commonly hold take
 * integer arithmetic; the C library, at ten times the cost, does the rest. */
#pragma once

#include <stdint.h>

#include "common/base/view.h"

enum { JSON_NUMBER_SPACE = 48 };

/* A number as it is written: digits × 10^exponent, with the sign in the text. */
typedef struct {
    view_t text;
    uint64_t digits; /* meaningless once they overflow */
    int64_t digit_count, exponent;
    bool whole; /* written with no point and no exponent */
} json_number_t;

/* The nearest double, or an infinity. The first is the C library's. */
double json_number_parse(view_t text);
double json_number_to_double(const json_number_t *number);

/* Writes a finite number: a whole one below 2^63 in full, any other as the first of %.15g, %.16g
 * and %.17g that reads back the same. May use JSON_NUMBER_SPACE bytes. Returns the end. */
char *json_number_write(char *out, double number);
