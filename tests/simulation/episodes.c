/* Scripted episodes in the simulated cluster: what depends on exact timing, on the virtual clock.
 */
#include "tests/simulation/driver.h"

#include <signal.h>

#include "common/base/log.h"

#define EPISODE(test) cmocka_unit_test_setup_teardown(test, begin, end)
#define OPTIONS(...) ((char *[]){__VA_ARGS__, NULL})

static const char prelude[] =
    "local throng = require 'throng'\n"
    "local function class(name)\n"
    "  throng.user { name = name, wait = 0.2, on_stop = function(u) u:get('/bye') end,\n"
    "                tasks = { function(u) u:get('/', { name = name }) end } }\n"
    "end\n";

static struct {
    int files, lease_requests;
} traffic;

static void count_traffic(const char *line, void *context)
{
    (void)context;
    traffic.files += strstr(line, ": file #") != NULL;
    traffic.lease_requests += strstr(line, ": lease_request #") != NULL;
}

static int begin(void **state)
{
    static const outputs_t no_outputs;
    settings_t *settings = *state = settings_new();
    assert_true(settings_apply(settings, OPTIONS("host=http://run0", "seed=1"), NULL));
    memset(&traffic, 0, sizeof traffic);
    log_redirect(count_traffic, NULL);
    world_begin(1);
    world.tracing = true;
    world.master_config = (master_config_t){.settings = settings, .outputs = &no_outputs};
    world_start_master();
    return 0;
}

static int end(void **state)
{
    settings_t *settings = *state;
    bool broken = world.broken_rule != NULL;
    world_end();
    settings_destroy(&settings);
    return broken;
}

static void pass(double seconds)
{
    world_run_until(world.now + (usec_t)(seconds * SECOND));
}

static void expect_success(void *context, json_t *answer, const char *error)
{
    (void)context, (void)answer;
    if (error)
        fail_msg("%s", error);
}

static void order(const char *verb, char **options)
{
    master_command(world.master, verb, options, NULL, expect_success, NULL);
}

static void start(int workers, const char *script, char **options)
{
    while (workers-- > 0)
        world_start_worker();
    pass(0.1);
    bundle_t *bundle = bundle_new();
    add_file(bundle, "test.lua", g_strconcat(prelude, script, NULL));
    master_command(world.master, "start", options, bundle, expect_success, NULL);
}

static int64_t requests(const char *name)
{
    json_auto_t *summary = ask("stats");
    const json_t *rows = json_object_get(summary, "requests");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (has_text(json_array_get(rows, i), "name", name))
            return json_integer_value(json_object_get(json_array_get(rows, i), "count"));
    }
    return 0;
}

static void a_reset_does_not_cut_the_warm_up_short(void **state)
{
    (void)state;
    start(2, "class 'a'", OPTIONS("rate=1", "warm-up=4.5", "run-time=10"));
    pass(2);
    order("reset", NULL);
    pass(10);
    assert_int_equal(requests("a"), 5);
}

static int64_t users(void)
{
    json_auto_t *status = ask("status");
    return json_integer_value(json_object_get(status, "users"));
}

static void a_new_run_time_replaces_a_lone_groups_duration(void **state)
{
    (void)state;
    start(2, "class 'a'; throng.group { name = 'g', classes = { 'a' }, users = 3, duration = 5 }",
          NULL);
    pass(1);
    order("start", OPTIONS("run-time=10"));
    pass(9);
    assert_int_equal(users(), 3);
    pass(2);
    assert_false(master_is_running(world.master));
}

static void a_longer_run_time_leaves_other_groups_their_own_ends(void **state)
{
    (void)state;
    start(2,
          "class 'a'; class 'b'\n"
          "throng.group { name = 'a', classes = { 'a' }, rate = 2, duration = 8 }\n"
          "throng.group { name = 'b', classes = { 'b' }, users = 3 }",
          OPTIONS("run-time=5"));
    pass(1);
    order("start", OPTIONS("run-time=20"));
    pass(19);
    assert_int_equal(requests("a"), 16);
    assert_int_equal(users(), 3);
}

static void users_come_back_when_a_longer_run_time_arrives_late(void **state)
{
    (void)state;
    start(2, "class 'a'", OPTIONS("users=4", "run-time=3"));
    pass(2.9);
    world.nodes[0].cannot_hear_until = world.now + SECOND / 4;
    order("start", OPTIONS("run-time=10"));
    pass(5);
    assert_int_equal(users(), 4);
}

static void a_corrected_clock_stops_nobody_in_a_ramp(void **state)
{
    (void)state;
    start(1, "class 'a'", OPTIONS("users=60", "spawn-rate=20"));
    pass(0.2);
    world.nodes[0].loop.skew += 300 * MILLISECOND;
    pass(5);
    assert_int_equal(users(), 60);
    assert_int_equal(requests("/bye"), 0);
}

static void users_move_quickly_after_a_small_change(void **state)
{
    (void)state;
    start(2, "class 'a'", OPTIONS("users=40"));
    pass(2);
    order("start", OPTIONS("users=41"));
    pass(2);
    world_terminate(&world.nodes[0]);
    pass(2);
    assert_int_equal(users(), 41);
}

static void a_spawn_rate_holds_only_for_its_own_group(void **state)
{
    (void)state;
    start(2,
          "class 'a'\n"
          "throng.group { name = 'slow', classes = { 'a' }, users = 1 }\n"
          "throng.group { name = 'quick', classes = { 'a' }, users = 1 }",
          OPTIONS("group=slow", "spawn-rate=0.1"));
    pass(1);
    order("start", OPTIONS("group=quick", "users=20"));
    order("start", OPTIONS("group=slow", "users=20"));
    pass(3);
    assert_int_equal(users(), 20 + 1);
}

static const char with_teardown[] =
    "class 'a'; class 'tidy'\n"
    "throng.group { name = 'g', classes = { 'a' }, users = 1, duration = 1 }\n"
    "throng.group { name = 't', classes = { 'tidy' }, phase = 'teardown', users = 1, loops = 20 }";

static void a_first_stop_lets_teardown_finish(void **state)
{
    (void)state;
    start(2, with_teardown, NULL);
    pass(2);
    order("stop", NULL);
    pass(10);
    assert_int_equal(requests("tidy"), 20);
}

static void a_second_stop_ends_teardown(void **state)
{
    (void)state;
    start(2, with_teardown, NULL);
    pass(0.5);
    order("stop", NULL);
    pass(1.5);
    order("stop", NULL);
    pass(1);
    assert_false(master_is_running(world.master));
    assert_in_range(requests("tidy"), 1, 19);
}

static void a_teardown_with_no_worker_left_makes_the_run_invalid(void **state)
{
    (void)state;
    start(1, with_teardown, NULL);
    pass(2);
    world_terminate(&world.nodes[0]);
    pass(2);
    json_auto_t *summary = ask("stats");
    assert_true(has_text(summary, "verdict", "invalid"));
}

static void few_arrivals_on_many_workers_follow_the_weights(void **state)
{
    (void)state;
    start(6, "class 'a'; class 'b'; class 'c'", OPTIONS("rate=2", "run-time=3"));
    pass(5);
    assert_int_equal(requests("a"), 2);
    assert_int_equal(requests("b"), 2);
    assert_int_equal(requests("c"), 2);
}

static void arrivals_past_the_last_iteration_are_not_dropped(void **state)
{
    (void)state;
    start(1, "throng.user { name = 'a', tasks = { function(u) u:sleep(1) end } }",
          OPTIONS("rate=1000", "users=23", "iterations=23"));
    pass(2);
    json_auto_t *summary = ask("stats");
    assert_int_equal(number_at(summary, "iterations", "completed"), 23);
    assert_int_equal(number_at(summary, "iterations", "dropped"), 0);
}

static void a_new_run_time_neither_repeats_nor_skips_an_arrival(void **state)
{
    (void)state;
    start(3,
          "class 'a'; throng.group { name = 'g', classes = { 'a' }, stages = {\n"
          "  { rate = 20, over = 0 }, { rate = 20, over = 5 } } }",
          NULL);
    pass(2);
    order("start", OPTIONS("run-time=1h"));
    pass(4);
    assert_false(master_is_running(world.master));
    assert_int_equal(requests("a"), 100);
}

static void a_leaving_worker_hands_its_seats_over_with_its_lane(void **state)
{
    (void)state;
    start(2, "throng.user { name = 'a', tasks = { function() end } }",
          OPTIONS("rate=20", "users=1", "run-time=3"));
    pass(1);
    world_terminate(&world.nodes[0]);
    pass(3);
    json_auto_t *summary = ask("stats");
    assert_in_range(number_at(summary, "iterations", "dropped"), 0, 1);
    assert_in_range(number_at(summary, "iterations", "completed"), 59, 60);
}

static void arrivals_that_a_worker_fell_behind_on_do_not_outlast_the_run(void **state)
{
    (void)state;
    world.master_config.heartbeat_timeout = MINUTE;
    world_start_master();
    start(1, "class 'a'", OPTIONS("rate=100", "run-time=2"));
    pass(1);
    world.nodes[0].port.paused_until = world.now + 3 * SECOND;
    pass(5);
    json_auto_t *summary = ask("stats");
    assert_in_range(requests("a"), 90, 100);
    assert_int_equal(requests("a") + number_at(summary, "iterations", "dropped"), 200);
}

static void a_cap_that_is_enough_for_the_cluster_drops_nothing_on_any_worker(void **state)
{
    (void)state;
    start(3, "throng.user { name = 'a', tasks = { function(u) u:sleep(0.39) end } }",
          OPTIONS("rate=10", "users=4", "run-time=5"));
    pass(6);
    json_auto_t *summary = ask("stats");
    assert_int_equal(number_at(summary, "iterations", "completed"), 50);
    assert_int_equal(number_at(summary, "iterations", "dropped"), 0);
}

static void stages_start_and_stop_each_user_once(void **state)
{
    (void)state;
    start(3,
          "class 'a'; throng.group { name = 'g', classes = { 'a' }, stages = {\n"
          "  { users = 4, over = 0.8 }, { users = 0, over = 0.4 },\n"
          "  { users = 0, over = 0.3 }, { users = 2, over = 1 } } }",
          NULL);
    pass(4);
    assert_int_equal(requests("/bye"), 4 + 2);
}

static void only_a_second_signal_cuts_teardown_short(void **state)
{
    (void)state;
    start(2, with_teardown, NULL);
    pass(2);
    assert_false(master_interrupt(world.master, SIGTERM, false));
    pass(0.5);
    assert_true(master_interrupt(world.master, SIGTERM, false));
}

static void a_worker_that_joins_does_not_disturb_setup(void **state)
{
    (void)state;
    start(1,
          "class 'a'\n"
          "throng.user { name = 's', tasks = { function(u) u:sleep(15); u:get('/seed') end } }\n"
          "throng.group { name = 's', classes = { 's' }, phase = 'setup', users = 2 }\n"
          "throng.group { name = 'g', classes = { 'a' }, users = 2, loops = 1 }",
          NULL);
    pass(1);
    world_start_worker();
    pass(16);
    assert_int_equal(requests("/seed"), 2);
    assert_int_equal(requests("a"), 2);
}

static const char brisk[] =
    "throng.user { name = 'a', tasks = { function(u) u:sleep(0.001) end } }";

static int64_t completed(void)
{
    json_auto_t *summary = ask("stats");
    return number_at(summary, "iterations", "completed");
}

static void iterations_are_leased_in_batches_to_the_end(void **state)
{
    (void)state;
    start(3, brisk, OPTIONS("users=3", "ramp-up=0", "iterations=3000"));
    pass(3);
    assert_int_equal(completed(), 3000);
    assert_in_range(traffic.lease_requests, 3, 100);
}

static void recalled_iterations_are_leased_in_batches_again(void **state)
{
    (void)state;
    start(2, brisk, OPTIONS("users=2", "ramp-up=0", "iterations=6000"));
    pass(0.9);
    order("start", OPTIONS("users=1", "ramp-up=0"));
    pass(8);
    assert_int_equal(completed(), 6000);
    assert_in_range(traffic.lease_requests, 2, 150);
}

static void unchanged_files_are_not_sent_again(void **state)
{
    (void)state;
    start(2, "class 'a'", OPTIONS("iterations=1"));
    pass(1);
    start(0, "class 'a'", OPTIONS("iterations=2"));
    pass(1);
    assert_int_equal(requests("a"), 2);
    assert_int_equal(traffic.files, 2);
    start(0, "class 'b'", OPTIONS("iterations=1"));
    pass(1);
    assert_int_equal(traffic.files, 4);
}

static void workers_with_different_clocks_fill_the_same_seconds(void **state)
{
    (void)state;
    start(2, brisk, OPTIONS("rate=200", "run-time=5"));
    assert_true(llabs(world.nodes[0].loop.skew - world.nodes[1].loop.skew) > MINUTE);
    pass(6);
    json_auto_t *summary = ask("stats");
    const json_t *series = json_object_get(summary, "series");
    for (size_t second = 0; second < 5; second++) {
        const json_t *started = json_object_get(json_array_get(series, second), "started");
        assert_in_range((int)json_number_value(started), 199, 201);
    }
}

int run_episodes(void)
{
    const struct CMUnitTest tests[] = {
        EPISODE(a_reset_does_not_cut_the_warm_up_short),
        EPISODE(a_new_run_time_replaces_a_lone_groups_duration),
        EPISODE(a_longer_run_time_leaves_other_groups_their_own_ends),
        EPISODE(users_come_back_when_a_longer_run_time_arrives_late),
        EPISODE(a_corrected_clock_stops_nobody_in_a_ramp),
        EPISODE(users_move_quickly_after_a_small_change),
        EPISODE(a_spawn_rate_holds_only_for_its_own_group),
        EPISODE(a_first_stop_lets_teardown_finish),
        EPISODE(a_second_stop_ends_teardown),
        EPISODE(a_teardown_with_no_worker_left_makes_the_run_invalid),
        EPISODE(few_arrivals_on_many_workers_follow_the_weights),
        EPISODE(arrivals_past_the_last_iteration_are_not_dropped),
        EPISODE(a_new_run_time_neither_repeats_nor_skips_an_arrival),
        EPISODE(a_leaving_worker_hands_its_seats_over_with_its_lane),
        EPISODE(arrivals_that_a_worker_fell_behind_on_do_not_outlast_the_run),
        EPISODE(a_cap_that_is_enough_for_the_cluster_drops_nothing_on_any_worker),
        EPISODE(stages_start_and_stop_each_user_once),
        EPISODE(only_a_second_signal_cuts_teardown_short),
        EPISODE(a_worker_that_joins_does_not_disturb_setup),
        EPISODE(iterations_are_leased_in_batches_to_the_end),
        EPISODE(recalled_iterations_are_leased_in_batches_again),
        EPISODE(unchanged_files_are_not_sent_again),
        EPISODE(workers_with_different_clocks_fill_the_same_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
