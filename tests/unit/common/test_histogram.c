#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "common/base/rng.h"
#include "common/stats/histogram.h"

static usec_t percentile_of(const histogram_t *histogram, double percentile)
{
    usec_t value;
    histogram_percentiles(histogram, &percentile, 1, &value);
    return value;
}

static usec_t any_duration(rng_t *rng)
{
    return (usec_t)(rng_below(rng, HOUR) >> rng_below(rng, 32));
}

static int ascending(const void *a, const void *b)
{
    return (*(const usec_t *)a > *(const usec_t *)b) - (*(const usec_t *)a < *(const usec_t *)b);
}

static void assert_same(const histogram_t *a, const histogram_t *b)
{
    packed_histogram_t first = histogram_pack(a), second = histogram_pack(b);
    assert_memory_equal(&first, &second, offsetof(packed_histogram_t, buckets));
    assert_true(view_equal(first.buckets, second.buckets));
    packed_histogram_clear(&first);
    packed_histogram_clear(&second);
}

static void percentiles_are_within_one_percent_of_a_sorted_list(void **state G_GNUC_UNUSED)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        size_t count = 1 + rng_below(&rng, 2000);
        g_autofree usec_t *durations = g_new(usec_t, count);
        histogram_t histogram = {0};
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++) {
            histogram_record(&histogram, durations[i] = any_duration(&rng));
            sum += (uint64_t)durations[i];
        }
        qsort(durations, count, sizeof *durations, ascending);
        assert_int_equal(histogram.sum, sum);
        assert_int_equal(histogram.min, durations[0]);
        assert_int_equal(percentile_of(&histogram, 100), durations[count - 1]);
        for (size_t permille = 1; permille <= 1000; permille += 1 + rng_below(&rng, 20)) {
            usec_t exact = durations[(count * permille + 999) / 1000 - 1];
            usec_t value = percentile_of(&histogram, (double)permille / 10);
            assert_true(llabs(value - exact) * 100 <= exact);
            assert_in_range(value, histogram.min, histogram.max);
        }
        histogram_clear(&histogram);
    }
}

static void round_durations_read_exactly(void **state G_GNUC_UNUSED)
{
    for (usec_t unit = 1; unit <= 100 * SECOND; unit *= 10) {
        histogram_t histogram = {0};
        for (usec_t i = 1; i <= 100; i++)
            histogram_record(&histogram, i * unit);
        for (usec_t i = 1; i <= 100; i++)
            assert_int_equal(percentile_of(&histogram, (double)i), i * unit);
        histogram_clear(&histogram);
    }
}

static void ranks_do_not_suffer_from_rounding(void **state G_GNUC_UNUSED)
{
    histogram_t histogram = {0};
    for (int i = 0; i < 10000; i++)
        histogram_record(&histogram, i < 9990 ? 10 : 1000);
    assert_int_equal(percentile_of(&histogram, 99.9), 10);
    assert_int_equal(percentile_of(&histogram, 99.91), 1000);
    histogram_clear(&histogram);
}

static void parts_add_up_to_the_whole_however_they_travel(void **state G_GNUC_UNUSED)
{
    rng_t rng = rng_seeded(1, 0);
    histogram_t whole = {0}, merged = {0}, unpacked = {0}, part = {0};
    for (int round = 0; round < 200; round++) {
        for (uint64_t i = rng_below(&rng, 300) + 1; i > 0; i--) {
            usec_t duration = any_duration(&rng);
            histogram_record(&whole, duration);
            histogram_record(&part, duration);
        }
        packed_histogram_t packed = histogram_pack(&part);
        assert_true(packed_histogram_verify(&packed));
        assert_int_equal(packed.count, part.count);
        histogram_add(&unpacked, &packed);
        histogram_merge(&merged, &part);
        packed_histogram_clear(&packed);
        histogram_reset(&part);
    }
    assert_same(&whole, &merged);
    assert_same(&whole, &unpacked);
    histogram_clear(&whole);
    histogram_clear(&merged);
    histogram_clear(&unpacked);
    histogram_clear(&part);
}

static void durations_out_of_range_go_to_the_ends(void **state G_GNUC_UNUSED)
{
    histogram_t histogram = {0};
    histogram_record(&histogram, -5);
    histogram_record(&histogram, NEVER);
    assert_int_equal(histogram.min, 0);
    assert_int_equal(histogram.max, HISTOGRAM_MAX_DURATION);
    histogram_clear(&histogram);
}

static void only_what_was_added_can_be_removed(void **state G_GNUC_UNUSED)
{
    histogram_t histogram = {0}, slow = {0};
    histogram_record(&histogram, 1001);
    histogram_record(&histogram, 20000);
    histogram_record(&slow, 900000);
    packed_histogram_t packed = histogram_pack(&slow);
    assert_false(histogram_remove(&histogram, &packed));
    histogram_merge(&histogram, &slow);
    assert_true(histogram_remove(&histogram, &packed));
    assert_int_equal(histogram.sum, 21001);
    assert_int_equal(histogram.min, 1001);
    assert_int_equal(histogram.max, 20000);
    assert_true(histogram_remove(&slow, &packed));
    assert_same(&slow, &(histogram_t){0});
    packed_histogram_clear(&packed);
    histogram_clear(&histogram);
    histogram_clear(&slow);
}

#define VERIFY(sum, min, max, bytes)                                                               \
    packed_histogram_verify(&(packed_histogram_t){0, sum, min, max, {bytes, sizeof(bytes) - 1}})

static void parts_that_disagree_are_refused(void **state G_GNUC_UNUSED)
{
    assert_true(VERIFY(50200, 100, 50000, "\x64\x02\xde\x08\x01"));
    assert_false(VERIFY(50200, 99, 50000, "\x64\x02\xde\x08\x01"));
    assert_false(VERIFY(50200, 100, 60000, "\x64\x02\xde\x08\x01"));
    assert_false(VERIFY(200, 100, 50000, "\x64\x02\xde\x08\x01"));
    assert_false(VERIFY(50200, 100, 50000, "\x64\x02\xde"));
    assert_false(VERIFY(50200, 100, 50000, "\x64\x00\xde\x08\x01"));
    assert_false(VERIFY(100, 100, 100, "\x64\x01\xff\xff\xff\x7f\x01"));
    assert_false(VERIFY(0, 0, 0, ""));
    /* Runs of short numbers are read four buckets at a time. */
    assert_true(VERIFY(15, 1, 5, "\1\1\0\1\0\1\0\1\0\1"));
    assert_false(VERIFY(12, 1, 5, "\1\1\0\1\0\0\0\1\0\1"));
    assert_false(VERIFY(15, 1, 5, "\1\1\0\1\1\1\0\1\0\1"));
    assert_false(VERIFY(14, 1, 5, "\2\1\0\1\0\1\0\1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_one_percent_of_a_sorted_list),
        cmocka_unit_test(round_durations_read_exactly),
        cmocka_unit_test(ranks_do_not_suffer_from_rounding),
        cmocka_unit_test(parts_add_up_to_the_whole_however_they_travel),
        cmocka_unit_test(durations_out_of_range_go_to_the_ends),
        cmocka_unit_test(only_what_was_added_can_be_removed),
        cmocka_unit_test(parts_that_disagree_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
