/* Durations counted in buckets that are at most 1/128 of their value wide. Count, sum, min and max
 * are exact. A zeroed histogram is empty, and memory is taken one power of two at a time. */
#pragma once

#include <glib.h>

#include "common/base/clock.h"
#include "common/base/view.h"

enum {
    HISTOGRAM_PAGE_BITS = 7,
    HISTOGRAM_PAGE_SIZE = 1 << HISTOGRAM_PAGE_BITS,
    HISTOGRAM_PAGES = 34,
};

/* Twelve days. Longer durations count as this. */
#define HISTOGRAM_MAX_DURATION ((INT64_C(1) << (HISTOGRAM_PAGES + HISTOGRAM_PAGE_BITS - 1)) - 1)

typedef struct {
    uint64_t count, sum;
    usec_t min, max;
    uint64_t *pages[HISTOGRAM_PAGES];
} histogram_t;

/* The compact form in which a histogram travels and is stored. A zeroed one is empty. */
typedef struct {
    uint64_t count, sum;
    usec_t min, max;
    view_t buckets; /* pairs of LEB128 numbers: empty buckets skipped, then a count */
} packed_histogram_t;

void histogram_clear(histogram_t *self);

/* Empties it, but keeps its memory for the next use. */
void histogram_reset(histogram_t *self);

void histogram_record(histogram_t *self, usec_t duration);

void histogram_merge(histogram_t *self, const histogram_t *other);
void histogram_add(histogram_t *self, const packed_histogram_t *packed);

/* Takes out durations that were added earlier. Changes nothing unless all of them are there. If the
 * min or max goes, the new one is only as exact as its bucket. */
bool histogram_remove(histogram_t *self, const packed_histogram_t *packed);

/* Gathers the counts of each 2, 4 or up to 2^`most_bits` neighbouring buckets in their median one,
 * as far as it takes to leave `most_buckets`. Returns how many are left. */
size_t histogram_thin(histogram_t *self, size_t most_buckets, int most_bits);

/* Nearest-rank percentiles, each above 0 and at most 100, in ascending order. A bucket stands for
 * the roundest number in it, so 50 ms reads as 50 ms. The histogram must not be empty. */
void histogram_percentiles(const histogram_t *self, const double *percentiles, size_t count,
                           usec_t *values);

static inline double histogram_mean_ms(const histogram_t *self)
{
    return (double)self->sum / ((double)self->count * MILLISECOND);
}

typedef struct {
    size_t next; /* start at 0 */
    usec_t value;
    uint64_t count;
} histogram_cursor_t;

/* Moves to the next bucket that is not empty. */
bool histogram_next(const histogram_t *self, histogram_cursor_t *cursor);

/* The result owns its bytes, which packed_histogram_clear frees. */
packed_histogram_t histogram_pack(const histogram_t *self);
/* The same for the durations that are longer than `limit`, as nearly as the buckets tell. */
packed_histogram_t histogram_pack_above(const histogram_t *self, usec_t limit);
void packed_histogram_clear(packed_histogram_t *self);

/* Adds each duration to the count of the first of the ascending bounds that is in its bucket or
 * above, or else to `counts[bound_count]`. */
void packed_histogram_count(const packed_histogram_t *self, const usec_t *bounds,
                            size_t bound_count, uint64_t *counts);

/* For one that came from outside: works out its count, and checks that its parts agree. */
bool packed_histogram_verify(packed_histogram_t *self);
