#include "common/base/rng.h"
#include "tests/support/results_fixture.h"

#define TWO_GROUPS                                                                                 \
    ONE_CLASS "throng.group { name = 'day', classes = { 'a' }, users = 1, duration = 60 }; "       \
              "throng.group { name = 'burst', classes = { 'a' }, rate = 10, duration = 60 }; "
#define BAD failure(MS, FAILURE_STATUS, "HTTP 503")

enum { DAY, BURST };

static void fail_a_request(void)
{
    record_in(DAY, "/pay", 1, BAD);
}

static void hang_a_request(void)
{
    recorder_record_interrupted(run.stats, row_of(DAY, "/pay"), 2 * SECOND);
}

static void fail_check(uint32_t group, const char *name, const char *label, bool is_first)
{
    recorder_fail_check(run.stats, recorder_check(run.stats, view_of(label)), group,
                        row_of(group, name), is_first);
    if (is_first)
        record_in(group, name, 1, failure(MS, FAILURE_CHECK, label));
}

static void fail_a_check(void)
{
    fail_check(DAY, "/pay", "paid", true);
}

static void fail_two_checks(void)
{
    fail_a_check();
    fail_check(DAY, "/pay", "has a receipt", false);
}

static void fail_a_request_and_its_check(void)
{
    fail_a_request();
    fail_check(DAY, "/pay", "paid", false);
}

static void note(incident_kind_t kind, const char *name, const char *text)
{
    recorder_record_incident(run.stats, kind, DAY, view_of(name), view_of(text));
}

static void fail_an_iteration(void)
{
    recorder_count_iterations(run.stats, DAY, ITERATION_FAILED, 1);
    note(INCIDENT_ITERATION, "", "test.lua:7: no cart");
}

static void fail_on_start(void)
{
    note(INCIDENT_ON_START, "on_start", "test.lua:2: no token");
}

static void fail_on_stop(void)
{
    note(INCIDENT_HOOK, "on_stop", "test.lua:3: still there");
}

static void drop_arrivals(void)
{
    recorder_count_iterations(run.stats, BURST, ITERATION_DROPPED, 380);
}

static void stop_on_an_error(void)
{
    results_add_error_stop(run.results, "pay of class a failed");
}

static void run_out_of_rows(void)
{
    note(INCIDENT_NO_ROW, "test.lua:1", "keys.csv has no rows left");
}

static void use_up_rows_as_foreseen(void)
{
    note(INCIDENT_LAST_ROW, "test.lua:1", "keys.csv has no rows left");
}

static void run_out_of_ports(void)
{
    record("/", 1, failure(MS, FAILURE_GENERATOR, "out of ports"));
}

static void cut_off_briefly(void)
{
    recorder_record_interrupted(run.stats, row_of(DAY, "/new"), SECOND);
}

static void cut_off_a_slow_one(void)
{
    recorder_record_interrupted(run.stats, row_of(DAY, "/export"), 2 * SECOND);
    report("two");
    record_in(BURST, "/export", 1, success(3 * SECOND));
}

/* A run of a hundred sound iterations, and what `happen` adds. */
static void play(void (*happen)(void), const char *threshold, const char *another)
{
    g_autofree char *first = threshold ? g_strconcat("threshold=", threshold, NULL) : NULL;
    g_autofree char *second = another ? g_strconcat("threshold=", another, NULL) : NULL;
    BEGIN(TWO_GROUPS, LIST(first, second));
    record_in(DAY, "/pay", 50, success(MS));
    record_in(BURST, "/items", 50, success(MS));
    recorder_count_iterations(run.stats, DAY, ITERATION_COMPLETED, 50);
    recorder_count_iterations(run.stats, BURST, ITERATION_COMPLETED, 50);
    recorder_record_transaction(run.stats, view_of("buy"), MS, false);
    for (int i = 0; i < 50; i++)
        recorder_pass_check(recorder_check(run.stats, view_of("paid")));
    happen();
    finish();
}

TEST(a_threshold_allows_only_what_it_measures)
{
    static const struct {
        void (*happen)(void);
        const char *threshold, *another, *verdict, *reason;
    } cases[] = {
        {fail_a_request, "p95 < 1s", NULL, "fail", "GET /pay: 1 of 51 requests failed"},
        {fail_a_request, "failure_rate < 5%", NULL, "pass", NULL},
        {fail_a_request, "failure_rate < 0.5%", NULL, "fail", "GET /pay failed with \"HTTP 503\""},
        {fail_a_request, "failure_rate < 5%, request=/p*", NULL, "pass", NULL},
        {fail_a_request, "failure_rate < 5%, group=day", NULL, "pass", NULL},
        {fail_a_request, "failure_rate < 5%, request=/items", NULL, "fail", "GET /pay"},
        {fail_a_request, "failure_rate < 5%, group=burst", NULL, "fail", "GET /pay"},
        {fail_a_request, "failure_rate < 5%, metric=buy", NULL, "fail", "GET /pay"},
        {fail_a_request, "failure_rate < 5%, check=paid", NULL, "fail", "GET /pay"},
        {fail_a_request, "iteration_failure_rate < 5%", NULL, "fail", "GET /pay"},
        {hang_a_request, "p95 < 1s", NULL, "fail", "GET /pay: 1 request hung"},
        {hang_a_request, "failure_rate < 5%", NULL, "pass", NULL},
        {hang_a_request, "failure_rate < 0.5%", NULL, "fail", "GET /pay hung"},
        {hang_a_request, "failure_rate < 0.5%, window=1s", NULL, "fail", "GET /pay hung"},
        {hang_a_request, "failure_rate < 5%", "max < 1s", "fail",
         "2,000 ms; the slowest request was GET /pay, which hung"},
        {cut_off_briefly, NULL, NULL, "pass", NULL},
        {cut_off_a_slow_one, NULL, NULL, "pass", NULL},
        {fail_a_check, NULL, NULL, "fail", "GET /pay: the check \"paid\" failed 1 time"},
        {fail_a_check, "failure_rate < 5%, check=paid", NULL, "pass", NULL},
        {fail_a_check, "failure_rate < 5%, request=/pay", NULL, "pass", NULL},
        {fail_two_checks, "failure_rate < 5%, check=paid", NULL, "fail", "has a receipt"},
        {fail_a_request_and_its_check, "failure_rate < 5%, check=paid", NULL, "fail", "HTTP 503"},
        {fail_an_iteration, "p95 < 1s", NULL, "fail", "test.lua:7: no cart"},
        {fail_an_iteration, "failure_rate < 2%", NULL, "pass", NULL},
        {fail_an_iteration, "failure_rate < 1%", NULL, "fail", "1 of 100 iterations failed"},
        {fail_an_iteration, "failure_rate < 2%", "failure_rate < 1%", "fail", "no cart"},
        {fail_an_iteration, "failure_rate < 2%, group=day", NULL, "fail", "no cart"},
        {fail_an_iteration, "failure_rate >= 0", NULL, "fail", "no cart"},
        {fail_an_iteration, "failure_rate < 1%", "iteration_failure_rate < 2%", "pass", NULL},
        {fail_an_iteration, "failure_rate < 9%", "iteration_failure_rate < 1%", "fail", "missed"},
        {fail_an_iteration, "iteration_failure_rate < 9%, group=burst", NULL, "fail", "no cart"},
        {fail_on_start, NULL, NULL, "fail", "on_start failed 1 time"},
        {fail_on_start, "shortfall < 9%", NULL, "pass", NULL},
        {fail_on_stop, "shortfall < 9%", NULL, "fail", "test.lua:3: still there"},
        {fail_on_stop, "iteration_failure_rate < 0.5%", NULL, "fail", "missed"},
        {drop_arrivals, "failure_rate < 1%", NULL, "fail", "380 arrivals were dropped"},
        {drop_arrivals, "dropped < 400", NULL, "pass", NULL},
        {stop_on_an_error, "failure_rate <= 100%", "shortfall <= 100%", "fail", "pay of class a"},
        {run_out_of_rows, "shortfall <= 100%", NULL, "invalid", "when_empty"},
        {use_up_rows_as_foreseen, NULL, NULL, "pass", NULL},
        {run_out_of_ports, "failure_rate < 5%", NULL, "invalid", "in the generator"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        play(cases[i].happen, cases[i].threshold, cases[i].another);
        const char *reason = json_string_value(json_array_get(at("reasons"), 0));
        if (!g_str_equal(json_string_value(at("verdict")), cases[i].verdict) ||
            (cases[i].reason && !strstr(reason, cases[i].reason)))
            fail_msg("case %zu gives %s: %s", i, json_string_value(at("verdict")), reason);
    }
}

TEST(the_threshold_that_a_reason_names_does_allow_it)
{
    void (*const happenings[])(void) = {fail_a_request,    hang_a_request, fail_a_check,
                                        fail_an_iteration, fail_on_stop,   drop_arrivals};
    for (size_t i = 0; i < G_N_ELEMENTS(happenings); i++) {
        play(happenings[i], NULL, NULL);
        assert_length("reasons", 1);
        const char *named = strstr(json_string_value(at("reasons/0")), "the threshold \"");
        assert_non_null(named);
        g_auto(GStrv) parts = g_strsplit(named, "\"", 0);
        play(happenings[i], parts[1], NULL);
        assert_text("verdict", "pass");
    }
}

TEST(a_run_whose_main_phase_sent_nothing_is_invalid)
{
    BEGIN(ONE_CLASS);
    finish();
    assert_text("reasons/0", "no request was made");
    BEGIN(ONE_CLASS
          "throng.group { phase = 'setup', classes = 'a' }; throng.group { classes = 'a' }");
    record_in(0, "/seed", 1, success(MS));
    finish();
    assert_text("verdict", "invalid");
    assert_text("reasons/0", "no request was made in the main phase");
}

TEST(a_run_whose_requests_were_all_cut_off_does_not_pass)
{
    BEGIN(ONE_CLASS);
    recorder_record_interrupted(run.stats, row_of(0, "/"), SECOND);
    finish();
    assert_text("verdict", "invalid");
    BEGIN(ONE_CLASS);
    recorder_record_interrupted(run.stats, row_of(0, "/"), 2 * SECOND);
    finish();
    assert_text("verdict", "fail");
}

TEST(rows_may_run_out_only_with_no_planned_end_and_a_reset_does_not_excuse_it)
{
    for (int timed = 0; timed <= 1; timed++) {
        BEGIN(ONE_CLASS, LIST(timed ? "run-time=1m" : NULL));
        run_out_of_rows();
        fail_a_request();
        tick();
        results_measure_from(run.results, SECOND);
        record("/", 1, success(MS));
        finish();
        assert_text("verdict", timed ? "invalid" : "pass");
    }
}

TEST(many_failing_names_give_few_reasons)
{
    BEGIN(ONE_CLASS);
    for (int i = 1; i <= 20; i++) {
        g_autofree char *name = g_strdup_printf("/%d", i);
        record(name, i, BAD);
    }
    finish();
    assert_length("reasons", 6);
    assert_says("reasons/0", "GET /20: ");
    assert_text("reasons/5", "failed requests of other names: 120 more");
}

enum { MOST_WORKERS = 4, MOST_THRESHOLDS = 4, SEEDS = 400 };

static const char *const names[] = {"/a", "/b", "/items/1", "/items/2", "/pay"};

static void record_anything(rng_t *rng, double trouble)
{
    uint32_t group = (uint32_t)rng_below(rng, 2);
    const char *name = names[rng_below(rng, G_N_ELEMENTS(names))];
    sample_t sample = success((usec_t)rng_below(rng, 50) * MS);
    sample.queued = rng_below(rng, 20) == 0 ? 200 * MS : 0;
    recorder_count_iterations(run.stats, group, ITERATION_COMPLETED, 1);
    recorder_pass_check(recorder_check(run.stats, view_of("paid")));
    uint64_t kind = rng_below(rng, 6);
    if (rng_uniform(rng) >= trouble)
        record_in(group, name, 1, sample);
    else if (kind == 0)
        record_in(group, name, 1, BAD);
    else if (kind == 1)
        recorder_record_interrupted(run.stats, row_of(group, name),
                                    (usec_t)rng_below(rng, 4000) * MS);
    else if (kind == 2)
        fail_check(group, name, "paid", true);
    else if (kind == 3)
        fail_an_iteration();
    else if (kind == 4)
        recorder_count_iterations(run.stats, BURST, ITERATION_DROPPED, 1);
    else
        record_in(group, name, 1, success(2 * SECOND));
}

/* The same things happen for one seed, whatever the thresholds and the number of workers. */
static char *verdict_of(uint64_t seed, const char *const *options, size_t workers)
{
    rng_t rng = rng_seeded(seed, 0), dealer = rng_seeded(seed, workers);
    double trouble = (double)rng_below(&rng, 4) * 0.02;
    BEGIN(TWO_GROUPS, options);
    recorder_t *recorders[MOST_WORKERS] = {run.stats};
    for (size_t i = 1; i < workers; i++) {
        recorders[i] = recorder_new((size_t)loaded.settings->max_names, false);
        recorder_spare_names(recorders[i], scenario_plan(loaded.scenario));
    }
    for (int second = 0; second < 3; second++) {
        for (int i = 0; i < 30; i++) {
            run.stats = recorders[rng_below(&dealer, workers)];
            record_anything(&rng, trouble);
        }
        for (size_t i = workers; i-- > 0;) {
            run.stats = recorders[i];
            report(names[i]);
        }
        tick();
    }
    for (size_t i = 1; i < workers; i++)
        recorder_destroy(&recorders[i]);
    finish_at(3 * SECOND);
    return g_strdup(json_string_value(at("verdict")));
}

static char *any_threshold(rng_t *rng, const char *const *expressions, size_t count)
{
    static const char *const scopes[] = {
        "", "", "", ", request=/items/*", ", request=GET /pay", ", group=day", ", window=2s"};
    const char *expression = expressions[rng_below(rng, count)];
    const char *scope = scopes[rng_below(rng, G_N_ELEMENTS(scopes))];
    return g_strconcat("threshold=", expression, strchr(expression, ',') ? "" : scope, NULL);
}

/* Leaves room for one more. */
static GStrv any_options(rng_t *rng, const char *max_names)
{
    static const char *const expressions[] = {
        "failure_rate < 3%", "failure_rate < 20%", "failure_rate < 20%, check=paid", "p95 < 100ms",
        "max < 3s",          "dropped < 2,",       "iteration_failure_rate < 2%,",   "count > 10"};
    GStrv options = g_new0(char *, MOST_THRESHOLDS + 3);
    options[0] = g_strdup(max_names);
    for (uint64_t i = rng_below(rng, MOST_THRESHOLDS + 1); i > 0; i--)
        options[i] = any_threshold(rng, expressions, G_N_ELEMENTS(expressions));
    return options;
}

TEST(adding_a_latency_threshold_never_turns_a_fail_into_a_pass)
{
    static const char *const latencies[] = {"p50 < 1h", "p99 < 1s", "mean < 1m", "max < 1h"};
    int failed = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng_t rng = rng_seeded(seed, 99);
        g_auto(GStrv) options = any_options(&rng, seed % 2 ? "max-names=2" : "max-names=9");
        g_autofree char *before = verdict_of(seed, (const char **)options, 1);
        options[g_strv_length(options)] = any_threshold(&rng, latencies, G_N_ELEMENTS(latencies));
        g_autofree char *after = verdict_of(seed, (const char **)options, 1);
        failed += !g_str_equal(before, "pass");
        if (g_str_equal(after, "pass") && !g_str_equal(before, "pass"))
            fail_msg("seed %d passes with %s", (int)seed, options[g_strv_length(options) - 1]);
    }
    assert_in_range(failed, SEEDS / 5, SEEDS * 4 / 5);
}

TEST(the_verdict_does_not_depend_on_the_number_of_workers)
{
    int failed = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng_t rng = rng_seeded(seed, 99);
        g_auto(GStrv) options = any_options(&rng, seed % 2 ? "max-names=2" : "max-names=9");
        g_autofree char *alone = verdict_of(seed, (const char **)options, 1);
        g_autofree char *shared = verdict_of(seed, (const char **)options, 2 + seed % 3);
        failed += !g_str_equal(alone, "pass");
        if (!g_str_equal(alone, shared))
            fail_msg("seed %d gives %s on one worker, and %s on more", (int)seed, alone, shared);
    }
    assert_in_range(failed, SEEDS / 5, SEEDS * 4 / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_threshold_allows_only_what_it_measures),
        RUN_TEST(the_threshold_that_a_reason_names_does_allow_it),
        RUN_TEST(a_run_whose_main_phase_sent_nothing_is_invalid),
        RUN_TEST(a_run_whose_requests_were_all_cut_off_does_not_pass),
        RUN_TEST(rows_may_run_out_only_with_no_planned_end_and_a_reset_does_not_excuse_it),
        RUN_TEST(many_failing_names_give_few_reasons),
        RUN_TEST(adding_a_latency_threshold_never_turns_a_fail_into_a_pass),
        RUN_TEST(the_verdict_does_not_depend_on_the_number_of_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
