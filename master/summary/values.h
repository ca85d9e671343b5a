/* The small values from which the summary is built. Each is a new reference. */
#pragma once

#include <jansson.h>

#include "common/stats/histogram.h"
#include "common/stats/traffic.h"

void value_set_count(json_t *object, const char *key, uint64_t count);
void value_set_number(json_t *object, const char *key, double number);
void value_set(json_t *object, const char *key, json_t *value);

json_t *value_label(view_t text);
json_t *value_text_or_null(const char *text);
json_t *value_milliseconds(usec_t duration);
json_t *value_seconds_or_null(usec_t duration); /* null if negative or NEVER */
json_t *value_rate(double amount, usec_t duration);
json_t *value_utc(usec_t since_epoch);

/* The min, mean, percentiles and max, or null. */
json_t *value_latency(const histogram_t *histogram, bool brief);
typedef json_t *value_buckets_fn(const histogram_t *histogram);
json_t *value_buckets(const histogram_t *histogram);

/* The mean of each phase, or null with no requests. */
json_t *value_timings(const traffic_t *traffic, uint64_t requests);
