#include "master/summary/values.h"

#include <math.h>

#include "common/stats/label.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

void value_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

void value_set_count(json_t *object, const char *key, uint64_t count)
{
    value_set(object, key, json_integer((json_int_t)MIN(count, INT64_MAX)));
}

void value_set_number(json_t *object, const char *key, double number)
{
    value_set(object, key, isfinite(number) ? json_real(number) : json_null());
}

json_t *value_label(view_t text)
{
    g_autofree char *label = label_new(text);
    return json_string(label);
}

json_t *value_text_or_null(const char *text)
{
    return text ? value_label(view_of(text)) : json_null();
}

json_t *value_milliseconds(usec_t duration)
{
    return json_real((double)duration / MILLISECOND);
}

json_t *value_seconds_or_null(usec_t duration)
{
    return duration >= 0 && duration < NEVER ? json_real(clock_seconds(duration)) : json_null();
}

json_t *value_rate(double amount, usec_t duration)
{
    return json_real(summary_ratio(amount, clock_seconds(duration)));
}

json_t *value_utc(usec_t since_epoch)
{
    return json_string(format_utc(since_epoch).text);
}

json_t *value_latency(const histogram_t *histogram, bool brief)
{
    static const double percentiles[] = {50, 66, 75, 80, 90, 95, 98, 99, 99.9, 99.99};
    static const struct {
        const char *key;
        bool in_brief;
    } names[] = {{"p50", true}, {"p66", false}, {"p75", false}, {"p80", false},  {"p90", true},
                 {"p95", true}, {"p98", false}, {"p99", true},  {"p99.9", true}, {"p99.99", false}};
    if (histogram->count == 0)
        return json_null();
    usec_t values[G_N_ELEMENTS(percentiles)];
    histogram_percentiles(histogram, percentiles, G_N_ELEMENTS(values), values);
    json_t *latency = json_object();
    value_set(latency, "min", value_milliseconds(histogram->min));
    value_set_number(latency, "mean", histogram_mean_ms(histogram));
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        if (names[i].in_brief || !brief)
            value_set(latency, names[i].key, value_milliseconds(values[i]));
    value_set(latency, "max", value_milliseconds(histogram->max));
    return latency;
}

json_t *value_buckets(const histogram_t *histogram)
{
    json_t *buckets = json_array();
    for (histogram_cursor_t at = {0}; histogram_next(histogram, &at);)
        json_array_append_new(
            buckets, json_pack("[oI]", value_milliseconds(at.value), (json_int_t)at.count));
    return buckets;
}

json_t *value_timings(const traffic_t *traffic, uint64_t requests)
{
    if (requests == 0)
        return json_null();
    json_t *timings = json_object();
    for (size_t i = 0; i < TIMING_COUNT; i++)
        value_set_number(timings, timing_names[i],
                         (double)traffic->timings[i] / (double)requests / MILLISECOND);
    return timings;
}
