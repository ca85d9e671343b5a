#include "tests/unit/capacity/queue_model.h"

#define FIND(of, max, ...)                                                                         \
    BEGIN(ONE_CLASS, LIST("find=" of, "max=" max, "trial=5s", "timeout=10s", __VA_ARGS__))
#define FAST "threshold=p95 < 300ms"

enum { SEEDS = 100, LEAST_HITS = 95 };

static bool outcome_is(const char *outcome)
{
    return g_str_equal(json_string_value(at("capacity/outcome")), outcome);
}

static double lower(void)
{
    return json_number_value(at("capacity/lower"));
}

/* Each seed has a capacity of its own, so that no answer lies where the search's steps happen to.
 */
static void assert_finds_capacity(model_t model, double load_per_capacity)
{
    int hits = 0;
    double worst = 0, seconds = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng_t rng = rng_seeded(seed, 1);
        model.capacity = 60 + 140 * rng_uniform(&rng);
        search_against(model, seed);
        double error = lower() / (model.capacity * load_per_capacity) - 1;
        hits += outcome_is("found") && fabs(error) <= 0.1 && summary_exit_status(run.summary) == 0;
        worst = fabs(error) > fabs(worst) ? error : worst;
        seconds += (double)run.second;
    }
    print_message("within 10%%: %d of %d; worst %+.1f%%; %.0f s a search\n", hits, SEEDS,
                  100 * worst, seconds / SEEDS);
    assert_in_range(hits, LEAST_HITS, SEEDS);
}

TEST(a_steady_queue)
{
    FIND("rate", "640", FAST);
    assert_finds_capacity((model_t){0}, 1);
}

TEST(a_noisy_queue)
{
    BEGIN(ONE_CLASS "throng.group { rate = 1, arrivals = 'poisson' }",
          LIST("find=rate", "max=640", "trial=5s", "threshold=p95 < 1s"));
    assert_finds_capacity((model_t){.noise = 0.15, .stall_chance = 0.02, .random_arrivals = true},
                          1);
}

TEST(a_queue_that_is_slow_to_recover)
{
    FIND("rate", "640", FAST);
    assert_finds_capacity((model_t){.recovery_s = 10}, 1);
}

TEST(a_queue_that_sheds_load_with_only_latency_limited)
{
    FIND("rate", "640", FAST);
    assert_finds_capacity((model_t){.sheds_after_s = 0.05}, 1);
    assert_text("capacity/limit", "failures");
}

TEST(a_target_that_fails_from_the_start)
{
    FIND("rate", "640", FAST, "threshold=failure_rate < 1%");
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        search_against((model_t){.capacity = 100, .failure_share = 0.9}, seed);
        assert_text("capacity/outcome", "below_minimum");
        assert_text("verdict", "fail");
    }
    assert_true(json_is_null(at("capacity/lower")));
    assert_says("reasons/0", "holds no load; at 1/s, \"failure_rate < 1%\" is missed");
    assert_true(json_is_false(at("thresholds/1/passed")));
}

/* With a second to think, each user past the capacity adds to the latency of all. */
TEST(users_are_found_too)
{
    FIND("users", "1000", FAST);
    search_against((model_t){.capacity = 200}, 1);
    assert_text("capacity/outcome", "found");
    assert_in_range(lower(), 260 / 1.05, 260);
    assert_number("capacity/trials/0/delivered", 63);
}

TEST(users_that_only_slow_one_another_are_no_sign_of_room)
{
    FIND("users", "400", "threshold=failure_rate < 1%");
    search_against((model_t){.capacity = 100}, 1);
    assert_text("capacity/limit", "--max");
    assert_text("diagnosis/limit", "target");
    assert_says("diagnosis/text", "400 users got no more replies than 100 users, 100 a second");

    search_against((model_t){.capacity = 1000}, 1);
    assert_text("diagnosis/limit", "none");
}

TEST(a_growing_queue_fails_a_trial_whose_thresholds_hold)
{
    FIND("rate", "640", "threshold=p95 < 1m");
    search_against((model_t){.capacity = 150}, 1);
    assert_in_range(lower(), 150 / 1.05, 153);
    assert_text("capacity/limit", "queue");
}

TEST(a_hopeless_trial_is_cut_short_and_a_confirmation_is_long)
{
    BEGIN(ONE_CLASS, LIST("find=rate", "max=640", "rate=100", FAST));
    search_against((model_t){.capacity = 130}, 1);
    assert_number("capacity/trials/0/width_s", 30);
    assert_number("capacity/trials/1/load", 200);
    assert_number("capacity/trials/1/width_s", 2);
    assert_text("capacity/trials/2/kind", "recover");
    const json_t *trials = at("capacity/trials");
    const json_t *last = json_array_get(trials, json_array_size(trials) - 1);
    assert_string_equal(summary_text(last, "kind"), "confirm");
    assert_true(summary_number(last, "width_s") == 60 && summary_number(last, "load") == lower());
}

/* They would not time out within a trial, and a steady share of them is no growing queue. */
TEST(requests_that_stay_unanswered_count)
{
    FIND("users", "1000", "threshold=p99 < 300ms", "threshold=failure_rate < 50%");
    search_against((model_t){.capacity = 5000, .hang_share = 0.05, .hangs_above = 300}, 1);
    assert_in_range(lower(), 300 / 1.05, 300);
    assert_text("capacity/limit", "p99 < 300ms");

    FIND("rate", "1000", "threshold=p50 < 300ms");
    search_against((model_t){.capacity = 5000, .hang_share = 0.004, .hangs_above = 300}, 1);
    assert_in_range(lower(), 300 / 1.05, 300);
    assert_says("capacity/text", "GET / is still unanswered after");
}

TEST(a_saturated_generator_is_not_the_targets_limit)
{
    FIND("rate", "640", FAST);
    search_against((model_t){.capacity = 5000, .generator_limit = 200}, 1);
    assert_text("capacity/outcome", "at_least");
    assert_text("capacity/limit", "generator");
    assert_in_range(lower(), 190, 215);
    assert_true(json_is_null(at("capacity/trials/3/passed")));
    assert_text("verdict", "pass");

    search_against((model_t){.capacity = 5000, .late_above = 200}, 1);
    assert_text("capacity/outcome", "at_least");
    assert_says("capacity/text", "requests wait in the generator");
}

TEST(long_iterations_settle_first_unless_the_queue_runs_away)
{
    FIND("rate", "640", FAST, "rate=50");
    search_against((model_t){.capacity = 120, .journey_s = 4}, 1);
    assert_number("capacity/trials/1/delivered", 100);
    assert_number("capacity/trials/2/load", 200);
    double pauses[2];
    for (size_t i = 0; i < 2; i++) {
        const json_t *trial = json_array_get(at("capacity/trials"), i);
        pauses[i] = summary_number(json_array_get(at("capacity/trials"), i + 1), "time_s") -
                    summary_number(trial, "time_s") - summary_number(trial, "width_s");
    }
    assert_true(pauses[0] > 6 && pauses[1] <= 4);
}

TEST(slow_requests_that_have_yet_to_end_are_no_overload)
{
    static const char *const limits[] = {"threshold=p95 < 20s", "threshold=failure_rate < 1%"};
    static const double shares[] = {1, 0.3};
    for (size_t i = 0; i < 4; i++) {
        FIND("rate", "80", "rate=40", limits[i % 2]);
        search_against((model_t){.capacity = 5000, .slow_share = shares[i / 2], .slow_s = 8}, 1);
        assert_text("capacity/limit", "--max");
        assert_length("capacity/trials", 3);
    }
    FIND("users", "40", "users=20", limits[1]);
    search_against((model_t){.capacity = 5000, .slow_share = 1, .slow_s = 8}, 1);
    assert_text("capacity/limit", "--max");
    assert_length("capacity/trials", 3);
}

TEST(the_first_trial_waits_for_iterations_to_end)
{
    FIND("rate", "50", FAST, "rate=50");
    search_against((model_t){.capacity = 5000, .journey_s = 12}, 1);
    assert_number("capacity/trials/0/delivered", 50);
}

TEST(a_first_trial_that_is_too_much_is_still_cut_short)
{
    FIND("rate", "640", "threshold=failure_rate < 1%");
    search_against((model_t){.capacity = 20}, 1);
    assert_number("capacity/trials/0/time_s", 2);
    assert_text("capacity/trials/0/limit", "queue");

    FIND("rate", "640", FAST);
    search_against((model_t){.capacity = 5000, .hang_share = 1}, 1);
    assert_number("capacity/trials/0/time_s", 2);
    assert_says("capacity/trials/0/reason", "ms, and none of its requests is answered");
    assert_text("capacity/outcome", "below_minimum");
}

TEST(only_a_cap_on_users_that_was_given_limits_the_search)
{
    FIND("rate", "640", FAST, "users=200");
    search_against((model_t){.capacity = 5000, .journey_s = 2}, 1);
    assert_text("capacity/outcome", "at_least");
    assert_text("capacity/limit", "user_cap");
    assert_in_range(lower(), 95, 100);

    FIND("rate", "2000", FAST, "rate=1500");
    search_against((model_t){.capacity = 5000, .journey_s = 10}, 1);
    assert_text("capacity/limit", "--max");
    assert_number("capacity/lower", 2000);
}

TEST(a_target_that_stays_down_is_unstable)
{
    FIND("rate", "640", FAST);
    search_against((model_t){.capacity = 82, .recovery_s = 1e6}, 1);
    assert_text("capacity/outcome", "unstable");
    assert_says("reasons/0", "held 80/s, but did not recover");
    assert_text("verdict", "fail");
}

TEST(thresholds_are_reported_at_the_load_that_was_found)
{
    FIND("rate", "640", FAST ", window=2s, abort", "threshold=capacity >= 200/s",
         "threshold=rps >= 100", "threshold=p95 < 1s, request=/misspelt");
    search_against((model_t){.capacity = 150}, 1);
    assert_text("capacity/outcome", "found");
    assert_true(json_is_true(at("thresholds/0/passed")) && json_is_true(at("thresholds/2/passed")));
    assert_true(json_is_false(at("thresholds/0/aborted")));
    assert_number("thresholds/1/value", lower());
    assert_length("reasons", 2);
    assert_says("reasons/0", "\"capacity >= 200/s\" was missed with 1");
    assert_says("reasons/1", "has no data");
}

TEST(nothing_to_judge_is_no_capacity)
{
    FIND("rate", "640", "threshold=p95 < 1s, request=/misspelt");
    search_against((model_t){.capacity = 150}, 1);
    assert_text("capacity/outcome", "unstable");
    assert_says("capacity/text", "no threshold has any data");
    assert_true(json_is_null(at("capacity/lower")));
}

TEST(a_stop_keeps_the_trials)
{
    FIND("rate", "640", FAST);
    search_against((model_t){.capacity = 500, .stop_at = 17}, 1);
    assert_text("capacity/outcome", "stopped");
    assert_text("capacity/text", "stopped early, having held 80/s");
    assert_length("capacity/trials", 3);
    assert_true(json_is_null(at("capacity/trials/2/passed")));

    search_against((model_t){.capacity = 82, .recovery_s = 1e6, .stop_at = 60}, 1);
    assert_says("capacity/text", "; it had not recovered since");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_steady_queue),
        RUN_TEST(a_noisy_queue),
        RUN_TEST(a_queue_that_is_slow_to_recover),
        RUN_TEST(a_queue_that_sheds_load_with_only_latency_limited),
        RUN_TEST(a_target_that_fails_from_the_start),
        RUN_TEST(users_are_found_too),
        RUN_TEST(users_that_only_slow_one_another_are_no_sign_of_room),
        RUN_TEST(a_growing_queue_fails_a_trial_whose_thresholds_hold),
        RUN_TEST(a_hopeless_trial_is_cut_short_and_a_confirmation_is_long),
        RUN_TEST(requests_that_stay_unanswered_count),
        RUN_TEST(a_saturated_generator_is_not_the_targets_limit),
        RUN_TEST(long_iterations_settle_first_unless_the_queue_runs_away),
        RUN_TEST(slow_requests_that_have_yet_to_end_are_no_overload),
        RUN_TEST(the_first_trial_waits_for_iterations_to_end),
        RUN_TEST(a_first_trial_that_is_too_much_is_still_cut_short),
        RUN_TEST(only_a_cap_on_users_that_was_given_limits_the_search),
        RUN_TEST(a_target_that_stays_down_is_unstable),
        RUN_TEST(thresholds_are_reported_at_the_load_that_was_found),
        RUN_TEST(nothing_to_judge_is_no_capacity),
        RUN_TEST(a_stop_keeps_the_trials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
