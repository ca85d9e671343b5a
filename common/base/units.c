#include "common/base/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define DAY (24 * HOUR)
#define MAX_DURATION (3650 * DAY)

/* Largest first, the order in which the parts of a duration are written. */
static const struct {
    const char *name;
    usec_t length;
} time_units[] = {{"d", DAY},    {"h", HOUR},         {"m", MINUTE},
                  {"s", SECOND}, {"ms", MILLISECOND}, {"us", 1}};

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, " \t");
}

/* Reads a decimal without a sign, and moves past it and any spaces after it. */
static bool take_number(const char **at, double *number)
{
    char *end;
    *number = g_ascii_strtod(*at, &end);
    size_t length = (size_t)(end - *at);
    bool decimal = strspn(*at, DIGITS ".") > 0 && strspn(*at, DIGITS ".eE+-") >= length;
    *at = skip_spaces(end);
    return length > 0 && decimal && isfinite(*number);
}

/* Reads a unit of time and moves past it. Returns its length, or 0 if there is none. */
static usec_t take_unit(const char **at)
{
    size_t length = 0;
    while (g_ascii_isalpha((*at)[length]))
        length++;
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        const char *name = time_units[i].name;
        if (length == strlen(name) && g_ascii_strncasecmp(*at, name, length) == 0) {
            *at = skip_spaces(*at + length);
            return time_units[i].length;
        }
    }
    return 0;
}

static bool sum_parts(const char *at, double *total)
{
    *total = 0;
    usec_t previous = NEVER;
    do {
        double number;
        if (!take_number(&at, &number))
            return false;
        usec_t unit = !*at && previous == NEVER ? SECOND : take_unit(&at);
        if (unit == 0 || unit >= previous)
            return false;
        *total += number * (double)unit;
        previous = unit;
    } while (*at);
    return true;
}

bool units_parse_duration(const char *text, usec_t *duration, GError **error)
{
    const char *start = skip_spaces(text);
    double total;
    if (*start == '-' && sum_parts(start + 1, &total))
        return error_set(error, "\"%s\" is negative, which a duration cannot be", text);
    if (!sum_parts(start, &total))
        return error_set(error, "\"%s\" is not a duration such as 90, 0.5, 250ms or 1h30m", text);
    if (total > (double)MAX_DURATION)
        return error_set(error, "\"%s\" is longer than ten years", text);
    *duration = llround(total);
    return true;
}

bool units_parse_rate(const char *text, double *per_second, GError **error)
{
    const char *at = skip_spaces(text);
    double number;
    usec_t unit = take_number(&at, &number) ? SECOND : 0;
    if (unit && *at == '/') {
        at = skip_spaces(at + 1);
        unit = take_unit(&at);
    }
    if (unit < SECOND || *at)
        return error_set(error, "\"%s\" is not a rate such as 50, 50/s or 3000/m", text);
    *per_second = number / clock_seconds(unit);
    return true;
}

static void G_GNUC_PRINTF(2, 3) append(units_text_t *out, const char *format, ...)
{
    size_t used = strlen(out->text);
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(out->text + used, sizeof out->text - used, format, arguments);
    va_end(arguments);
}

units_text_t units_duration(usec_t duration)
{
    units_text_t out = {""};
    if (duration != 0 && duration < SECOND) {
        append(&out, "%gms", (double)duration / MILLISECOND);
        return out;
    }
    usec_t rounded = (duration + MILLISECOND / 2) / MILLISECOND * MILLISECOND;
    if (rounded >= HOUR)
        append(&out, "%" G_GINT64_FORMAT "h", rounded / HOUR);
    if (rounded % HOUR >= MINUTE)
        append(&out, "%" G_GINT64_FORMAT "m", rounded % HOUR / MINUTE);
    if (rounded % MINUTE > 0 || rounded == 0)
        append(&out, "%gs", clock_seconds(rounded % MINUTE));
    return out;
}

units_text_t units_count(int64_t count)
{
    char plain[24];
    int length = g_snprintf(plain, sizeof plain, "%" G_GINT64_FORMAT, count);
    units_text_t out = {""};
    char *to = out.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && plain[i - 1] != '-' && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = plain[i];
    }
    return out;
}

units_text_t units_bytes(int64_t bytes)
{
    static const char *const names[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.95 && unit + 1 < G_N_ELEMENTS(names); unit++)
        size /= 1000;
    units_text_t out = {""};
    append(&out, "%.*f %s", unit > 0, size, names[unit]);
    return out;
}
