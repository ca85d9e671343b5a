#include "master/summary/format.h"

#include <math.h>
#include <string.h>

static units_text_t with_digits(double number, int digits, bool trim)
{
    units_text_t out;
    double size = fabs(number);
    if (!(size < 1e15)) {
        g_snprintf(out.text, sizeof out.text, "%.3g", number);
        return out;
    }
    int decimals = digits;
    while (decimals > 0 && size >= pow(10, digits - decimals) - 0.5 * pow(10, -decimals))
        decimals--;
    if (decimals == 0 || size == 0)
        return units_count(llround(number));
    size_t length = (size_t)g_snprintf(out.text, sizeof out.text, "%.*f", decimals, number);
    while (trim && strchr(out.text, '.') && strchr("0.", out.text[length - 1]))
        out.text[--length] = '\0';
    return out;
}

units_text_t format_number(double number)
{
    return with_digits(number, 3, false);
}

units_text_t format_brief(double number)
{
    return with_digits(number, 4, true);
}

units_text_t format_share(double ratio)
{
    if (ratio > 0 && ratio < 1e-5)
        return (units_text_t){"<0.001%"};
    if (ratio > 0.999 && ratio < 1)
        return (units_text_t){">99.9%"};
    units_text_t out = with_digits(ratio * 100, 3, true);
    g_strlcat(out.text, "%", sizeof out.text);
    return out;
}

units_text_t format_reading(double value, const char *unit)
{
    const double largest_size = 1e18;
    if (g_str_equal(unit, "ratio"))
        return format_share(value);
    bool is_size = g_str_has_prefix(unit, "bytes") && value >= 0 && value < largest_size;
    units_text_t out = is_size ? units_bytes(llround(value)) : format_brief(value);
    if (g_str_has_suffix(unit, "per_s"))
        g_strlcat(out.text, "/s", sizeof out.text);
    return out;
}

units_text_t format_seconds(double seconds)
{
    const double longest = 1e9;
    return units_duration(llround(CLAMP(seconds, 0, longest) * 100) * (SECOND / 100));
}

units_text_t format_utc(usec_t since_epoch)
{
    units_text_t out;
    time_t seconds = since_epoch / SECOND;
    struct tm parts;
    size_t length = strftime(out.text, sizeof out.text, "%FT%T", gmtime_r(&seconds, &parts));
    g_snprintf(out.text + length, sizeof out.text - length, ".%03dZ",
               (int)(since_epoch % SECOND / MILLISECOND));
    return out;
}
