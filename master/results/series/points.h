/* A series as the summary's `series` and `blocks`. */
#pragma once

#include <jansson.h>

#include "master/results/series/spans.h"
#include "master/summary/values.h"

/* With the summary's own series as `overall`, the points have every key that those have. */
json_t *points_json(const series_t *series, const spans_range_t *range, const json_t *overall);

/* `time` is which of a stream's. Adds to `size` their buckets, and as many more as the rest of them
 * is worth. */
json_t *points_blocks_json(const series_t *series, const spans_range_t *range, stream_time_t time,
                           size_t most_buckets, value_buckets_fn *buckets, size_t *size);
