#include "master/results/tables/group_sums.h"

/* Packing a sum costs about as much as taking this many records one by one. */
enum { FEWEST_IN_SUM = 4 };

/* A record has a scheduled latency for all of its requests or for none, and so must a sum. */
typedef enum { HAS_LATE_FAILURES, IS_PROMPT, HAS_WAITED, KINDS } kind_t;

static uint64_t place_of(const delta_request_t *record)
{
    kind_t kind = record->scheduled.count > 0 ? HAS_WAITED : IS_PROMPT;
    return record->group * KINDS + (record->failed_late.count > 0 ? HAS_LATE_FAILURES : kind);
}

static int by_place(const void *first, const void *second)
{
    uint64_t a = place_of(*(void *const *)first), b = place_of(*(void *const *)second);
    return (a > b) - (a < b);
}

static packed_histogram_t pack_and_clear(histogram_t *histogram)
{
    packed_histogram_t packed = histogram_pack(histogram);
    histogram_clear(histogram);
    return packed;
}

static delta_request_t *sum_new(delta_request_t *const *records, size_t count)
{
    delta_request_t *sum = g_new0(delta_request_t, 1);
    histogram_t ok = {0}, failed = {0}, scheduled = {0};
    for (size_t i = 0; i < count; i++) {
        histogram_add(&ok, &records[i]->ok);
        histogram_add(&failed, &records[i]->failed);
        histogram_add(&scheduled, &records[i]->scheduled);
        traffic_merge(&sum->traffic, &records[i]->traffic);
    }
    sum->group = records[0]->group;
    sum->ok = pack_and_clear(&ok);
    sum->failed = pack_and_clear(&failed);
    sum->scheduled = pack_and_clear(&scheduled);
    return sum;
}

static void sum_free(void *pointer)
{
    delta_request_t *sum = pointer;
    packed_histogram_clear(&sum->ok);
    packed_histogram_clear(&sum->failed);
    packed_histogram_clear(&sum->scheduled);
    g_free(sum);
}

group_sums_t group_sums_of(const delta_t *delta)
{
    guint total = (guint)delta_count(delta, DELTA_REQUESTS), kept = 0;
    group_sums_t self = {g_ptr_array_sized_new(total), g_ptr_array_new_with_free_func(sum_free)};
    for (size_t i = 0; i < total; i++)
        g_ptr_array_add(self.records, delta_at(delta, DELTA_REQUESTS, i));
    g_ptr_array_sort(self.records, by_place);
    delta_request_t **records = (delta_request_t **)self.records->pdata;
    for (size_t first = 0, end = 0; first < total; first = end) {
        uint64_t place = place_of(records[first]);
        while (end < total && place_of(records[end]) == place)
            end++;
        if (end - first >= FEWEST_IN_SUM && place % KINDS != HAS_LATE_FAILURES) {
            delta_request_t *sum = sum_new(records + first, end - first);
            g_ptr_array_add(self.made, sum);
            records[kept++] = sum;
        } else {
            while (first < end)
                records[kept++] = records[first++];
        }
    }
    g_ptr_array_set_size(self.records, (gint)kept);
    return self;
}

void group_sums_clear(group_sums_t *self)
{
    g_ptr_array_unref(self->records);
    g_ptr_array_unref(self->made);
}
