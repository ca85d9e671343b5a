/* Runs in which failures end users, with the whole cluster on the virtual clock. */
#include "tests/simulation/driver.h"

#include <math.h>

#include "common/base/log.h"

#ifdef __SANITIZE_ADDRESS__
enum { SEEDS = 40 };
#else
enum { SEEDS = 300 };
#endif

/* Users up to FAILING fail a check in iteration FROM, which is 0 for on_start. */
static const char script[] = "local throng = require 'throng'\n"
                             "local function work(u)\n"
                             "  local fails = u.id <= %d and u.iteration >= %d\n"
                             "  u:get(u.iteration > 0 and '/work' or '/login'):check(not fails)\n"
                             "end\n"
                             "throng.user { on_start = work, wait = 0.2, tasks = { work } }\n"
                             "throng.group { on_error = 'stop_user', %s }\n";

typedef struct {
    const char *group;
    int failing, from, workers;
    char *options[4];
} setup_t;

typedef struct {
    bool passed;
    double shortfall;
    int64_t iterations;
} outcome_t;

static void drop_line(const char *line, void *context)
{
    (void)line, (void)context;
}

static outcome_t play(uint64_t seed, const setup_t *setup)
{
    static const outputs_t no_outputs;
    settings_t *settings = settings_new();
    char *options[] = {"host=http://run0", "seed=1", "threshold=failure_rate <= 100%",
                       "threshold=p95 < 1s", NULL};
    assert_true(settings_apply(settings, options, NULL));
    world_begin(seed);
    world.master_config = (master_config_t){.settings = settings, .outputs = &no_outputs};
    world_start_master();
    for (int i = 0; i < setup->workers; i++)
        world_start_worker();
    world_run_until(world.now + SECOND / 10);
    bundle_t *bundle = bundle_new();
    add_file(bundle, "test.lua",
             g_strdup_printf(script, setup->failing, setup->from, setup->group));
    master_command(world.master, "start", setup->options, bundle, ignore, NULL);
    for (int seconds = 0; seconds == 0 || (master_is_running(world.master) && seconds < 60);
         seconds++)
        world_run_until(world.now + SECOND);
    json_auto_t *summary = ask("stats");
    assert_true(json_is_true(json_object_get(summary, "complete")));
    outcome_t outcome = {has_text(summary, "verdict", "pass"),
                         json_number_value(json_object_get(summary, "shortfall")),
                         world.targets[0].iterations};
    world_end();
    settings_destroy(&settings);
    return outcome;
}

static void the_shortfall_is_the_share_of_the_plan_that_is_missing(void **state)
{
    (void)state;
    static const struct {
        setup_t setup;
        double shortfall;
    } cases[] = {
        {{"users = 20, duration = 20", 18, 0, 2, {NULL}}, 0.9},
        {{"users = 20, duration = 20", 1, 0, 2, {NULL}}, 0.05},
        {{"users = 10, duration = 20", 9, 1, 3, {"warm-up=15s"}}, 0.9},
        {{"users = 10, duration = 1000", 10, 3, 1, {NULL}}, 1},
        {{"users = 10, ramp_up = 10, duration = 20", 5, 0, 2, {NULL}}, 90.0 / 155},
        {{"stages = { { users = 2, over = 0 }, { users = 2, over = 15 }, { users = 8, over = 0 }, "
          "{ users = 8, over = 5 } }",
          1,
          0,
          2,
          {NULL}},
         20.0 / 70},
        {{"users = 4, loops = 10", 2, 5, 2, {NULL}}, 0.25},
        {{"users = 4, loops = 10", 4, 10, 2, {NULL}}, 0},
        {{"users = 4, loops = 10, duration = 1000", 1, 5, 2, {NULL}}, 0.125},
        {{"users = 4, iterations = 60", 3, 0, 2, {NULL}}, 0.75},
        {{"users = 4, iterations = 100", 4, 5, 2, {NULL}}, 0.8},
        {{"users = 4", 4, 5, 2, {NULL}}, 1},
        {{"rate = 2, max_users = 4, duration = 20", 4, 1, 1, {NULL}}, 0.92},
        {{"rate = 2, max_users = 20, duration = 10", 3, 1, 1, {NULL}}, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        outcome_t outcome = play(i, &cases[i].setup);
        if (fabs(outcome.shortfall - cases[i].shortfall) > 0.01 ||
            outcome.passed != (cases[i].shortfall <= 0.05))
            fail_msg("{ %s } has a shortfall of %g, and %s", cases[i].setup.group,
                     outcome.shortfall, outcome.passed ? "passes" : "does not pass");
    }
}

static void a_run_that_sent_under_half_passes_only_if_a_threshold_says_so(void **state)
{
    (void)state;
    static const char *const groups[] = {
        "users = 8, duration = 5",
        "users = 8, ramp_up = 3, duration = 5",
        "users = 8, loops = 12",
        "users = 8, iterations = 100",
        "users = 8, loops = 12, duration = 3",
        "stages = { { users = 8, over = 3 }, { users = 2, over = 2 } }",
        "rate = 10, max_users = 8, duration = 5",
    };
    int64_t whole[G_N_ELEMENTS(groups)];
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        outcome_t healthy = play(i, &(setup_t){.group = groups[i], .workers = 1});
        assert_true(healthy.passed && healthy.shortfall == 0);
        whole[i] = healthy.iterations;
    }
    int under_half = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        rng_t rng = rng_seeded(seed, 7);
        size_t kind = seed % G_N_ELEMENTS(groups);
        setup_t setup = {groups[kind], 3 + (int)rng_below(&rng, 6), 0, 0, {NULL}};
        setup.from = (int)rng_below(&rng, 6);
        setup.workers = 1 + (int)rng_below(&rng, 4);
        outcome_t outcome = play(seed, &setup);
        if (outcome.iterations * 2 >= whole[kind])
            continue;
        under_half++;
        setup.options[0] = "threshold=shortfall <= 100%";
        setup.options[1] = g_str_has_prefix(setup.group, "rate") ? "threshold=dropped < 99" : NULL;
        setup.options[setup.options[1] ? 2 : 1] = "threshold=failure_rate <= 100%";
        if (outcome.passed || !play(seed, &setup).passed)
            fail_msg("seed %d %s", (int)seed, outcome.passed ? "passes" : "cannot be allowed");
    }
    assert_in_range(under_half, SEEDS / 10, SEEDS * 9 / 10);
}

int run_shortfalls(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shortfall_is_the_share_of_the_plan_that_is_missing),
        cmocka_unit_test(a_run_that_sent_under_half_passes_only_if_a_threshold_says_so),
    };
    log_redirect(drop_line, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
