#include "master/monitor/interpreter.h"
#include "tests/support/results_fixture.h"

#define URL "http://127.0.0.1:1"
#define MONITOR ("monitor=" URL)
#define NAMED(keys) ONE_CLASS "throng.monitor { url = '" URL "', " keys " }"
#define WITH(...) ONE_CLASS, .options = LIST(MONITOR, __VA_ARGS__)

static interpreter_t *interpreters[2];

static int forget_all(void **state)
{
    interpreter_destroy(&interpreters[0]);
    interpreter_destroy(&interpreters[1]);
    return forget_run(state);
}

/* A scrape at the end of the current second. Without a text it fails. */
static void scrape_from(size_t endpoint, const char *text)
{
    if (!interpreters[endpoint])
        interpreters[endpoint] = interpreter_new(scenario_plan(loaded.scenario), endpoint);
    for (const char *byte = text; byte && *byte; byte++)
        interpreter_feed(interpreters[endpoint], (view_t){byte, 1});
    g_autoptr(scrape_t) scrape = interpreter_finish(
        interpreters[endpoint], (run.second + 1) * SECOND - 1, text ? NULL : "HTTP 500");
    results_add_scrape(run.results, scrape);
}

static void second_with(const char *text)
{
    scrape_from(0, text);
    steady(1, 1, success(MS));
}

static void second_at(const char *metric, double value)
{
    g_autofree char *text = g_strdup_printf("%s %.17g\n", metric, value);
    second_with(text);
}

static void assert_series(const char *expected)
{
    g_autoptr(GString) values = g_string_new(NULL);
    const json_t *point;
    for (EACH_IN(point, at("monitors/0"), "series"))
        if (summary_has(point, "value"))
            g_string_append_printf(values, "%g ", summary_number(point, "value"));
        else
            g_string_append(values, "- ");
    assert_string_equal(g_strchomp(values->str), expected);
}

static double max_of(const char *name)
{
    const json_t *monitor;
    for (EACH_IN(monitor, run.summary, "monitors"))
        if (g_str_equal(summary_text(monitor, "name"), name))
            return summary_number(monitor, "max");
    return -1;
}

TEST(a_machine_is_read_without_its_virtual_devices_or_its_exporter)
{
    BEGIN(WITH(NULL));
    static const struct {
        const char *series;
        double start, step;
    } rows[] = {
        {"node_cpu_seconds_total{cpu=\"0\",mode=\"idle\"}", 1e6, 0.1},
        {"node_cpu_seconds_total{cpu=\"0\",mode=\"user\"}", 5, 0.8},
        {"node_cpu_seconds_total{cpu=\"0\",mode=\"steal\"}", 5, 0.1},
        {"node_cpu_seconds_total{cpu=\"1\",mode=\"idle\"}", 5, 0.4},
        {"node_cpu_seconds_total{cpu=\"1\",mode=\"iowait\"}", 5, 0.3},
        {"node_cpu_seconds_total{cpu=\"1\",mode=\"system\"}", 5, 0.3},
        {"node_memory_MemTotal_bytes", 8e9, 0},
        {"node_memory_MemAvailable_bytes", 6e9, 0},
        {"node_disk_io_time_seconds_total{device=\"sda\"}", 1, 0.25},
        {"node_disk_io_time_seconds_total{device=\"sdb\"}", 1, 0.5},
        {"node_disk_io_time_seconds_total{device=\"dm-0\"}", 1, 0.75},
        {"node_network_receive_bytes_total{device=\"eth0\"}", 1, 100},
        {"node_network_receive_bytes_total{device=\"eth1\"}", 1, 20},
        {"node_network_receive_bytes_total{device=\"eth0.7\"}", 1, 90},
        {"node_network_receive_bytes_total{device=\"lo\"}", 1, 1e6},
        {"process_cpu_seconds_total", 1, 0.01},
        {"process_open_fds", 1, 0},
        {"process_max_fds", 10, 0},
    };
    for (int second = 0; second < 2; second++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
            g_string_append_printf(text, "%s %.12e\n", rows[i].series,
                                   rows[i].start + second * rows[i].step);
        second_with(text->str);
    }
    finish();
    assert_length("monitors", 7);
    assert_text("monitors/0/of", "machine");
    assert_float_equal(max_of("cpu"), 0.6, 1e-6);
    assert_float_equal(max_of("cpu_core"), 0.9, 1e-6);
    assert_float_equal(max_of("cpu_steal"), 0.05, 1e-6);
    assert_float_equal(max_of("memory"), 2e9, 1);
    assert_float_equal(max_of("memory_share"), 0.25, 1e-6);
    assert_float_equal(max_of("disk"), 0.5, 1e-6);
    assert_float_equal(max_of("network_in"), 120, 1e-6);
    assert_length("warnings", 0);
}

TEST(labels_are_matched_through_escapes_and_the_series_added_up)
{
    BEGIN(NAMED("metric = 'q', labels = { path = 'a\"}\\\\\\n', code = 200 }"));
    second_with("q 0");
    second_with("# HELP q text\r\n\r\n"
                "q{code=\"200\",path=\"a\\\"}\\\\\\n\"} 1.5e3 1700000000000\r\n"
                "  q { path = \"a\\\"}\\\\\\n\" , n=\"2\", code=\"200\", } -5 # {id=\"x\"} 9\n"
                "q{code=\"500\",path=\"a\\\"}\\\\\\n\"} 7\n"
                "q_other{code=\"200\" broken\n"
                "q{code=\"200\"} NaN");
    finish();
    assert_series("1495");
}

TEST(failures_restarts_and_values_that_are_no_numbers_are_gaps)
{
    BEGIN(NAMED("metric = 'n_total'"));
    const char *const replies[] = {"n_total 100", "n_total 110", NULL,          "n_total 150",
                                   "n_total 3",   "n_total 8",   "n_total 1x",  "<html>",
                                   "n_total 11",  "other 1",     "n_total NaN", "n_total +Inf"};
    for (size_t i = 0; i < G_N_ELEMENTS(replies); i++)
        second_with(replies[i]);
    finish();
    assert_series("10 - 20 - 5 - - 1 - - -");
    assert_number("monitors/0/mean", 9);
    assert_text("monitors/0/unit", "per_s");
    assert_says("warnings/0",
                "127.0.0.1:1 has gaps, since 3 of 12 scrapes failed: the reply has no");
    assert_says("warnings/1", "n_total is NaN or infinite");
    assert_text("verdict", "pass");
}

TEST(an_endpoint_that_loses_its_metrics_or_falls_silent_is_warned_of)
{
    BEGIN(WITH(NULL));
    second_at("process_cpu_seconds_total", 1);
    second_at("process_cpu_seconds_total", 2);
    second_at("up", 1);
    steady(3, 1, success(MS));
    finish();
    assert_series("1 -");
    assert_says("warnings/0", "1 of 3 scrapes failed: the metrics that it had are gone");
    assert_says("warnings/1", "did not answer in the run's last 4s");
}

TEST(a_run_may_be_too_short_for_a_reading)
{
    BEGIN(WITH(NULL));
    scrape_from(0, "process_cpu_seconds_total 1");
    finish();
    assert_says("warnings/0", "gave no reading: the run was too short");
}

TEST(a_rate_goes_by_timestamps)
{
    BEGIN(NAMED("metric = 'n', rate = true"));
    second_with("n 0 1700000000000");
    second_with("n 0 1700000000000");
    second_with("n 100 1700000010000");
    second_with("n 100 1700000010000");
    finish();
    assert_series("- 10 10");
}

TEST(too_much_is_refused)
{
    BEGIN(NAMED("metric = 'n'"));
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i <= 20000; i++)
        g_string_append_printf(text, "n{i=\"%d\"} 1\n", i);
    second_with(text->str);
    summarise(true);
    assert_says("monitors/0/error", "pass 20,000");
    g_autofree char *line = g_strnfill(70000, 'x');
    second_with(line);
    summarise(true);
    assert_text("monitors/0/error", "line 1 is longer than 64 KiB");
}

TEST(a_threshold_must_hold_on_each_endpoint)
{
    BEGIN(ONE_CLASS "throng.monitor { url = 'http://127.0.0.1:2', name = 'db' }",
          .options = LIST(MONITOR, "threshold=mean < 2GB, metric=memory",
                          "threshold=max <= 3GiB, metric=memory@db",
                          "threshold=max < 5%, metric=disk@db"));
    for (int i = 0; i < 3; i++) {
        scrape_from(1, "process_resident_memory_bytes 1e6");
        second_with("process_resident_memory_bytes 3e9");
    }
    finish();
    assert_length("thresholds", 4);
    assert_text("reasons/0", "threshold \"mean < 2GB, metric=memory@db\" was missed with 3.0 GB");
    assert_text("thresholds/1/metric", "memory@127.0.0.1:1");
    assert_true(json_is_true(at("thresholds/1/passed")));
    assert_text("thresholds/1/unit", "bytes");
    assert_number("thresholds/2/limit", 3.0 * 1024 * 1024 * 1024);
    assert_text("thresholds/3/value_text", "no data: its endpoint gave no such reading");
    assert_length("reasons", 2);
}

TEST(a_threshold_cannot_pass_on_a_small_part_of_the_run)
{
    BEGIN(NAMED("metric = 'n'"),
          .options = LIST("threshold=max < 5, metric=n", "threshold=mean < 5, metric=n, window=2s",
                          "threshold=max < 1, metric=n"));
    for (int second = 0; second < 9; second++)
        second_at("n", 2);
    for (int second = 0; second < 7; second++)
        second_with(NULL);
    summarise(false);
    assert_true(json_is_true(at("thresholds/0/passed")));
    for (int second = 0; second < 4; second++)
        second_with(NULL);
    finish_at(run.second * SECOND);
    assert_says("reasons/0", "has no data for 12s, over half of the run");
    assert_says("reasons/1", "has no data for 12s, over half of the run");
    assert_says("reasons/2", "was missed with 2");
}

TEST(a_window_aborts_and_is_marked)
{
    BEGIN(WITH("threshold=mean < 80%, metric=cpu, window=2s, abort"));
    const double used[] = {0, 0.1, 1.1, 1.2, 2.2};
    for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
        second_at("process_cpu_seconds_total", used[i]);
    assert_null(results_abort_reason(run.results));
    second_at("process_cpu_seconds_total", 3);
    assert_contains(results_abort_reason(run.results), "was missed with 90%");
    finish_at(run.second * SECOND);
    assert_length("thresholds/0/missed", 1);
    assert_number("thresholds/0/missed/0/time_s", 4);
    assert_number("thresholds/0/missed/0/width_s", 2);
}

TEST(a_scrape_that_comes_after_its_second_was_judged_still_counts)
{
    BEGIN(NAMED("metric = 'n'"), .options = LIST("threshold=max < 5, metric=n, window=1s"));
    second_at("n", 1);
    second_at("n", 1);
    steady(1, 1, success(MS));
    run.second--;
    scrape_from(0, "n 9");
    run.second++;
    second_at("n", 1);
    finish();
    assert_number("thresholds/0/value", 9);
}

TEST(nothing_from_before_a_reset_is_kept)
{
    BEGIN(NAMED("metric = 'n_total'"), .options = LIST("threshold=max < 5/s, metric=n_total"));
    results_measure_from(run.results, NEVER);
    second_at("n_total", 0);
    second_with(NULL);
    results_measure_from(run.results, 3500 * MS);
    const double totals[] = {100, 200, 201, 203};
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        second_at("n_total", totals[i]);
    finish();
    assert_series("1 2");
    assert_number("thresholds/0/value", 2);
    assert_length("warnings", 0);
}

TEST(ten_hours_stay_small_and_the_latest_span_exact)
{
    BEGIN(NAMED("metric = 'n'"));
    enum { SECONDS = 36000 };
    for (; run.second <= SECONDS; run.second++) {
        g_autofree char *text = g_strdup_printf("n %d", (int)run.second);
        scrape_from(0, text);
    }
    summarise(false);
    assert_in_range(json_array_size(at("monitors/0/series")), 360, 720);
    assert_number("monitors/0/mean", (SECONDS + 1) / 2.0);
    json_auto_t *span = results_monitors_between(run.results, 35001 * SECOND, 35011 * SECOND);
    assert_float_equal(summary_number(json_array_get(span, 0), "mean"), 35005.5, 1e-6);
    assert_float_equal(summary_number(json_array_get(span, 0), "max"), 35010, 1e-6);
}

TEST(the_scenarios_own_metric_keeps_its_threshold)
{
    const plan_t *plan = LOAD(ONE_CLASS "throng.gauge('memory')",
                              .options = LIST(MONITOR, "threshold=max < 100, metric=memory",
                                              "threshold=p95 < 1s, metric=disk",
                                              "threshold=max < 1GB, metric=memory"));
    assert_null(plan->thresholds[0].filter.monitor);
    assert_null(plan->thresholds[1].filter.monitor);
    assert_int_equal(plan->thresholds[2].filter.monitor->kind, MONITOR_MEMORY);
}

TEST(endpoints_are_named_without_their_secrets)
{
    const plan_t *plan =
        LOAD(WITH(("monitor=" URL "/metrics"), "monitor=http://u:pw@127.0.0.1:1?k=v",
                  "monitor=https://[::1]/a;token=abc"));
    assert_int_equal(plan->endpoint_count, 3);
    assert_string_equal(plan->endpoints[1].url, "http://u:pw@127.0.0.1:1/metrics?k=v");
    assert_string_equal(plan->endpoints[1].source, "127.0.0.1:1#2");
    assert_string_equal(plan->endpoints[2].source, "[::1]/a;token=***");
}

TEST(mistakes_are_refused_when_the_scenario_loads)
{
    REFUSE("add --monitor", ONE_CLASS, .options = LIST("threshold=max < 80%, metric=cpu"));
    REFUSE("did you mean \"memory\"", WITH("threshold=max < 2GB, metric=memroy"));
    REFUSE("with a capital B", WITH("threshold=max < 100Mb/s, metric=network_in"));
    REFUSE("write \"max < LIMIT, metric=cpu\"", WITH("threshold=cpu < 80%"));
    REFUSE("such as 80%", WITH("threshold=max < 80, metric=cpu"));
    REFUSE("metric=memory_share", WITH("threshold=max < 80%, metric=memory"));
    REFUSE("the mean or max of a monitor", WITH("threshold=p95 < 80%, metric=cpu"));
    REFUSE("the mean or max of a monitor", WITH("threshold=max < 2GB"));
    REFUSE("only mean and max", NAMED("metric = 'n'"),
           .options = LIST("threshold=count < 5, metric=n"));
    REFUSE("test.lua:1: throng.monitor: url is missing", ONE_CLASS "throng.monitor {}");
    REFUSE("must start with http://", ONE_CLASS "throng.monitor { url = 'ftp://127.0.0.1' }");
    REFUSE("write @ as %40", ONE_CLASS "throng.monitor { url = 'http://u:12/3@127.0.0.1' }");
    REFUSE("a bare name", NAMED("metric = 'n{a=\"b\"}'"));
    REFUSE("which is missing", NAMED("rate = true"));
    REFUSE("names of labels as keys", NAMED("metric = 'n', labels = { 'a' }"));
    REFUSE("already has a monitor \"n\"",
           "for i = 1, 2 do throng.monitor { url = '" URL "', metric = 'n' } end");
    REFUSE("the limit is 32",
           ONE_CLASS "for i = 1, 33 do throng.monitor { url = '" URL "/' .. i } end");
}

#define MONITOR_TEST(name) cmocka_unit_test_teardown(name, forget_all)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MONITOR_TEST(a_machine_is_read_without_its_virtual_devices_or_its_exporter),
        MONITOR_TEST(labels_are_matched_through_escapes_and_the_series_added_up),
        MONITOR_TEST(failures_restarts_and_values_that_are_no_numbers_are_gaps),
        MONITOR_TEST(an_endpoint_that_loses_its_metrics_or_falls_silent_is_warned_of),
        MONITOR_TEST(a_run_may_be_too_short_for_a_reading),
        MONITOR_TEST(a_rate_goes_by_timestamps),
        MONITOR_TEST(too_much_is_refused),
        MONITOR_TEST(a_threshold_must_hold_on_each_endpoint),
        MONITOR_TEST(a_threshold_cannot_pass_on_a_small_part_of_the_run),
        MONITOR_TEST(a_window_aborts_and_is_marked),
        MONITOR_TEST(a_scrape_that_comes_after_its_second_was_judged_still_counts),
        MONITOR_TEST(nothing_from_before_a_reset_is_kept),
        MONITOR_TEST(ten_hours_stay_small_and_the_latest_span_exact),
        MONITOR_TEST(the_scenarios_own_metric_keeps_its_threshold),
        MONITOR_TEST(endpoints_are_named_without_their_secrets),
        MONITOR_TEST(mistakes_are_refused_when_the_scenario_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
