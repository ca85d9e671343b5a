#include "tests/support/results_fixture.h"

#define WITH(expression) BEGIN(ONE_CLASS, LIST("threshold=" expression))
#define TWO_GROUPS                                                                                 \
    ONE_CLASS "throng.group { name = 'closed', classes = { 'a' }, users = 1 }; "                   \
              "throng.group { name = 'open', classes = { 'a' }, rate = 10 }; "
#define BAD failure(MS, FAILURE_STATUS, "503")

static void assert_judged(bool passed, double value)
{
    assert_number("thresholds/0/value", value);
    assert_int_equal(json_is_true(at("thresholds/0/passed")), passed);
    assert_text("verdict", passed ? "pass" : "fail");
}

static void assert_parsed(const char *text, double limit, const char *label)
{
    threshold_t threshold;
    assert_true(threshold_parse(&threshold, text, NULL));
    g_autofree char *made = threshold_label(&threshold);
    assert_true(threshold.limit == limit);
    assert_string_equal(made, label ? label : text);
    threshold_clear(&threshold);
}

TEST(expressions_are_read_as_people_write_them)
{
    assert_parsed("p99.9<=1.5s", 1500, NULL);
    assert_parsed("P95 < 300 ms", 300, NULL);
    assert_parsed("failure_rate < 0.7%", 7.0 / 1000, NULL);
    assert_parsed("failure_rate <= 0.01", 0.01, NULL);
    assert_parsed("mean > -2.5, metric=m", -2.5, NULL);
    assert_parsed("max < 1s, stream=/a", 1000, "max < 1s, stream=/a, of=first_message");
    assert_parsed("rps >= 120/m", 2, NULL);
    assert_parsed("count > 5, request=/a,b", 5, NULL);
    assert_parsed("count > 5, check=has id, group and name,abort", 5,
                  "count > 5, check=has id, group and name, abort");
    assert_parsed(" max < 2s,abort,window = 10 , group=day ", 2000,
                  "max < 2s, group=day, window=10s, abort");
}

TEST(a_wrong_expression_names_its_fault)
{
    static const char *const cases[][2] = {
        {"p95", "write a measure"},
        {"p95 =< 1s", "write a measure"},
        {"p95 <", "a value must follow"},
        {"p0 < 1s", "above 0"},
        {"p999 < 1s", "at most 100"},
        {"p95 < 300", "write 300ms or 300s"},
        {"maen < 1s", "did you mean \"mean\""},
        {"median < 1s", "did you mean \"p50\""},
        {"min < 1s", "use a percentile"},
        {"failure_rate < 5", "not a share"},
        {"failure_rate < 1", "write 1% or 100%"},
        {"count > 1,000", "without commas"},
        {"count > -1", "not a number"},
        {"count > 1, windw=5s", "did you mean \"window\""},
        {"count > 1, request=/a, abrot", "did you mean \"abort\""},
        {"count > 1, window=1.5s", "whole number of seconds"},
        {"count > 1, group=a, group=b", "given twice"},
        {"count > 1, check=a, abrot", "did you mean \"abort\""},
        {"dropped < 1, request=/", "only a group"},
        {"shortfall < 5%, request=/", "only a group"},
        {"iteration_failure_rate < 5%, step=a", "only a group"},
        {"shortfall < 5%, window=5s", "no window"},
        {"max < 300", "write 300ms or 300s"},
        {"max < -3", "cannot be negative"},
        {"p95 < 300, metric=m", "write 300ms or 300s"},
        {"p95 < 1s, of=gap", "needs a stream"},
        {"p95 < 1s, stream=/a, of=sent", "first_message, gap or duration"},
        {"count > 1, stream=/a, of=gap", "sent or received"},
        {"failure_rate < 1%, stream=/a, of=gap", "whole streams"},
        {"count > 1, stream=/a, request=/a", "not both"},
        {"p95 < 1s, check=a", "no latency"},
        {"count < 1, check=a, group=b", "cannot be narrowed"},
        {"count < 1, metric=m, request=/", "cannot be narrowed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        threshold_t threshold;
        g_autoptr(GError) error = NULL;
        assert_false(threshold_parse(&threshold, cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(thresholds_agree_with_the_table)
{
    BEGIN(ONE_CLASS,
          LIST("threshold=p90 <= 90ms", "threshold=p50 >= 50ms", "threshold=failure_rate <= 100%"));
    for (int i = 1; i <= 10; i++)
        record("/", 1, failure(i * 10 * MS, FAILURE_STATUS, "503"));
    finish();
    assert_judged(true, 90);
    assert_number("thresholds/1/value", 50);
    assert_number("total/latency_ms/p50", 50);
}

TEST(no_data_is_a_failure)
{
    BEGIN(ONE_CLASS, LIST("threshold=count < 5, request=/typo", "threshold=dropped < 1",
                          "threshold=p95 < 1s, metric=none, window=1s, abort"));
    recorder_count_iterations(run.stats, 0, ITERATION_COMPLETED, 1);
    steady(5, 10, success(MS));
    assert_null(results_abort_reason(run.results));
    finish();
    assert_length("reasons", 3);
    assert_says("reasons/0", "has no data");
    assert_true(json_is_null(at("thresholds/1/value")));
}

TEST(a_threshold_sees_only_its_request_group_or_metric)
{
    BEGIN(TWO_GROUPS,
          LIST("threshold=count >= 3, request=/a",
               "threshold=count > 0, request=GET /a, group=open",
               "threshold=mean < 1s, metric=queue", "threshold=count >= 0, metric=items",
               "threshold=failure_rate <= 50%, metric=buy", "threshold=dropped < 9"));
    record_in(0, "/a", 1, success(MS));
    record_in(1, "/a", 2, success(MS));
    record_in(1, "/b", 4, success(MS));
    recorder_add_counter(run.stats, view_of("queue"), 99);
    tick();
    recorder_record_timer(run.stats, view_of("queue"), 40 * MS);
    recorder_add_counter(run.stats, view_of("items"), 2.5);
    recorder_record_transaction(run.stats, view_of("buy"), MS, true);
    recorder_record_transaction(run.stats, view_of("buy"), MS, false);
    recorder_count_iterations(run.stats, 1, ITERATION_DROPPED, 8);
    finish();
    assert_judged(true, 3);
    assert_number("thresholds/1/value", 2);
    assert_number("thresholds/2/value", 40);
    assert_number("thresholds/3/value", 2.5);
    assert_number("thresholds/4/value", 0.5);
    assert_number("thresholds/5/value", 8);
    assert_length("requests", 2);
    assert_number("groups/1/count", 6);
}

static bool takes(const char *scope, const char *method, const char *name)
{
    filter_t filter = {.names[SCOPE_REQUEST] = (char *)scope};
    return filter_takes_request(&filter, view_of(method), view_of(name));
}

TEST(a_star_stands_for_any_text_and_nothing_else_does)
{
    assert_true(takes("/items/*", "GET", "/items/7/reviews"));
    assert_true(takes("/items*", "GET", "/items"));
    assert_true(takes("*/edit", "GET", "/a/edit/edit"));
    assert_true(takes("POST /*/pay*", "POST", "/carts/7/pay"));
    assert_true(takes("* /pay", "PUT", "/pay"));
    assert_true(takes("add to *", "GET", "add to cart"));
    assert_false(takes("POST /*", "GET", "/pay"));
    assert_false(takes("G*", "GET", "/pay"));
    assert_false(takes("/a?b", "GET", "/a/b"));
    assert_false(takes("/items/*", "GET", "/items"));
    assert_false(takes("*r*", "", "(other)"));
}

TEST(checks_steps_and_iterations_have_thresholds)
{
    BEGIN("throng.user { steps = { { name = 'a', run = f }, { name = 'b', run = f } } }",
          LIST("threshold=failure_rate <= 25%, check=priced", "threshold=max < 1s, step=b",
               "threshold=failure_rate < 60%, step=b", "threshold=iteration_failure_rate <= 30%"));
    record("/", 1, success(MS));
    recorder_check_t *check = recorder_check(run.stats, view_of("priced"));
    for (int i = 0; i < 3; i++)
        recorder_pass_check(check);
    recorder_pass_check(recorder_check(run.stats, view_of("named")));
    recorder_fail_check(run.stats, check, 0, row_of(0, "/"), false);
    recorder_record_step(run.stats, 0, 0, STEP_FAILED, 9 * SECOND);
    recorder_record_step(run.stats, 0, 1, STEP_FAILED, 40 * MS);
    recorder_record_step(run.stats, 0, 1, STEP_PASSED, 20 * MS);
    recorder_record_step(run.stats, 0, 1, STEP_SKIPPED, 0);
    recorder_count_iterations(run.stats, 0, ITERATION_COMPLETED, 10);
    recorder_count_iterations(run.stats, 0, ITERATION_FAILED, 3);
    finish();
    assert_judged(true, 0.25);
    assert_number("thresholds/1/value", 40);
    assert_number("thresholds/2/value", 0.5);
    assert_number("thresholds/3/value", 0.3);
    assert_text("checks/1/label", "priced");
    assert_number("checks/1/passed", 3);
}

TEST(names_that_a_threshold_covers_get_rows_up_to_a_limit_of_their_own)
{
    BEGIN(ONE_CLASS, LIST("max-names=1", "threshold=count > 0, request=/a/*",
                          "threshold=count > 0, metric=m", "threshold=count > 0, check=c"));
    for (const char *const *name = LIST("x", "y", "m", "c"); *name; name++) {
        record(*name, 1, success(MS));
        recorder_add_counter(run.stats, view_of(*name), 1);
        recorder_pass_check(recorder_check(run.stats, view_of(*name)));
    }
    for (int i = 0; i <= NAME_TABLE_MAX_SPARED; i++) {
        g_autofree char *name = g_strdup_printf("/a/%d", i);
        record(name, 1, success(MS));
        if (i == 2) {
            tick();
            summarise(true);
            assert_judged(true, 3);
        }
    }
    do
        report("one");
    while (recorder_is_full(run.stats));
    summarise(true);
    assert_text("verdict", "invalid");
    assert_says("reasons/0", "more than 10,000 request names");
}

TEST(the_open_model_is_judged_from_the_scheduled_start)
{
    BEGIN(TWO_GROUPS, LIST("threshold=p99 < 1s", "threshold=p50 < 1s"));
    sample_t late = success(MS);
    late.lateness = 8999 * MS;
    record_in(1, "/", 10, late);
    record_in(0, "/", 90, success(2 * MS));
    finish();
    assert_judged(false, 9000);
    assert_number("thresholds/1/value", 2);
    assert_number("total/latency_ms/p99", 2);
    assert_number("total/scheduled_latency_ms/p99", 9000);
    assert_number("total/scheduled_latency_ms/p50", 2);
}

TEST(a_window_catches_a_late_collapse)
{
    BEGIN(ONE_CLASS,
          LIST("threshold=failure_rate < 5%, window=10s", "threshold=failure_rate < 5%"));
    steady(590, 100, success(MS));
    steady(10, 100, BAD);
    finish_at(600 * SECOND);
    assert_judged(false, 1);
    assert_number("thresholds/0/worst_window_s", 590);
    assert_text("thresholds/1/value_text", "1.67%");
    assert_length("reasons", 1);
}

TEST(windows_slide_by_the_second)
{
    WITH("failure_rate < 15%, window=10s, abort");
    steady(19, 10, success(MS));
    steady(1, 10, BAD);
    assert_null(results_abort_reason(run.results));
    steady(1, 10, BAD);
    assert_contains(results_abort_reason(run.results), "missed with 20%");
    steady(30, 10, success(MS));
    finish();
    assert_judged(false, 0.2);
    assert_says("reasons/0", "which ended the run");
}

TEST(a_run_shorter_than_the_window_is_one_window)
{
    WITH("rps >= 10, window=1m");
    steady(3, 10, success(MS));
    finish_at(3 * SECOND);
    assert_judged(true, 10);
}

TEST(an_empty_window_has_no_latency_and_a_rate_of_zero)
{
    BEGIN(ONE_CLASS, LIST("threshold=rps > 1, window=2s", "threshold=p95 > 0, window=2s"));
    steady(3, 10, success(MS));
    steady(2, 0, success(MS));
    steady(3, 10, success(MS));
    finish();
    assert_judged(false, 0);
    assert_true(json_is_true(at("thresholds/1/passed")));
}

TEST(a_last_partial_second_is_never_a_window_of_its_own)
{
    BEGIN(ONE_CLASS, LIST("threshold=failure_rate < 10%, window=1s, abort",
                          "threshold=rps >= 99, window=1s, abort"));
    steady(3, 99, success(MS));
    steady(1, 1, BAD);
    finish_at(3 * SECOND + 10 * MS);
    assert_judged(true, 0.01);
}

TEST(a_least_rate_is_not_asked_of_the_drain)
{
    WITH("rps >= 10, window=2s");
    steady(4, 10, success(MS));
    results_set_stopping(run.results, 4 * SECOND);
    steady(4, 1, success(MS));
    finish();
    assert_judged(true, 10);
}

static void run_group_with_pause(int pause)
{
    BEGIN(TWO_GROUPS, LIST("threshold=rps >= 10, window=2s, group=closed"));
    steady(3, 0, success(MS));
    steady(5, 10, success(MS));
    steady(pause, 0, success(MS));
    steady(2, 10, success(MS));
    steady(5, 0, success(MS));
    finish();
}

TEST(a_least_rate_is_asked_of_a_group_only_while_it_runs)
{
    run_group_with_pause(0);
    assert_judged(true, 10);
    run_group_with_pause(3);
    assert_judged(false, 0);
}

TEST(abort_waits_until_the_miss_is_certain_or_well_founded)
{
    BEGIN(ONE_CLASS, LIST("threshold=count >= 1000, abort", "threshold=rps > 1000, abort"));
    steady(10, 10, success(MS));
    assert_null(results_abort_reason(run.results));
    WITH("max < 1s, abort");
    steady(1, 1, success(SECOND));
    assert_non_null(results_abort_reason(run.results));
    WITH("failure_rate < 50%, abort");
    steady(2, 10, BAD);
    assert_null(results_abort_reason(run.results));
    steady(1, 10, BAD);
    assert_non_null(results_abort_reason(run.results));
    steady(1, 1000, success(MS));
    finish();
    assert_judged(false, 1);
}

TEST(missed_windows_are_merged_into_spans)
{
    BEGIN(ONE_CLASS,
          .options = LIST("threshold=max < 100ms, window=2s", "threshold=max < 100ms",
                          "threshold=max < 100ms, window=1m", "threshold=max < 2s, window=2s"));
    steady(3, 5, success(MS));
    steady(2, 5, success(SECOND));
    steady(5, 5, success(MS));
    record("/", 1, success(SECOND));
    tick();
    finish_at(10500 * MS);
    assert_length("thresholds/0/missed", 2);
    assert_number("thresholds/0/missed/0/time_s", 2);
    assert_number("thresholds/0/missed/0/width_s", 4);
    assert_number("thresholds/0/missed/1/time_s", 8);
    assert_number("thresholds/0/missed/1/width_s", 2.5);
    assert_length("thresholds/1/missed", 0);
    assert_number("thresholds/2/missed/0/width_s", 10.5);
    assert_length("thresholds/3/missed", 0);
}

TEST(too_many_missed_spans_are_joined_where_they_are_nearest)
{
    BEGIN(ONE_CLASS, .options = LIST("threshold=max < 100ms, window=1s"));
    for (int i = 0; i < 100; i++) {
        steady(i == 99 ? 10 : 1, 1, success(MS));
        steady(1, 1, success(SECOND));
    }
    finish();
    assert_length("thresholds/0/missed", 50);
    assert_number("thresholds/0/missed/0/time_s", 1);
    assert_number("thresholds/0/missed/49/time_s", 208);
    assert_number("thresholds/0/missed/49/width_s", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(expressions_are_read_as_people_write_them),
        RUN_TEST(a_wrong_expression_names_its_fault),
        RUN_TEST(thresholds_agree_with_the_table),
        RUN_TEST(no_data_is_a_failure),
        RUN_TEST(a_threshold_sees_only_its_request_group_or_metric),
        RUN_TEST(a_star_stands_for_any_text_and_nothing_else_does),
        RUN_TEST(checks_steps_and_iterations_have_thresholds),
        RUN_TEST(names_that_a_threshold_covers_get_rows_up_to_a_limit_of_their_own),
        RUN_TEST(the_open_model_is_judged_from_the_scheduled_start),
        RUN_TEST(a_window_catches_a_late_collapse),
        RUN_TEST(windows_slide_by_the_second),
        RUN_TEST(missed_windows_are_merged_into_spans),
        RUN_TEST(too_many_missed_spans_are_joined_where_they_are_nearest),
        RUN_TEST(a_run_shorter_than_the_window_is_one_window),
        RUN_TEST(an_empty_window_has_no_latency_and_a_rate_of_zero),
        RUN_TEST(a_last_partial_second_is_never_a_window_of_its_own),
        RUN_TEST(a_least_rate_is_not_asked_of_the_drain),
        RUN_TEST(a_least_rate_is_asked_of_a_group_only_while_it_runs),
        RUN_TEST(abort_waits_until_the_miss_is_certain_or_well_founded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
