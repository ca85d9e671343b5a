#include "master/summary/format.h"
#include "master/summary/read.h"
#include "tests/support/results_fixture.h"

#define STEPPED "throng.user { name = 'a', steps = { { name = 'pay', run = f } } }"

TEST(one_sample_reads_the_same_everywhere)
{
    BEGIN(ONE_CLASS);
    record("/", 1, success(6067 * MS));
    finish();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)at("total/latency_ms"), key, value)
        assert_true(json_real_value(value) == 6067);
    assert_true(json_is_null(at("total/failed_latency_ms")));
    assert_true(json_is_null(at("total/scheduled_latency_ms")));
    assert_int_equal(summary_exit_status(run.summary), EXIT_PASS);
}

TEST(percentiles_come_from_the_merged_histogram)
{
    BEGIN(ONE_CLASS);
    record("/", 9950, success(10 * MS));
    report("one");
    record("/", 50, success(1000 * MS));
    report("two");
    finish();
    assert_number("total/latency_ms/p99", 10);
    assert_number("total/latency_ms/p99.9", 1000);
    assert_number("workers/0/requests", 9950);
    assert_number("workers/1/latency_ms/p50", 1000);
    assert_number("total/histogram/1/1", 50);
    assert_number("examples/slowest/9/latency_ms", 1000);
    assert_text("examples/slowest/0/worker", "two");
    assert_length("examples/slowest", 10);
}

TEST(the_rate_is_that_of_the_whole_run)
{
    BEGIN(ONE_CLASS);
    steady(20, 100, success(MS));
    steady(10, 10, success(MS));
    finish_at(30 * SECOND);
    assert_number("total/count", 2100);
    assert_number("total/rps", 70);
    assert_number("requests/0/current_rps", 10);
    assert_number("series/19/rps", 100);
    assert_number("series/29/so_far/requests", 2100);
}

TEST(successes_and_failures_have_their_own_latencies)
{
    BEGIN(ONE_CLASS);
    record("/", 100, success(1000 * MS));
    record("/", 20, failure(5 * MS, FAILURE_STATUS, "503"));
    finish();
    assert_number("total/ok_latency_ms/mean", 1000);
    assert_number("total/failed_latency_ms/mean", 5);
    assert_number("requests/0/status_codes/503", 20);
    assert_number("errors/0/count", 20);
    assert_text("errors/0/first_seen", "2026-08-01T12:00:00.000Z");
    assert_text("examples/failed/0/kind", "status");
    assert_text("reasons/0", "GET /: 20 of 120 requests failed (16.7%), with \"503\"; the "
                             "threshold \"failure_rate <= 17%, request=GET /\" would allow it");
    assert_int_equal(summary_exit_status(run.summary), EXIT_FAIL);
}

TEST(a_run_of_no_length_has_no_nan)
{
    BEGIN(ONE_CLASS, LIST("threshold=rps > 1"));
    record("/", 1, success(0));
    report("one");
    finish_at(0);
    assert_number("total/rps", 0);
    assert_number("series/0/rps", 0);
    assert_number("thresholds/0/value", 0);
}

TEST(a_late_failure_moves_the_request)
{
    BEGIN(ONE_CLASS);
    record("/", 3, success(10 * MS));
    record("/", 1, success(70 * MS));
    tick();
    sample_t checked = failure(70 * MS, FAILURE_CHECK, "has a price");
    recorder_record_late_failure(run.stats, row_of(0, "/"), &checked);
    finish();
    assert_number("total/count", 4);
    assert_number("total/failures", 1);
    assert_number("requests/0/ok_latency_ms/max", 10);
    assert_number("requests/0/latency_ms/mean", 25);
    assert_number("workers/0/failures", 1);
    assert_int_equal(sum_over("series", "failures"), 1);
}

TEST(names_past_the_limit_share_a_row_and_totals_stay_exact)
{
    BEGIN(ONE_CLASS, LIST("max-names=5"));
    for (int worker = 0; worker < 3; worker++) {
        recorder_destroy(&run.stats);
        run.stats = recorder_new(5, false);
        for (int i = 0; i < 200; i++) {
            g_autofree char *name = g_strdup_printf("/%d/%d", worker, i);
            record(name, 2, failure(MS, FAILURE_CHECK, name));
            recorder_add_counter(run.stats, view_of(name), 3);
            recorder_record_timer(run.stats, view_of(name), MS);
            recorder_record_transaction(run.stats, view_of(name), MS, false);
            recorder_record_script_error(run.stats, view_of(name), view_of(""));
        }
        tick();
    }
    record("/late", 1, failure(MS, FAILURE_GENERATOR, "out of ports"));
    finish();
    assert_length("requests", 6);
    assert_text("requests/5/name", "(other)");
    assert_int_equal(sum_over("requests", "count"), 1201);
    assert_int_equal(sum_over("errors", "count"), 1201);
    assert_int_equal(sum_over("timers", "count"), 600);
    assert_int_equal(sum_over("transactions", "count"), 600);
    assert_int_equal(sum_over("script_errors", "count"), 600);
    assert_length("script_errors", 101);
    assert_number("counters/5/total", 3 * 595);
    assert_says("reasons/1", "out of ports");
    assert_says("warnings/0", "--max-names");
}

TEST(a_long_run_has_a_coarser_series_with_the_same_totals)
{
    BEGIN(ONE_CLASS);
    steady(2999, 3, success(MS));
    steady(1, 3, success(SECOND));
    record("/", 7, success(MS));
    report_as((results_delta_t){.worker = "cut off", .second = 9, .measured = true});
    summarise(true);
    assert_length("series", 10);
    assert_number("series/9/time_s", 2999);
    assert_null(json_object_get(at("total"), "histogram"));
    finish_at(3000 * SECOND);
    assert_length("series", 375);
    assert_number("series/1/width_s", 8);
    assert_number("series/1/requests", 8 * 3 + 7);
    assert_number("series/374/latency_ms/p90", 1000);
    assert_int_equal(sum_over("series", "requests"), 9007);
}

TEST(a_sliver_of_a_second_joins_the_point_before_it)
{
    BEGIN(ONE_CLASS);
    steady(3, 100, success(MS));
    finish_at(2 * SECOND + 10 * MS);
    record("/", 1, success(MS));
    report("late");
    summarise(false);
    assert_length("series", 2);
    assert_number("series/1/width_s", 1.01);
    assert_number("series/1/requests", 201);
}

TEST(the_warm_up_is_left_out_but_its_script_errors_are_not)
{
    BEGIN(ONE_CLASS);
    results_measure_from(run.results, NEVER);
    record("/cold", 9, failure(SECOND, FAILURE_TIMEOUT, "timed out"));
    recorder_record_script_error(run.stats, view_of("test.lua:3: oops"), view_of("stack:\n\there"));
    report_as((results_delta_t){.worker = "one"});
    steady(2, 0, success(MS));
    results_measure_from(run.results, 2 * SECOND);
    steady(4, 10, success(MS));
    finish_at(6 * SECOND);
    assert_number("duration_s", 4);
    assert_number("total/rps", 10);
    assert_length("errors", 0);
    assert_number("series/0/time_s", 2);
    assert_text("script_errors/0/traceback", "stack:\n  here");
    assert_text("reasons/0", "1 script error: test.lua:3: oops");
    assert_int_equal(summary_exit_status(run.summary), EXIT_INVALID);
}

static void begin_with_a_success(void)
{
    BEGIN(STEPPED);
    record("/", 1, success(MS));
}

static sample_t queued_for(usec_t queued)
{
    sample_t sample = success(10 * MS);
    sample.queued = queued;
    return sample;
}

TEST(scheduled_latency_has_every_request_once_any_has_queued)
{
    BEGIN(ONE_CLASS, LIST("threshold=p50 < 1s", "threshold=p99 < 1s, window=2s"));
    record("/mixed", 40, success(10 * MS));
    record("/direct", 20, success(10 * MS));
    tick();
    record("/mixed", 10, failure(10 * MS, FAILURE_STATUS, "503"));
    record("/mixed", 5, queued_for(1990 * MS));
    record("/mixed", 5, success(10 * MS));
    tick();
    record("/mixed", 20, success(10 * MS));
    finish();
    assert_true(json_is_null(at("requests/0/scheduled_latency_ms")));
    assert_number("requests/1/scheduled_histogram/0/1", 75);
    assert_number("total/scheduled_histogram/0/1", 95);
    assert_number("total/scheduled_latency_ms/mean", 109.5);
    assert_number("total/latency_ms/max", 10);
    assert_true(json_is_null(at("series/0/scheduled_latency_ms")));
    assert_number("series/1/scheduled_latency_ms/p50", 10);
    assert_number("thresholds/0/value", 10);
    assert_number("thresholds/1/value", 2000);
}

static void record_three_kinds(int number)
{
    g_autofree char *name = g_strdup_printf("/%d", number);
    uint32_t group = (uint32_t)number % 2;
    record_in(group, name, 3, success((10 + number) * MS));
    record_in(group, name, 1, failure(number * MS, FAILURE_STATUS, "503"));
    if (number % 3 == 0)
        record_in(group, name, 2, queued_for(number * SECOND));
    if (number % 7 == 0) {
        sample_t checked = failure(MS, FAILURE_CHECK, "has a price");
        recorder_record_late_failure(run.stats, row_of(group, name), &checked);
    }
}

static json_t *summary_of_forty_names(bool in_one_delta)
{
    BEGIN(ONE_CLASS "throng.group { name = 'x' }; throng.group { name = 'y' }");
    for (int i = 0; i < 40; i++) {
        g_autofree char *name = g_strdup_printf("/%d", i);
        record_in((uint32_t)i % 2, name, 2, success(MS));
    }
    tick();
    for (int i = 0; i < 40; i++) {
        record_three_kinds(i);
        if (!in_one_delta)
            report("one");
    }
    finish();
    return g_steal_pointer(&run.summary);
}

TEST(names_add_up_the_same_in_one_delta_as_in_many)
{
    json_auto_t *together = summary_of_forty_names(true), *apart = summary_of_forty_names(false);
    for (const char *const *key = LIST("total", "groups", "requests", "series"); *key; key++)
        assert_true(json_equal(json_object_get(together, *key), json_object_get(apart, *key)));
}

TEST(a_query_gives_the_totals_of_a_span)
{
    static filter_t filter = {.names[SCOPE_REQUEST] = "/*"};
    BEGIN(ONE_CLASS);
    const query_t *query = results_query(run.results, &filter, 4);
    for (int second = 0; second < 6; second++) {
        record("left out", 100, success(MS));
        steady(1, second + 1, success(MS));
    }
    totals_t sum = {0};
    query_sum(query, 3, 5, &sum);
    assert_int_equal(sum.counts.count, 4 + 5);
    assert_int_equal(query_whole(query)->counts.count, 21);
    results_measure_from(run.results, 6 * SECOND);
    assert_int_equal(query_whole(query)->counts.count, 0);
    totals_clear(&sum);
}

static void run_with_unsure(usec_t latency, usec_t unsure)
{
    sample_t sample = success(latency);
    sample.unsure = unsure;
    sample.unread = 7 * MS;
    BEGIN(ONE_CLASS);
    record("/", 90, success(10 * MS));
    record("/", 10, sample);
    finish();
}

TEST(a_worker_is_saturated_when_its_delay_is_large_beside_its_latencies)
{
    run_with_unsure(500 * MS, 20 * MS);
    assert_length("warnings", 0);
    run_with_unsure(300, 200);
    assert_length("warnings", 0);
    run_with_unsure(30 * MS, 20 * MS);
    assert_says("warnings/0", "the latencies are partly its own");
    assert_true(json_is_true(at("workers/0/saturated")));
    assert_number("workers/0/generator_delay_ms/p99", 7);
}

TEST(a_saturated_worker_is_named)
{
    begin_with_a_success();
    results_add_health(run.results, "calm", &(health_t){.cpu_percent = 95});
    for (int i = 0; i < 3; i++)
        results_add_health(run.results, "busy", &(health_t){.cpu_percent = 99});
    results_add_health(run.results, "busy", &(health_t){.cpu_percent = 4});
    finish();
    assert_says("warnings/0", "saturated: worker busy reached 99% CPU");
    assert_says("warnings/0", "may have sent less");
    assert_true(json_is_false(at("workers/1/inflates_latency")));
    assert_number("workers/1/health/cpu_percent", 4);
    assert_number("series/0/cpu_percent", 99);
    assert_text("verdict", "pass");
}

TEST(events_are_bounded)
{
    begin_with_a_success();
    for (int i = 0; i < 1500; i++)
        results_add_event(run.results, i * MS, "joined", "one", "joined");
    finish();
    assert_length("events", 1001);
    assert_says("events/1000/message", "500 more");
}

TEST(secrets_stay_out_of_the_settings)
{
    BEGIN(ONE_CLASS, LIST("env=KEY=hunter2"));
    g_free(loaded.settings->host);
    loaded.settings->host = g_strdup("https://ann:hunter2@host:8443/a?key=hunter2");
    g_autofree char *text = json_dumps(finish(), 0);
    assert_null(strstr(text, "hunter2"));
    assert_text("settings/host", "https://host:8443/a");
    assert_text("settings/env_names/0", "KEY");
}

TEST(figures_are_easy_to_read)
{
    assert_string_equal(format_number(0.2134).text, "0.213");
    assert_string_equal(format_number(9.996).text, "10.0");
    assert_string_equal(format_number(6067).text, "6,067");
    assert_string_equal(format_brief(50).text, "50");
    assert_string_equal(format_brief(-299.54).text, "-299.5");
    assert_string_equal(format_share(0).text, "0%");
    assert_string_equal(format_share(1e-7).text, "<0.001%");
    assert_string_equal(format_share(0.99999).text, ">99.9%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(one_sample_reads_the_same_everywhere),
        RUN_TEST(percentiles_come_from_the_merged_histogram),
        RUN_TEST(the_rate_is_that_of_the_whole_run),
        RUN_TEST(successes_and_failures_have_their_own_latencies),
        RUN_TEST(a_run_of_no_length_has_no_nan),
        RUN_TEST(a_late_failure_moves_the_request),
        RUN_TEST(names_past_the_limit_share_a_row_and_totals_stay_exact),
        RUN_TEST(a_long_run_has_a_coarser_series_with_the_same_totals),
        RUN_TEST(a_sliver_of_a_second_joins_the_point_before_it),
        RUN_TEST(the_warm_up_is_left_out_but_its_script_errors_are_not),
        RUN_TEST(scheduled_latency_has_every_request_once_any_has_queued),
        RUN_TEST(names_add_up_the_same_in_one_delta_as_in_many),
        RUN_TEST(a_query_gives_the_totals_of_a_span),
        RUN_TEST(a_worker_is_saturated_when_its_delay_is_large_beside_its_latencies),
        RUN_TEST(a_saturated_worker_is_named),
        RUN_TEST(events_are_bounded),
        RUN_TEST(secrets_stay_out_of_the_settings),
        RUN_TEST(figures_are_easy_to_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
