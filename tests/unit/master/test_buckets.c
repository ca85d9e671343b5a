#include "common/base/rng.h"
#include "tests/support/results_fixture.h"

static void take_buckets(void)
{
    json_decref(run.summary);
    run.summary = results_buckets(run.results);
}

static int64_t count_of(const json_t *row)
{
    int64_t sum = 0;
    const json_t *count;
    for (EACH_IN(count, row, "counts"))
        sum += json_integer_value(count);
    return sum;
}

TEST(each_status_has_exactly_its_own_latencies)
{
    static const int statuses[] = {200, 404, 503, 0};
    enum { STATUSES = G_N_ELEMENTS(statuses), BUCKETS = 23 };
    int64_t counts[STATUSES][BUCKETS] = {0}, sums[STATUSES] = {0};
    rng_t rng = rng_seeded(1, 0);
    BEGIN(ONE_CLASS);
    take_buckets();
    for (int i = 0; i < 5000; i++) {
        size_t kind = (size_t)(rng_uniform(&rng) * STATUSES);
        size_t bucket = (size_t)(rng_uniform(&rng) * BUCKETS);
        /* On its bound, or well below it. */
        const json_t *bound = json_array_get(at("bounds_s"), bucket);
        usec_t latency = bound ? (usec_t)(json_number_value(bound) * SECOND + 0.5) : HOUR;
        latency -= rng_uniform(&rng) < 0.5 ? latency / 10 : 0;
        sample_t sample =
            rng_uniform(&rng) < 0.5 ? success(latency) : failure(latency, FAILURE_CHECK, "wrong");
        sample.status = statuses[kind];
        record("/", 1, sample);
        counts[kind][bucket]++;
        sums[kind] += latency;
        if (rng_uniform(&rng) < 0.1)
            report("one");
    }
    tick();
    take_buckets();
    assert_length("rows", STATUSES);
    const json_t *row, *count;
    for (EACH_IN(row, run.summary, "rows")) {
        size_t kind = 0;
        while (statuses[kind] != g_ascii_strtoll(summary_text(row, "status"), NULL, 10))
            kind++;
        for (EACH_IN(count, row, "counts"))
            assert_int_equal(json_integer_value(count), counts[kind][count_index]);
        assert_int_equal((int64_t)(summary_number(row, "sum_s") * SECOND + 0.5), sums[kind]);
    }
    results_measure_from(run.results, SECOND);
    take_buckets();
    assert_length("rows", 0);
}

TEST(rows_are_bounded_and_distinct_and_lose_no_request)
{
    BEGIN(ONE_CLASS);
    for (int i = 0; i < 1500; i++) {
        g_autofree char *name = g_strdup_printf("/%d", i);
        const int statuses[] = {200, 404, 500 + i % 300};
        for (size_t k = 0; k < G_N_ELEMENTS(statuses); k++)
            record(name, 1, (sample_t){.latency = MS, .lateness = -1, .status = statuses[k]});
    }
    tick();
    take_buckets();
    assert_length("rows", 2201);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int64_t total = 0;
    const json_t *row;
    for (EACH_IN(row, run.summary, "rows")) {
        total += count_of(row);
        assert_true(g_hash_table_add(
            seen, g_strconcat(summary_text(row, "name"), " ", summary_text(row, "status"), NULL)));
    }
    assert_int_equal(total, 4500);
}

TEST(a_split_that_was_not_reported_is_not_made_up)
{
    BEGIN(ONE_CLASS);
    record("/", 2, success(MS));
    record("/", 1, failure(SECOND, FAILURE_STATUS, "HTTP 503"));
    g_autoptr(GBytes) whole = recorder_take_delta(run.stats, 0);
    delta_t delta;
    delta_init(&delta);
    assert_true(delta_decode(
        &delta, (view_t){g_bytes_get_data(whole, NULL), g_bytes_get_size(whole)}, NULL));
    g_array_set_size(delta.sections[DELTA_STATUS_TIMES], 0);
    g_autoptr(GBytes) bare = delta_encode(&delta);
    delta_clear(&delta);
    view_t bytes = {g_bytes_get_data(bare, NULL), g_bytes_get_size(bare)};
    assert_true(results_merge(run.results, &(results_delta_t){"one", 0, true, bytes}, NULL));
    take_buckets();
    assert_length("rows", 1);
    assert_text("rows/0/status", "unknown");
    assert_int_equal(count_of(at("rows/0")), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(each_status_has_exactly_its_own_latencies),
        RUN_TEST(rows_are_bounded_and_distinct_and_lose_no_request),
        RUN_TEST(a_split_that_was_not_reported_is_not_made_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
