/* Comparisons of simulated runs. */
#include "tests/support/test.h"

#include <math.h>

#include "master/compare/comparison.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

enum { SECONDS = 20, PAIRS = 100, BUCKETS_IN_BLOCK = 64, THINNING_BITS = 4 };

/* A queue with one server, Poisson arrivals and exponential service of 10 ms. What is 0 is usual.
 */
typedef struct {
    double utilisation;
    int requests;
    double slowdown;    /* multiplies latencies... */
    double failing;     /* ...and this share fails... */
    bool pauses;        /* ...or nothing is sent... */
    double from, until; /* ...in this part of the run */
    double climb;       /* the run's stages get this many times slower, first to last, by design */
    double drift;       /* the deviation of the logarithm of a whole run's speed */
    bool is_old;        /* it has no blocks */
} model_t;

typedef struct {
    histogram_t latencies;
    uint64_t failures;
} tally_t;

static rng_t rng;

static double exponential(void)
{
    return -log(1 - rng_uniform(&rng));
}

static void tally(tally_t *self, usec_t latency, bool failed)
{
    histogram_record(&self->latencies, latency);
    self->failures += failed;
}

static void run_queue(const model_t *model, tally_t *all, tally_t *seconds)
{
    double normal = sqrt(2 * exponential()) * cos(2 * G_PI * rng_uniform(&rng));
    double speed = exp(model->drift * normal), end = model->requests / model->utilisation;
    double free_at = 0;
    for (double now = 0; (now += exponential() / model->utilisation) < end;) {
        double part = now / end;
        bool changed = part >= model->from && (model->until == 0 || part < model->until);
        if (changed && model->pauses)
            continue;
        free_at = fmax(free_at, now) + exponential();
        double latency = (free_at - now) * 10 * MILLISECOND * speed;
        latency *= changed && model->slowdown > 0 ? model->slowdown : 1;
        latency *= model->climb > 0 ? pow(model->climb, floor(part * 4) / 3) : 1;
        bool failed = changed && model->failing > 0 && rng_uniform(&rng) < model->failing;
        tally(all, (usec_t)latency, failed);
        tally(&seconds[(int)(part * SECONDS)], (usec_t)latency, failed);
    }
}

static json_t *json_of(const tally_t *self, const char *count_key, bool with_histogram)
{
    json_t *json = json_object();
    value_set_count(json, count_key, self->latencies.count);
    value_set_count(json, "failures", self->failures);

    if (with_histogram)
        value_set(json, "histogram", value_buckets(&self->latencies));
    else
        value_set(json, "latency_ms", value_latency(&self->latencies, false));
    return json;
}

static json_t *spans_of(tally_t *seconds, bool as_blocks)
{
    json_t *spans = json_array();
    for (int i = 0; i < SECONDS; i++) {
        if (as_blocks)
            histogram_thin(&seconds[i].latencies, BUCKETS_IN_BLOCK, THINNING_BITS);
        json_t *span = json_of(&seconds[i], as_blocks ? "count" : "requests", as_blocks);
        value_set_number(span, "time_s", i);
        value_set_number(span, "width_s", 1);
        json_array_append_new(spans, span);
    }
    return spans;
}

/* The first row is the total too. */
static void add_request(json_t *summary, const model_t *model)
{
    tally_t all = {0}, seconds[SECONDS] = {0};
    run_queue(model, &all, seconds);
    json_t *row = json_of(&all, "count", true);
    value_set(row, "latency_ms", value_latency(&all.latencies, false));
    value_set(row, "name", json_sprintf("/%zu", summary_length(summary, "requests")));
    value_set(row, "rps", value_rate((double)all.latencies.count, SECONDS * SECOND));
    if (!model->is_old)
        value_set(row, "blocks", spans_of(seconds, true));
    if (summary_has(summary, "total")) {
        json_array_append_new(json_object_get(summary, "requests"), row);
    } else {
        value_set(summary, "total", row);
        value_set(summary, "requests", json_pack("[O]", row));
        value_set(summary, "series", spans_of(seconds, false));
    }
    histogram_clear(&all.latencies);
    for (int i = 0; i < SECONDS; i++)
        histogram_clear(&seconds[i].latencies);
}

static json_t *simulate(model_t model, int runs)
{
    json_t *summaries = json_array();
    for (int i = 0; i < runs; i++) {
        json_t *summary =
            json_pack("{sb ss si}", "complete", true, "verdict", "pass", "duration_s", SECONDS);
        add_request(summary, &model);
        json_array_append_new(summaries, summary);
    }
    return summaries;
}

static bool gives(json_t *before, json_t *after, const char *verdict)
{
    json_auto_t *comparison = comparison_make(before, after, &COMPARISON_DEFAULT_LIMITS);
    return g_str_equal(summary_text(comparison, "verdict"), verdict);
}

static int count_verdicts(const char *verdict, int pairs, int runs, model_t before, model_t after)
{
    int count = 0;
    for (int i = 0; i < pairs; i++) {
        json_auto_t *first = simulate(before, runs), *second = simulate(after, runs);
        count += gives(first, second, verdict);
    }
    return count;
}

/* Each run is in two pairs, which halves the time. `other` is every second run, and the later. */
static int count_failures_in_chain(model_t model, model_t other)
{
    json_t *runs[2] = {simulate(model, 1), NULL};
    int count = 0;
    for (int i = 1; i <= PAIRS; i++) {
        json_decref(runs[i % 2]);
        runs[i % 2] = simulate(i % 2 ? other : model, 1);
        count += gives(runs[0], runs[1], "fail");
    }
    json_decref(runs[0]);
    json_decref(runs[1]);
    return count;
}

static int seed(void **state)
{
    (void)state;
    rng = rng_seeded(1, 0);
    return 0;
}

static void identical_runs_of_a_busy_queue_seldom_fail(void **state)
{
    (void)state;
    model_t busy = {.utilisation = 0.9, .requests = 30000};
    assert_in_range(count_failures_in_chain(busy, busy), 0, 5);
}

static void a_quarter_slower_is_caught(void **state)
{
    (void)state;
    model_t usual = {.utilisation = 0.5, .requests = 30000}, slower = usual;
    slower.slowdown = 1.25;
    assert_in_range(count_failures_in_chain(usual, slower), 95, PAIRS);
}

static void summaries_without_blocks_are_judged_by_their_series(void **state)
{
    (void)state;
    model_t busy = {.utilisation = 0.9, .requests = 5000, .is_old = true};
    model_t usual = {.utilisation = 0.5, .requests = 5000, .is_old = true};
    model_t slower = {.utilisation = 0.5, .requests = 5000, .slowdown = 2};
    assert_in_range(count_verdicts("fail", 20, 1, busy, busy), 0, 2);
    assert_int_equal(count_verdicts("fail", 5, 1, usual, slower), 5);
}

static void steady_runs_pass_and_a_few_samples_cannot_tell(void **state)
{
    (void)state;
    model_t steady = {.utilisation = 0.05, .requests = 50000};
    model_t few = {.utilisation = 0.05, .requests = 4}, few_slower = few;
    few_slower.slowdown = 3;
    assert_int_equal(count_verdicts("pass", 2, 1, steady, steady), 2);
    assert_in_range(count_verdicts("unclear", 20, 1, few, few_slower), 19, 20);
}

static void stages_hide_no_slowdown(void **state)
{
    (void)state;
    model_t staged = {.utilisation = 0.3, .requests = 8000, .climb = 20};
    model_t slower = staged, slower_at_the_top = staged;
    slower.slowdown = 1.5;
    slower_at_the_top.slowdown = 4;
    slower_at_the_top.from = 0.75;
    assert_in_range(count_verdicts("fail", 10, 1, staged, staged), 0, 1);
    assert_int_equal(count_verdicts("fail", 5, 1, staged, slower), 5);
    assert_int_equal(count_verdicts("fail", 5, 1, staged, slower_at_the_top), 5);
}

static void a_short_stall_or_outage_fails_against_a_steady_run(void **state)
{
    (void)state;
    for (int is_old = 0; is_old < 2; is_old++) {
        model_t usual = {
            .utilisation = 0.3, .requests = 4000, .from = 0.4, .until = 0.5, .is_old = is_old};
        model_t stall = usual, outage = usual;
        stall.slowdown = 20;
        outage.failing = 0.3;
        assert_int_equal(count_verdicts("fail", 3, 1, usual, stall), 3);
        assert_int_equal(count_verdicts("fail", 3, 1, usual, outage), 3);
    }
}

static void a_stall_or_outage_is_noise_if_the_earlier_run_had_one(void **state)
{
    (void)state;
    model_t earlier = {
        .utilisation = 0.3, .requests = 4000, .slowdown = 20, .failing = 0.5, .until = 0.05};
    model_t later = earlier;
    later.from = 0.5;
    later.until = 0.6;
    json_auto_t *before = simulate(earlier, 1), *after = simulate(later, 1);
    json_auto_t *comparison = comparison_make(before, after, &COMPARISON_DEFAULT_LIMITS);
    assert_string_equal(summary_text(comparison, "text"),
                        "2 of 2 rows went past the limits, but that may be chance");
}

/* A closed model sends nothing while its target stands still. */
static void a_rate_that_fell_by_a_pause_fails(void **state)
{
    (void)state;
    model_t usual = {.utilisation = 0.05, .requests = 20000}, paused = usual;
    paused.pauses = true;
    paused.from = 0.4;
    paused.until = 0.6;
    assert_int_equal(count_verdicts("fail", 2, 1, usual, paused), 2);
}

static void failure_rates_are_held_against_chance(void **state)
{
    (void)state;
    model_t flaky = {.utilisation = 0.1, .requests = 300, .failing = 0.1}, worse = flaky;
    worse.failing = 0.35;
    assert_in_range(count_verdicts("fail", 50, 1, flaky, flaky), 0, 2);
    assert_int_equal(count_verdicts("fail", 10, 1, flaky, worse), 10);
}

static void several_runs_take_in_the_noise_between_them(void **state)
{
    (void)state;
    model_t drifting = {.utilisation = 0.1, .requests = 1000, .drift = 0.5}, slower = drifting;
    slower.slowdown = 10;
    assert_in_range(count_verdicts("fail", 60, 1, drifting, drifting), 9, 60);
    assert_in_range(count_verdicts("fail", 20, 4, drifting, drifting), 0, 1);
    assert_int_equal(count_verdicts("fail", 5, 4, drifting, slower), 5);
}

static void many_rows_raise_no_alarm_and_hide_none(void **state)
{
    (void)state;
    model_t usual = {.utilisation = 0.3, .requests = 1000, .failing = 0.02}, slower = usual;
    json_auto_t *before = simulate(usual, 1), *after = simulate(usual, 1);
    for (int i = 0; i < 300; i++) {
        model_t row = {.utilisation = 0.3, .requests = 10 + i, .failing = 0.02};
        add_request(json_array_get(before, 0), &row);
        add_request(json_array_get(after, 0), &row);
    }
    assert_true(gives(before, after, "unclear"));
    slower.slowdown = 2;
    add_request(json_array_get(before, 0), &usual);
    add_request(json_array_get(after, 0), &slower);
    json_auto_t *comparison = comparison_make(before, after, &COMPARISON_DEFAULT_LIMITS);
    assert_int_equal(summary_length(comparison, "regressions"), 1);
}

/* At this utilisation, a `slowdown` of 0.01 gives a median of 0.07 ms and a p95 of 0.3 ms. */
static void quick_replies_fail_only_beyond_what_a_machine_does(void **state)
{
    (void)state;
    model_t quick = {.utilisation = 0.05, .requests = 3000, .slowdown = 0.01};
    model_t swayed = quick, slower = quick, stalling = quick;
    swayed.slowdown = 0.04;
    swayed.requests = 2000;
    slower.slowdown = 0.3;
    stalling.climb = 3000;
    stalling.slowdown = 0.001;
    assert_int_equal(count_verdicts("unclear", 3, 1, quick, swayed), 3);
    assert_int_equal(count_verdicts("fail", 1, 3, quick, swayed), 1);
    assert_int_equal(count_verdicts("fail", 1, 1, quick, slower), 1);
    assert_int_equal(count_verdicts("fail", 1, 1, quick, stalling), 1);
}

/* The first regression, or else the verdict's text, of one run with two sets of further keys. */
static void assert_compared(const char *first, const char *second, const char *expected)
{
    json_auto_t *before = simulate((model_t){.utilisation = 0.05, .requests = 20000}, 1);
    json_auto_t *after = json_deep_copy(before);
    for (int i = 0; i < 2; i++) {
        g_autofree char *text = g_strdelimit(g_strdup(i ? second : first), "'", '"');
        assert_int_equal(json_object_update_new(json_array_get(i ? after : before, 0),
                                                json_loads(text, 0, NULL)),
                         0);
    }
    json_auto_t *comparison = comparison_make(before, after, &COMPARISON_DEFAULT_LIMITS);
    const json_t *worse = json_array_get(json_object_get(comparison, "regressions"), 0);
    const char *text = worse ? json_string_value(worse) : summary_text(comparison, "text");
    if (!strstr(text, expected))
        fail_msg("\"%s\" lacks \"%s\"", text, expected);
}

#define NO_WORSE "nothing is more than"
#define GROUP(failed, dropped)                                                                     \
    "{'iterations': {'completed': 90000, 'failed': 0}, 'groups': [{'name': 'pay', 'open_model': "  \
    "true, 'iterations': {'completed': 200, 'failed': " #failed ", 'dropped': " #dropped "}}]}"
#define CHECK(label, failed)                                                                       \
    "{'checks': [{'label': '" label "', 'passed': 50, 'failed': " #failed "}]}"
#define USER_ERRORS(count)                                                                         \
    "{'iterations': {'completed': 200}, 'errors': [{'kind': 'user', 'count': " #count "}]}"

static void failed_iterations_dropped_arrivals_and_checks_are_judged(void **state)
{
    (void)state;
    assert_compared(GROUP(0, 0), GROUP(200, 0), "failed in pay: the share rose from 0% to 100%");
    assert_compared(GROUP(0, 0), GROUP(0, 200), "dropped in pay: the share rose from 0% to 50%");
    assert_compared(GROUP(200, 0), GROUP(200, 0), NO_WORSE);
    assert_compared(CHECK("paid", 0), CHECK("paid", 50), "check paid: failures rose");
    assert_compared(CHECK("a.lua:4", 50), CHECK("a.lua:5", 50), NO_WORSE);
}

static void older_summaries_are_not_held_to_counts_that_they_lack(void **state)
{
    (void)state;
    assert_compared(USER_ERRORS(0), GROUP(100, 0), NO_WORSE);
    assert_compared(USER_ERRORS(0), CHECK("paid", 50), NO_WORSE);
    assert_compared(USER_ERRORS(0), USER_ERRORS(200), "failed by u:fail: the share rose");
}

#define POINT(time, users) "{'time_s': " #time ", 'width_s': 1, 'intended_users': " #users "}"
#define SERIES(a, b, c, d)                                                                         \
    "{'planned_duration_s': 20, 'elapsed_s': 20, 'series': [" POINT(0, a) "," POINT(               \
        1, b) "," POINT(2, c) "," POINT(3, d) "," POINT(4, 0) "]}"
#define STAGE(from, width)                                                                         \
    "{'stages': [{'group': 'a', 'stage': 1, 'from': " #from ", 'load': 9, 'width_s': " #width "}]" \
    "}"

static void loads_of_different_shapes_cannot_pass(void **state)
{
    (void)state;
    assert_compared(SERIES(2, 2, 9, 9), SERIES(9, 9, 2, 2), "the loads differ");
    assert_compared(SERIES(2, 2, 9, 9), SERIES(2, 9, 9, 9), NO_WORSE);
    assert_compared(STAGE(0, 10), STAGE(9, 10), "the loads differ");
    assert_compared(STAGE(0, 10), STAGE(0, 5), "the loads differ");
    assert_compared(STAGE(0, 10), STAGE(0, 11), NO_WORSE);
    assert_compared("{}", STAGE(0, 10), NO_WORSE);
}

/* An `upper` of 0 is a search that reached its --max. */
static json_t *search(double lower, double upper, double slowdown)
{
    json_t *runs =
        simulate((model_t){.utilisation = 0.3, .requests = 500, .slowdown = slowdown}, 1);
    value_set(json_array_get(runs, 0), "capacity",
              json_pack("{ss ss sf so}", "of", "rate", "outcome", upper > 0 ? "found" : "at_least",
                        "lower", lower, "upper", upper > 0 ? json_real(upper) : json_null()));
    return runs;
}

static void searches_are_judged_by_their_bounds_alone(void **state)
{
    (void)state;
    static const struct {
        double lower, upper;
        const char *verdict;
    } cases[] = {{150, 157, "fail"},
                 {190, 199, "pass"},
                 {300, 0, "pass"},
                 {150, 0, "unclear"},
                 {150, 210, "unclear"}};
    json_auto_t *before = search(200, 210, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *after = search(cases[i].lower, cases[i].upper, 10);
        assert_true(gives(before, after, cases[i].verdict));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(identical_runs_of_a_busy_queue_seldom_fail, seed),
        cmocka_unit_test_setup(a_quarter_slower_is_caught, seed),
        cmocka_unit_test_setup(summaries_without_blocks_are_judged_by_their_series, seed),
        cmocka_unit_test_setup(steady_runs_pass_and_a_few_samples_cannot_tell, seed),
        cmocka_unit_test_setup(stages_hide_no_slowdown, seed),
        cmocka_unit_test_setup(a_short_stall_or_outage_fails_against_a_steady_run, seed),
        cmocka_unit_test_setup(a_stall_or_outage_is_noise_if_the_earlier_run_had_one, seed),
        cmocka_unit_test_setup(a_rate_that_fell_by_a_pause_fails, seed),
        cmocka_unit_test_setup(failure_rates_are_held_against_chance, seed),
        cmocka_unit_test_setup(several_runs_take_in_the_noise_between_them, seed),
        cmocka_unit_test_setup(many_rows_raise_no_alarm_and_hide_none, seed),
        cmocka_unit_test_setup(quick_replies_fail_only_beyond_what_a_machine_does, seed),
        cmocka_unit_test_setup(failed_iterations_dropped_arrivals_and_checks_are_judged, seed),
        cmocka_unit_test_setup(older_summaries_are_not_held_to_counts_that_they_lack, seed),
        cmocka_unit_test_setup(loads_of_different_shapes_cannot_pass, seed),
        cmocka_unit_test_setup(searches_are_judged_by_their_bounds_alone, seed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
