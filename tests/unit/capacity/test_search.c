#include <math.h>

#include "common/base/rng.h"
#include "master/capacity/search.h"
#include "tests/support/test.h"

enum { MOST_TRIALS = 400 };

typedef struct {
    search_trial_t trials[MOST_TRIALS];
    size_t count;
    search_step_t end;
} played_t;

/* Each trial's result is wrong with that chance. */
static void play(played_t *played, search_range_t range, double capacity, double chance,
                 uint64_t seed)
{
    rng_t rng = rng_seeded(seed, 0);
    for (played->count = 0;; played->count++) {
        search_step_t step = played->end = search_next(&range, played->trials, played->count);
        if (step.state != SEARCH_GOING)
            return;
        assert_true(played->count < MOST_TRIALS);
        assert_true(step.load > 0 && step.load <= range.max);
        assert_true(!range.whole || step.load == floor(step.load));
        bool passes = (step.load <= capacity) != (rng_uniform(&rng) < chance);
        played->trials[played->count] =
            (search_trial_t){step.kind, step.load, passes ? TRIAL_PASSED : TRIAL_MISSED};
    }
}

static void it_doubles_bisects_repeats_and_confirms(void **state G_GNUC_UNUSED)
{
    static const struct {
        trial_kind_t kind;
        double load;
    } expected[] = {
        {TRIAL_CLIMB, 50},   {TRIAL_CLIMB, 100},   {TRIAL_CLIMB, 200},  {TRIAL_RECOVER, 90},
        {TRIAL_BISECT, 141}, {TRIAL_BISECT, 168},  {TRIAL_BISECT, 183}, {TRIAL_BISECT, 191},
        {TRIAL_REPEAT, 200}, {TRIAL_RECOVER, 172}, {TRIAL_REPEAT, 191}, {TRIAL_CONFIRM, 191},
    };
    played_t played;
    play(&played, (search_range_t){50, 5000, false}, 195, 0, 0);
    assert_int_equal(played.count, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < played.count; i++)
        assert_true(played.trials[i].kind == expected[i].kind &&
                    played.trials[i].load == expected[i].load);
    assert_true(played.end.state == SEARCH_FOUND && played.end.lower == 191 &&
                played.end.upper == 200);
}

static void the_bounds_enclose_any_capacity(void **state G_GNUC_UNUSED)
{
    for (uint64_t seed = 0; seed < 1000; seed++) {
        rng_t rng = rng_seeded(seed, 1);
        search_range_t range = {.max = ceil(pow(10, 6 * rng_uniform(&rng))), .whole = seed % 2};
        range.first = ceil(range.max * pow(rng_uniform(&rng), 4));
        double capacity = 0.5 * pow(4 * range.max, rng_uniform(&rng));
        played_t played;
        play(&played, range, capacity, 0, seed);
        search_step_t end = played.end;
        assert_int_equal(end.state, capacity < 1            ? SEARCH_BELOW_MINIMUM
                                    : capacity >= range.max ? SEARCH_AT_MAX
                                                            : SEARCH_FOUND);
        if (end.state == SEARCH_FOUND)
            assert_true(end.lower <= capacity && capacity < end.upper &&
                        end.upper <= fmax(end.lower * 1.05, range.whole ? end.lower + 1 : 0));
    }
}

static void a_wrong_trial_is_outvoted(void **state G_GNUC_UNUSED)
{
    int hits = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        played_t played;
        play(&played, (search_range_t){50, 5000, false}, 700, 0.05, seed);
        hits += played.end.state == SEARCH_FOUND && fabs(played.end.lower / 700 - 1) <= 0.1;
    }
    assert_in_range(hits, 95, 100);
}

static void it_ends_whatever_the_trials_say(void **state G_GNUC_UNUSED)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        played_t played;
        play(&played, (search_range_t){50, 5000, seed % 2}, 700, 0.5, seed);
        assert_true(played.end.upper == 0 || played.end.lower < played.end.upper);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_doubles_bisects_repeats_and_confirms),
        cmocka_unit_test(the_bounds_enclose_any_capacity),
        cmocka_unit_test(a_wrong_trial_is_outvoted),
        cmocka_unit_test(it_ends_whatever_the_trials_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
