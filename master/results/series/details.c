#include "master/results/series/details.h"

#include "master/results/series/points.h"
#include "master/summary/values.h"

enum {
    HISTOGRAM_BUCKETS = 200000,
    BLOCK_BUCKETS = 200000,
    FEWEST_IN_BLOCK = 64,
    MOST_IN_BLOCK = 256,
    FEWEST_POINTS = 4, /* a series with a smaller share is left out */
};

const char *const details_stream_times[STREAM_TIMES] = {"first_message_ms", "gap_ms",
                                                        "duration_ms"};

typedef struct {
    json_t *row;
    const char *key;
    packed_histogram_t packed;
} noted_histogram_t;

typedef struct {
    json_t *row;
    series_t *series;
} noted_series_t;

struct details {
    spans_range_t range;
    GArray *histograms, *series;
};

details_t *details_new(const series_store_t *store, usec_t from, usec_t until)
{
    details_t *self = g_new(details_t, 1);
    *self = (details_t){{series_store_origin(store), series_store_seconds(store), from, until},
                        g_array_new(FALSE, FALSE, sizeof(noted_histogram_t)),
                        g_array_new(FALSE, FALSE, sizeof(noted_series_t))};
    return self;
}

void details_add_histogram(details_t *self, json_t *row, const char *key,
                           const histogram_t *histogram)
{
    if (self)
        g_array_append_vals(self->histograms,
                            &(noted_histogram_t){row, key, histogram_pack(histogram)}, 1);
}

void details_add_series(details_t *self, json_t *row, const series_t *series)
{
    if (self && series && series->most_points >= FEWEST_POINTS)
        g_array_append_vals(self->series, &(noted_series_t){row, series_copy(series)}, 1);
}

/* The last byte of each number is below 0x80, and a bucket is two numbers. */
static size_t count_buckets(const packed_histogram_t *packed)
{
    size_t numbers = 0;
    for (size_t i = 0; i < packed->buckets.length; i++)
        numbers += (uint8_t)packed->buckets.data[i] < 0x80;
    return numbers / 2;
}

/* The most buckets that each histogram may have, if all are to fit. */
static size_t fair_share(const GArray *histograms)
{
    enum { MOST = HISTOGRAM_PAGES * HISTOGRAM_PAGE_SIZE };
    g_autofree size_t *having = g_new0(size_t, MOST + 1);
    for (size_t i = 0; i < histograms->len; i++)
        having[count_buckets(&g_array_index(histograms, noted_histogram_t, i).packed)]++;
    size_t share = 0, larger = histograms->len - having[0];
    for (size_t used = larger; share < MOST && used <= HISTOGRAM_BUCKETS; used += larger)
        larger -= having[++share];
    return share;
}

static void write_histograms(GArray *histograms, value_buckets_fn *buckets)
{
    size_t share = fair_share(histograms);
    histogram_t histogram = {0};
    for (size_t i = 0; i < histograms->len; i++) {
        noted_histogram_t *noted = &g_array_index(histograms, noted_histogram_t, i);
        histogram_add(&histogram, &noted->packed);
        histogram_thin(&histogram, share, HISTOGRAM_PAGE_BITS);
        value_set(noted->row, noted->key, buckets(&histogram));
        histogram_reset(&histogram);
        packed_histogram_clear(&noted->packed);
    }
    histogram_clear(&histogram);
}

static void write_blocks(const details_t *self, const noted_series_t *noted,
                         value_buckets_fn *buckets, size_t *used)
{
    size_t most = CLAMP(BLOCK_BUCKETS / (self->series->len * SERIES_MOST_BLOCKS), FEWEST_IN_BLOCK,
                        MOST_IN_BLOCK);
    bool of_stream = noted->series->kind == SERIES_OF_STREAM;
    for (stream_time_t time = 0; time < (of_stream ? STREAM_TIMES : 1); time++) {
        json_t *owner =
            of_stream ? json_object_get(noted->row, details_stream_times[time]) : noted->row;
        if (json_is_object(owner))
            value_set(owner, "blocks",
                      points_blocks_json(noted->series, &self->range, time, most, buckets, used));
    }
}

static int by_rank(const void *first, const void *second)
{
    const noted_series_t *a = first, *b = second;
    return (a->series->rank > b->series->rank) - (a->series->rank < b->series->rank);
}

void details_write(details_t **self_pointer, const json_t *overall, value_buckets_fn *buckets)
{
    details_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    write_histograms(self->histograms, buckets);
    g_array_sort(self->series, by_rank);
    for (size_t i = 0, used = 0; i < self->series->len; i++) {
        const noted_series_t *noted = &g_array_index(self->series, noted_series_t, i);
        series_t *series = noted->series;
        if (series->kind != SERIES_OF_TIMES)
            value_set(noted->row, "series",
                      points_json(series, &self->range,
                                  series->priority == SERIES_FULL_HISTORY ? overall : NULL));
        if (series->kind != SERIES_OF_GROUP && used < BLOCK_BUCKETS)
            write_blocks(self, noted, buckets, &used);
        series_free(series);
    }
    g_array_unref(self->histograms);
    g_array_unref(self->series);
    g_free(self);
}
