#include "master/summary/dump.h"
#include "master/summary/file.h"
#include "master/summary/schema.h"
#include "tests/support/wide_names.h"
#include "worker/stats/stream_rows.h"

static const json_t *request_named(const char *name)
{
    const json_t *row;
    for (EACH_IN(row, run.summary, "requests"))
        if (g_str_equal(summary_text(row, "name"), name))
            return row;
    fail_msg("no request is named %s", name);
    return NULL;
}

/* The spans cover the time measured without a gap, and hold all of the row's requests. */
static void assert_adds_up(const json_t *row, const char *list, const char *count)
{
    assert_int_equal(summary_sum(row, list, count), summary_count(row, "count"));
    assert_int_equal(summary_sum(row, list, "failures"), summary_count(row, "failures"));
    double time = summary_number(run.summary, "measured_from_s");
    const json_t *span;
    for (EACH_IN(span, row, list)) {
        assert_float_equal(summary_number(span, "time_s"), time, 1e-6);
        time += summary_number(span, "width_s");
    }
    assert_float_equal(time, summary_number(run.summary, "elapsed_s"), 1e-6);
}

static int64_t sum_of_buckets(const json_t *owner)
{
    int64_t sum = 0;
    const json_t *bucket;
    for (EACH_IN(bucket, owner, "histogram"))
        sum += json_integer_value(json_array_get(bucket, 1));
    return sum;
}

static void assert_equal_blocks(const json_t *row)
{
    assert_adds_up(row, "blocks", "count");
    const json_t *blocks = json_object_get(row, "blocks");
    size_t count = json_array_size(blocks);
    assert_in_range(count, summary_number(run.summary, "duration_s") >= 10 ? 10 : 1, 20);
    for (size_t i = 0; i < count; i++) {
        const json_t *block = json_array_get(blocks, i);
        assert_int_equal(sum_of_buckets(block), summary_count(block, "count"));
        if (i > 1 && i + 1 < count)
            assert_true(summary_number(block, "width_s") ==
                        summary_number(json_array_get(blocks, 1), "width_s"));
    }
}

TEST(a_rare_name_shows_when_it_became_slow)
{
    BEGIN(ONE_CLASS);
    for (int second = 0; second < 30; second++) {
        record("/", 125, success(5 * MS));
        record("/search", second % 2, success(second < 15 ? 8 * MS : 300 * MS));
        tick();
    }
    finish_at(30 * SECOND);
    assert_length("requests/1/series", 30);
    assert_number("requests/1/series/13/latency_ms/p95", 8);
    assert_true(json_is_null(at("requests/1/series/14/latency_ms")));
    assert_number("requests/1/series/15/latency_ms/p95", 300);
    assert_number("requests/1/series/15/rps", 1);
    assert_null(json_object_get(at("requests/1/series/15"), "scheduled_latency_ms"));
    assert_number("groups/0/series/15/requests", 126);
    assert_length("total/blocks", 15);
    assert_number("total/blocks/7/histogram/1/0", 300);
    summarise(true);
    assert_null(json_object_get(at("requests/1"), "series"));
    assert_null(json_object_get(at("total"), "blocks"));
}

TEST(scheduled_latency_covers_all_requests_of_a_point_in_which_any_waited)
{
    BEGIN(ONE_CLASS);
    record("/", 90, success(10 * MS));
    report("two");
    sample_t late = success(20 * MS);
    late.lateness = 80 * MS;
    record("/", 10, late);
    finish();
    assert_number("requests/0/series/0/latency_ms/p95", 20);
    assert_number("requests/0/series/0/scheduled_latency_ms/p50", 10);
    assert_number("requests/0/series/0/scheduled_latency_ms/p95", 100);
    assert_true(
        json_equal(at("requests/0/blocks/0/histogram"), at("requests/0/scheduled_histogram")));
}

static void record_at_random(rng_t *rng, int names)
{
    /* The busiest names change as the run goes. */
    g_autofree char *name =
        g_strdup_printf("/%d", (int)((run.second / 8 + (int64_t)rng_below(rng, 30)) % names));
    usec_t latency = (usec_t)rng_below(rng, SECOND);
    bool fails = rng_below(rng, 5) == 0;
    record(name, 1 + (int)rng_below(rng, 9),
           fails ? failure(latency, FAILURE_STATUS, "503") : success(latency));
    recorder_record_transaction(run.stats, view_of("visit"), latency, fails);
    int64_t off = rng_below(rng, 8) ? 0 : (int64_t)rng_below(rng, 200) - 180;
    report_as((results_delta_t){.worker = "one", .second = run.second + off, .measured = true});
}

TEST(points_and_blocks_add_up_whenever_deltas_come)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        BEGIN(ONE_CLASS);
        results_measure_from(run.results, (usec_t)rng_below(&rng, 3 * SECOND));
        int names = seed % 4 ? 3 : 150;
        int64_t seconds = 5 + (int64_t)rng_below(&rng, seed % 2 ? 50 : 1500);
        while (run.second < seconds) {
            record_at_random(&rng, names);
            settle();
        }
        results_end(run.results, seconds * SECOND - (usec_t)rng_below(&rng, SECOND));
        record_at_random(&rng, names);
        summarise(false);
        const json_t *row;
        for (const char *const *table = LIST("requests", "transactions"); *table; table++) {
            for (EACH_IN(row, run.summary, *table)) {
                assert_adds_up(row, "series", "requests");
                assert_equal_blocks(row);
            }
        }
        assert_adds_up(at("groups/0"), "series", "requests");
        assert_equal_blocks(at("total"));
    }
}

TEST(the_covered_and_then_the_busiest_names_have_the_finest_series)
{
    BEGIN(ONE_CLASS, LIST("threshold=p95 < 1s, request=/covered"));
    rng_t rng = {1};
    record_wide(&rng, 300, 2);
    record("/covered", 1, success(MS));
    record("/quiet", 1, success(MS));
    tick();
    while (run.second < 300) {
        if (run.second >= 100)
            record("/busy", 50, success(MS));
        tick();
    }
    finish_at(300 * SECOND);
    assert_int_equal(summary_length(request_named("/covered"), "series"), 300);
    assert_int_equal(summary_length(request_named("/busy"), "series"), 300);
    assert_int_equal(summary_length(request_named("/quiet"), "series"), 38);
}

TEST(a_thousand_names_for_ten_hours_stay_within_the_budget)
{
    BEGIN(ONE_CLASS);
    rng_t rng = {1};
    record_wide(&rng, WIDE_NAMES, 500);
    do
        report("one");
    while (recorder_is_full(run.stats));
    g_autoptr(GBytes) all = wide_delta(&rng, WIDE_NAMES, 3);
    g_autoptr(GBytes) busiest = wide_delta(&rng, 20, 3);
    for (; run.second < TEN_HOURS; settle())
        if (run.second % 128 == 0)
            merge_again(run.second % 2048 == 0 ? all : busiest);
    finish_at(TEN_HOURS * SECOND);
    g_autoptr(GString) text = summary_file_text(run.summary);
    assert_in_range(text->len, 10000000, 17000000);
    const json_t *row;
    for (EACH_IN(row, run.summary, "requests")) {
        assert_in_range(summary_length(row, "series"), 18, 360);
        assert_adds_up(row, "series", "requests");
        assert_int_equal(sum_of_buckets(row), summary_count(row, "count"));
    }
    assert_equal_blocks(at("total"));
    assert_equal_blocks(at("requests/0"));
    assert_in_range(json_array_size(at("requests/0/series")), 180, 360);
    assert_in_range(json_array_size(at("examples/slowest")), WIDE_NAMES, WIDE_NAMES + 10);
    assert_length("examples/failed", WIDE_NAMES);

    /* One row, asked for by itself, has what did not fit. */
    row = at("requests/999");
    json_auto_t *own = results_request(run.results, "GET", summary_text(row, "name"), 0);
    assert_false(summary_has(row, "blocks"));
    assert_equal_blocks(json_object_get(own, "row"));
    assert_true(summary_length(json_object_get(own, "row"), "histogram") >
                4 * summary_length(row, "histogram"));
}

TEST(a_draft_is_of_the_moment_at_which_it_was_made)
{
    BEGIN(ONE_CLASS);
    steady(25, 10, success(MS));
    results_draft_t *draft = results_draft(run.results, run.second * SECOND);
    json_auto_t *expected = results_summary(run.results, run.second * SECOND, false);
    steady(400, 10, success(SECOND));
    results_destroy(&run.results);
    json_auto_t *summary = results_draft_finish(&draft);
    g_autoptr(GString) text = dump_compact(summary);
    g_autofree char *expected_text = json_dumps(expected, JSON_COMPACT | JSON_REAL_PRECISION(15));
    assert_string_equal(text->str, expected_text);
}

TEST(a_stream_counts_those_open_at_the_end_of_each_second)
{
    BEGIN(ONE_CLASS);
    stream_row_t *room = recorder_stream_row(run.stats, 0, view_of("WS"), view_of("/room"));
    for (int i = 0; i < 4; i++)
        stream_row_opened(room);
    report("one");
    stream_row_closed(room, SECOND, 1000);
    stream_row_received(room, 5, true, 7 * MS);
    stream_row_sent(room, 5);
    report("two");
    stream_row_closed(room, SECOND, 1000);
    tick();
    summarise(true);
    assert_number("streams/0/current_open", 3 + 2);
    stream_row_failed(room, FAILURE_RESET, "gone");
    stream_row_closed(room, SECOND, 1006);
    stream_row_closed(room, SECOND, 1000);
    tick();
    finish();
    assert_length("streams/0/series", 3);
    assert_number("streams/0/series/0/open", 3 + 2);
    assert_number("streams/0/series/0/opened", 4);
    assert_number("streams/0/series/0/sent_per_s", 1);
    assert_number("streams/0/series/0/first_message_ms/p50", 7);
    assert_number("streams/0/series/1/open", 0);
    assert_number("streams/0/series/1/failed", 1);
    assert_int_equal(sum_over("streams/0/duration_ms/blocks", "count"), 4);
    assert_int_equal(sum_over("streams/0/first_message_ms/blocks", "count"), 1);
    assert_true(summary_schema_check(run.summary, NULL));
}

static sample_t began_now(sample_t sample)
{
    sample.started_at = run.second * SECOND;
    return sample;
}

static size_t count_examples(const char *list, const char *name, double from, double until)
{
    size_t count = 0;
    const json_t *example;
    for (EACH_IN(example, at("examples"), list))
        count += g_str_equal(summary_text(example, "name"), name) &&
                 summary_number(example, "time_s") >= from &&
                 summary_number(example, "time_s") < until;
    return count;
}

TEST(examples_are_spread_over_the_run_and_the_names)
{
    BEGIN(ONE_CLASS);
    while (run.second < 600) {
        bool is_blip = run.second < 30, is_outage = run.second >= 500 && run.second < 520;
        g_autofree char *unique = g_strdup_printf("order %d is gone", (int)run.second);
        record("/", 20, began_now(success(is_blip ? 9 * SECOND : 100 * MS)));
        record("/", is_blip || is_outage, began_now(failure(MS, FAILURE_STATUS, "503")));
        record("/order", 1, began_now(failure(MS, FAILURE_CHECK, unique)));
        record("/order", run.second == 301, began_now(failure(MS, FAILURE_RESET, "reset")));
        record("/pay", run.second == 510, began_now(failure(MS, FAILURE_STATUS, "503")));
        record("/quick", 1, began_now(success(run.second == 400 ? 3 * MS : MS)));
        tick();
    }
    finish();
    assert_int_equal(count_examples("failed", "/", 0, 600), 8);
    assert_in_range(count_examples("failed", "/", 500, 520), 2, 6);
    assert_int_equal(count_examples("failed", "/pay", 510, 511), 1);
    assert_in_range(count_examples("failed", "/order", 400, 600), 1, 4);
    assert_int_equal(count_examples("failed", "/order", 301, 302), 1);
    assert_number("examples/slowest/9/latency_ms", 9000);
    assert_in_range(count_examples("slowest", "/", 100, 600), 3, 7);

    json_auto_t *own = results_request(run.results, "GET", "/quick", 0);
    const json_t *slowest = json_object_get(json_object_get(own, "examples"), "slowest");
    assert_in_range(json_array_size(slowest), 4, 8);
    assert_true(summary_number(json_array_get(slowest, 0), "time_s") == 400);
    assert_true(json_equal(json_object_get(own, "row"), request_named("/quick")));
    assert_null(results_request(run.results, "POST", "/quick", 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_rare_name_shows_when_it_became_slow),
        RUN_TEST(scheduled_latency_covers_all_requests_of_a_point_in_which_any_waited),
        RUN_TEST(points_and_blocks_add_up_whenever_deltas_come),
        RUN_TEST(the_covered_and_then_the_busiest_names_have_the_finest_series),
        RUN_TEST(a_thousand_names_for_ten_hours_stay_within_the_budget),
        RUN_TEST(a_draft_is_of_the_moment_at_which_it_was_made),
        RUN_TEST(a_stream_counts_those_open_at_the_end_of_each_second),
        RUN_TEST(examples_are_spread_over_the_run_and_the_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
