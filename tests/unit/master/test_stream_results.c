#include "tests/support/results_fixture.h"
#include "worker/stats/stream_rows.h"

#define WITH(expression) BEGIN(ONE_CLASS, LIST("threshold=" expression))

static stream_row_t *stream_of(const char *name)
{
    return recorder_stream_row(run.stats, 0, view_of("WS"), view_of(name));
}

static void open_streams(const char *name, int count)
{
    record(name, count, success(MS));
    for (int i = 0; i < count; i++)
        stream_row_opened(stream_of(name));
}

static void close_streams(const char *name, int count)
{
    for (int i = 0; i < count; i++)
        stream_row_closed(stream_of(name), SECOND, 1000);
}

static void fail_one_in_ten(void)
{
    open_streams("/room", 10);
    stream_row_failed(stream_of("/room"), FAILURE_RESET, "gone");
    close_streams("/room", 10);
    finish();
}

TEST(peaks_add_up_over_workers_but_not_over_seconds_or_reports)
{
    BEGIN(ONE_CLASS);
    open_streams("/room", 3);
    report("two");
    report("two");
    close_streams("/room", 3);
    report("two");
    open_streams("/room", 4);
    tick();
    tick();
    summarise(true);
    assert_number("streams/0/current_open", 4);
    open_streams("/room", 2);
    finish();
    assert_number("streams/0/opened", 9);
    assert_number("streams/0/peak_open", 7);
    assert_number("streams/0/close_codes/1000", 3);
}

TEST(a_failed_stream_fails_the_run_unless_a_threshold_measures_it)
{
    static const char *const cases[][2] = {
        {"threshold=p95 < 1s", "fail"},
        {"threshold=failure_rate <= 10%", "pass"},
        {"threshold=failure_rate < 10%", "fail"},
        {"threshold=failure_rate <= 10%, request=/room", "pass"},
        {"threshold=failure_rate < 10%, request=/room", "fail"},
        {"threshold=failure_rate <= 10%, request=GET /room", "fail"},
        {"threshold=failure_rate <= 10%, stream=WS /r*", "pass"},
        {"threshold=failure_rate < 10%, stream=/room", "fail"},
        {"threshold=count > 1, stream=/room", "fail"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        BEGIN(ONE_CLASS, LIST(cases[i][0]));
        fail_one_in_ten();
        assert_text("verdict", cases[i][1]);
    }
    assert_text("reasons/0", "WS /room: 1 of 10 streams failed (10%), with \"gone\"; the threshold "
                             "\"failure_rate <= 10%, stream=WS /room\" would allow it");
}

TEST(a_silence_is_a_hang_if_it_is_over_twice_the_longest_gap_on_any_worker)
{
    BEGIN(ONE_CLASS);
    open_streams("/room", 3);
    stream_row_cut_off(stream_of("/room"), 7 * SECOND);
    stream_row_cut_off(stream_of("/room"), 9 * SECOND);
    report("two");
    stream_row_received(stream_of("/room"), 5, false, 4 * SECOND);
    close_streams("/room", 3);
    finish();
    assert_number("streams/0/failed", 1);
    assert_says("reasons/0", "1 of 3 streams failed (33.3%), with \"hung");
}

TEST(a_threshold_on_streams_allows_no_failed_request)
{
    WITH("failure_rate < 50%, stream=/room");
    record("/room", 1, failure(MS, FAILURE_STATUS, "503"));
    fail_one_in_ten();
    assert_text("verdict", "fail");
    assert_length("reasons", 1);
}

TEST(streams_that_opened_before_a_reset_are_still_measured)
{
    WITH("failure_rate <= 25%, stream=/room");
    open_streams("/room", 4);
    tick();
    results_measure_from(run.results, SECOND);
    stream_row_received(stream_of("/room"), 5, false, MS);
    stream_row_failed(stream_of("/room"), FAILURE_RESET, "gone");
    close_streams("/room", 4);
    finish();
    assert_number("streams/0/peak_open", 4);
    assert_number("thresholds/0/value", 0.25);
    assert_text("verdict", "pass");
}

TEST(names_past_the_limit_share_a_row_unless_a_threshold_covers_them)
{
    BEGIN(ONE_CLASS, LIST("max-names=1", "threshold=count >= 2, stream=/d"));
    for (const char *const *name = LIST("/a", "/b", "/c", "/d"); *name; name++)
        open_streams(*name, 2);
    finish();
    assert_length("streams", 3);
    assert_text("streams/2/name", "(other)");
    assert_int_equal(sum_over("streams", "opened"), 8);
    assert_text("verdict", "pass");
}

TEST(a_gauge_keeps_its_values_in_a_bounded_series)
{
    BEGIN(ONE_CLASS, LIST("threshold=max < 999, metric=queue", "threshold=mean < 500, metric=queue",
                          "threshold=max < 2s, metric=queue"));
    for (int i = 0; i < 1000; i++) {
        recorder_set_gauge(run.stats, view_of("queue"), i);
        tick();
    }
    recorder_set_gauge(run.stats, view_of("queue"), -1);
    report_as((results_delta_t){.worker = "late", .second = 0, .measured = true});
    finish();
    assert_number("gauges/0/last", 999);
    assert_number("gauges/0/min", -1);
    assert_length("gauges/0/series", 250);
    assert_number("gauges/0/series/1/mean", 5.5);
    assert_text("thresholds/0/value_text", "999");
    assert_false(json_is_true(at("thresholds/0/passed")));
    assert_true(json_is_true(at("thresholds/1/passed")));
    assert_says("thresholds/2/value_text", "with no unit");
    summarise(true);
    assert_length("gauges/0/series", 10);
}

TEST(a_timer_is_not_held_to_a_limit_without_a_unit)
{
    WITH("max < 300, metric=search");
    recorder_record_timer(run.stats, view_of("search"), MS);
    steady(1, 1, success(MS));
    finish();
    assert_says("reasons/0", "a time needs a unit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(peaks_add_up_over_workers_but_not_over_seconds_or_reports),
        RUN_TEST(a_failed_stream_fails_the_run_unless_a_threshold_measures_it),
        RUN_TEST(a_silence_is_a_hang_if_it_is_over_twice_the_longest_gap_on_any_worker),
        RUN_TEST(a_threshold_on_streams_allows_no_failed_request),
        RUN_TEST(streams_that_opened_before_a_reset_are_still_measured),
        RUN_TEST(names_past_the_limit_share_a_row_unless_a_threshold_covers_them),
        RUN_TEST(a_gauge_keeps_its_values_in_a_bounded_series),
        RUN_TEST(a_timer_is_not_held_to_a_limit_without_a_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
