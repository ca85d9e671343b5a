/* Durations, rates and sizes as people write them. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"

/* Seconds ("90", "0.5") or parts with units ("250ms", "1h30m"). Never negative. */
bool units_parse_duration(const char *text, usec_t *duration, GError **error);

/* "50", "50/s" or "3000/m", as a number for each second. */
bool units_parse_rate(const char *text, double *per_second, GError **error);

/* Short text returned by value, for use as a printf argument: units_duration(t).text */
typedef struct {
    char text[32];
} units_text_t;

units_text_t units_duration(usec_t duration); /* "250ms", "1.5s", "1h30m" */
units_text_t units_count(int64_t count);      /* "1,234,567" */
units_text_t units_bytes(int64_t bytes);      /* "4.2 MB" */
